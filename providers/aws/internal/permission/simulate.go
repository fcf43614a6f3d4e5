package permission

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
)

const simulation = "iam:SimulatePrincipalPolicy"

// ec2Resources is the kind of resource that an action is simulated on.
var ec2Resources = map[string]string{
	"ec2:CreateFleet": "fleet", "ec2:RunInstances": "instance", "ec2:TerminateInstances": "instance", "ec2:RebootInstances": "instance",
	"ec2:CreateTags": "instance", "ec2:DeleteLaunchTemplate": "launch-template",
}

// simulate gives no verdict where a policy may allow the action on resources that only a NodeClass or a pool names.
func (s Subject) simulate(ctx context.Context, principal, action string) (allowed *bool, detail string) {
	caller, err := arn.Parse(principal)
	if s.IsolatedVPC || err != nil {
		return nil, "it has no harmless form, and IAM cannot be asked"
	}
	input := &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: aws.String(cmp.Or(s.RoleARN, policySource(caller))), ActionNames: []string{action}, ContextEntries: s.context(),
	}
	resource := s.resource(caller, action)
	if resource != "" {
		input.ResourceArns = []string{resource}
	}
	answer, err := s.Clients.IAM.SimulatePrincipalPolicy(ctx, input)
	switch {
	case action == simulation && err == nil:
		return new(true), "a read passed"
	case action == simulation && awsapi.IsDenied(err):
		return new(false), "AWS refused it; " + fix
	case awsapi.IsDenied(err):
		return nil, "it has no harmless form, and the server may not call " + simulation
	case err != nil:
		return nil, "IAM's simulation failed: " + err.Error()
	case len(answer.EvaluationResults) == 0:
		return nil, "IAM's simulation gave no result"
	}
	switch result := answer.EvaluationResults[0]; {
	case result.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed:
		return new(true), "IAM's simulation allows it"
	case len(result.MissingContextValues) > 0:
		return nil, "the policy depends on " + strings.Join(result.MissingContextValues, ", ") + ", which only a real call has"
	case result.EvalDecision == types.PolicyEvaluationDecisionTypeExplicitDeny:
		return new(false), "a policy denies it in IAM's simulation; remove that statement"
	case resource == "":
		return nil, "no policy allows it on all resources, and one for named resources cannot be simulated; see that there is one"
	default:
		return new(false), "IAM's simulation refuses it on " + resource + "; " + fix
	}
}

// policySource is the user or role behind a caller.
func policySource(caller arn.ARN) string {
	if session, assumed := strings.CutPrefix(caller.Resource, "assumed-role/"); assumed {
		role, _, _ := strings.Cut(session, "/")
		caller.Service, caller.Resource = "iam", "role/"+role
	}
	return caller.String()
}

// resource is one that stands for those of the server's calls, or "".
func (s Subject) resource(caller arn.ARN, action string) string {
	resource := arn.ARN{Partition: caller.Partition, Service: "ec2", Region: s.Clients.Region, AccountID: caller.AccountID}
	switch kind, ofEC2 := ec2Resources[action]; {
	case ofEC2:
		resource.Resource = kind + "/" + trialName
	case strings.HasPrefix(action, "sqs:") && !strings.Contains(s.Queue, "/"):
		resource.Service, resource.Resource = "sqs", s.Queue
	default:
		return ""
	}
	return resource.String()
}

func (s Subject) context() []types.ContextEntry {
	values := map[string]string{"aws:RequestedRegion": s.Clients.Region, "iam:PassedToService": "ec2.amazonaws.com"} //nolint:gosec // It is no password.
	for key, value := range s.tags() {
		values["aws:RequestTag/"+key], values["aws:ResourceTag/"+key], values["ec2:ResourceTag/"+key] = value, value, value
	}
	var entries []types.ContextEntry
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, types.ContextEntry{
			ContextKeyName: aws.String(key), ContextKeyType: types.ContextKeyTypeEnumString, ContextKeyValues: []string{values[key]},
		})
	}
	return entries
}
