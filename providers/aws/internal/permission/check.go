package permission

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
)

// callTimeout keeps one service that cannot be reached from holding up the verdicts on the others.
const callTimeout = 15 * time.Second

const fix = "allow it in the server's IAM policy"

// Subject is a cluster and its account.
type Subject struct {
	Clients *awsapi.Clients
	// Cluster is the cluster's name in AWS.
	Cluster         string
	ClusterInConfig bool
	IsolatedVPC     bool
	// Queue, RoleARN and InstanceID, which is one of the cluster's machines, may be empty.
	Queue, RoleARN, InstanceID string
}

// Check tries each action that has a harmless form, and has IAM simulate the rest.
func Check(ctx context.Context, s Subject) (providers.Permissions, error) {
	caller, err := s.Clients.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return providers.Permissions{}, fmt.Errorf("signing in to AWS: %w", err)
	}
	checked := providers.Permissions{Principal: aws.ToString(caller.Arn)}
	for _, action := range Actions {
		if s.needs(action) {
			checked.Actions = append(checked.Actions, providers.Permission{
				Action: action.Name, Purpose: action.Purpose, Optional: action.Need >= Feature || (action.Need == Describing && s.ClusterInConfig),
			})
		}
	}
	probes := s.probes(&checked.ClusterEndpoint)
	var checks sync.WaitGroup
	for i := range checked.Actions {
		checks.Go(func() { s.check(ctx, &checked.Actions[i], probes[checked.Actions[i].Action], checked.Principal) })
	}
	checks.Wait()
	return checked, ctx.Err()
}

func (s Subject) needs(action Action) bool {
	switch {
	case action.Need == Queue:
		return s.Queue != "" && (action.Name != "sqs:GetQueueUrl" || !strings.Contains(s.Queue, "/"))
	case action.Need == Prices, strings.HasPrefix(action.Name, "iam:") && action.Name != "iam:PassRole":
		return !s.IsolatedVPC
	default:
		return true
	}
}

func (s Subject) check(ctx context.Context, verdict *providers.Permission, try probe, principal string) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if try == nil {
		verdict.Allowed, verdict.Detail = s.simulate(ctx, principal, verdict.Action)
		return
	}
	switch err := try(ctx); {
	case awsapi.Code(err) == awsapi.CodeDryRun:
		verdict.Allowed, verdict.Detail = new(true), "a dry run passed"
	case err == nil, awsapi.Code(err) == "ParameterNotFound":
		verdict.Allowed, verdict.Detail = new(true), "a read passed"
	case awsapi.IsDenied(err):
		verdict.Allowed, verdict.Detail = new(false), "AWS refused it; "+fix
	default:
		verdict.Detail = "trying it failed: " + err.Error()
	}
}
