package launchtemplate

import (
	"context"
	"fmt"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

// Stand-ins for what a launch would give. IAM policies for Karpenter demand a NodePool tag.
const (
	trialNodePool = "dry-run"
	trialMaxPods  = 110
)

// Check reports whether a class's user data can be merged with Sawmill's and fits EC2's limit.
// With dryRun it also asks EC2 whether it would create a template. It creates nothing.
func (t *Templates) Check(ctx context.Context, class *nodeclass.Resolved, dryRun bool) error {
	l, err := newLaunch(Request{
		Class:        class,
		Claim:        providers.NodeClaim{Labels: map[string]string{providers.LabelNodePool: trialNodePool}},
		CapacityType: providers.OnDemand,
	}, t.manager.clients.Region)
	if err != nil {
		return err
	}
	trial := variant{maxPods: trialMaxPods}
	if len(class.AMIs) > 0 {
		trial.imageID, trial.imageName = class.AMIs[0].ID, class.AMIs[0].Name
	}
	c, err := l.content(trial)
	if providers.ReasonOf(err) == providers.InvalidRequest {
		// The trial claim is valid, so only its size can have been at fault.
		return providers.FieldErrorf(providers.InvalidNodeClass, "spec.userData",
			"it leaves no room for a node's labels within EC2's limit of 16384 bytes; move scripts into the image or to S3")
	}
	if err != nil || !dryRun {
		return err
	}
	name, err := c.name()
	if err != nil {
		return err
	}
	input := c.input(name)
	input.DryRun = new(true)
	_, err = t.manager.clients.EC2.CreateLaunchTemplate(ctx, input)
	if code := awsapi.Code(err); err != nil && code != awsapi.CodeDryRun && code != codeAlreadyExists {
		return fmt.Errorf("a dry run of ec2:CreateLaunchTemplate failed: %w", err)
	}
	return nil
}
