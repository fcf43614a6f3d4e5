package instance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/internal/batch"
	"sawmill.dev/sawmill/providers/internal/origin"
)

const (
	codeNotFound = "InvalidInstanceID.NotFound"
	// terminationTimeout bounds a batch with all its halves.
	terminationTimeout = time.Minute
)

// Terminate starts an instance's termination, and fails with InstanceNotFound once that has ended.
func (s *Store) Terminate(ctx context.Context, instance *Instance) error {
	ctx = origin.Urgent(ctx)
	if instance.State == providers.Terminating {
		_, err := s.Refresh(ctx, instance.ID)
		return err
	}
	err := s.despiteLag(ctx, instance.ID, func() error {
		// By cluster, so that what EC2 refuses of one does not delay another.
		_, err := s.terminations.Do(ctx, instance.Cluster, instance.ID)
		return err
	})
	if err != nil {
		return fmt.Errorf("terminating %s: %w", instance.ID, err)
	}
	if known, ok := s.Peek(instance.ID); ok && known.Gone() {
		_, err = s.Refresh(ctx, instance.ID)
	}
	return err
}

func (s *Store) terminateBatch(ctx context.Context, ids []string) ([]batch.Result[struct{}], error) {
	ctx, cancel := context.WithTimeout(ctx, terminationTimeout)
	defer cancel()
	results, err := s.terminateAll(ctx, ids)
	if providers.ReasonOf(err) == providers.Throttled {
		// EC2 does not say which bucket is empty, and only this one makes the next batch smaller.
		s.budget.Throttled(awsapi.BucketTerminatedInstances)
	}
	return results, err
}

// terminateAll halves a batch that EC2 refuses, since one unknown or protected instance fails the others.
// The halves go in turn: together they could queue for minutes of the account's budget.
func (s *Store) terminateAll(ctx context.Context, ids []string) ([]batch.Result[struct{}], error) {
	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	out, err := s.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: distinct})
	results := make([]batch.Result[struct{}], len(ids))
	switch {
	case err == nil:
		for _, change := range out.TerminatingInstances {
			s.Edit(aws.ToString(change.InstanceId), func(i *Instance) {
				i.Deleted = true
				if !i.Gone() {
					i.State = providers.Terminating
				}
				if stateOf(change.CurrentState) == Terminated {
					i.State = Terminated
				}
			})
		}
	case len(distinct) > 1 && providers.ReasonOf(err) == providers.CloudRefused:
		middle := len(ids) / 2
		s.terminateInto(ctx, ids[:middle], results[:middle])
		s.terminateInto(ctx, ids[middle:], results[middle:])
	default:
		return nil, err
	}
	return results, nil
}

func (s *Store) terminateInto(ctx context.Context, ids []string, results []batch.Result[struct{}]) {
	answers, err := s.terminateAll(ctx, ids)
	for i := range results {
		results[i].Err = err
	}
	copy(results, answers)
}

type reboot struct{ instanceID, operationID string }

// Reboot restarts an instance, unless this process has just done so for the same operation.
func (s *Store) Reboot(ctx context.Context, id, operationID string) error {
	_, err := s.reboots.Do(ctx, s.life, reboot{id, operationID}, func(ctx context.Context) (struct{}, error) {
		if known, ok := s.Peek(id); ok && operationID != "" && known.LastReboot == operationID {
			return struct{}{}, nil
		}
		err := s.despiteLag(ctx, id, func() error {
			_, err := s.ec2.RebootInstances(ctx, &ec2.RebootInstancesInput{InstanceIds: []string{id}})
			return err
		})
		if err != nil {
			return struct{}{}, fmt.Errorf("rebooting %s: %w", id, err)
		}
		s.Edit(id, func(i *Instance) { i.LastReboot = operationID })
		return struct{}{}, nil
	})
	return err
}

// TagRegistered adds those of the tags that follow registration that an instance lacks.
func (s *Store) TagRegistered(ctx context.Context, instance *Instance, claim providers.NodeClaim, nodeName string) error {
	tags := map[string]string{}
	if !instance.Tagged.Name {
		tags[keys.TagName] = nodeName
	}
	if !instance.Tagged.ClaimName {
		tags[keys.TagNodeClaim] = claim.Name
	}
	if !instance.Tagged.ClaimUID {
		tags[keys.TagClaimUID] = claim.UID
	}
	if len(tags) == 0 {
		return nil
	}
	err := s.despiteLag(ctx, instance.ID, func() error {
		_, err := s.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{instance.ID}, Tags: awsapi.EC2Tags(tags)})
		return err
	})
	if err != nil {
		return fmt.Errorf("tagging %s: %w", instance.ID, err)
	}
	s.Edit(instance.ID, func(i *Instance) {
		i.Tagged.Name, i.Tagged.ClaimName, i.Tagged.ClaimUID = true, true, true
		i.ClaimUID, i.ClaimName = claim.UID, claim.Name
	})
	return nil
}

// despiteLag repeats a call while EC2 denies knowing an instance that is not known to be gone.
func (s *Store) despiteLag(ctx context.Context, id string, call func() error) error {
	for attempt := 1; ; attempt++ {
		if err := call(); awsapi.Code(err) != codeNotFound {
			return err
		}
		if _, err := s.Refresh(ctx, id); err != nil {
			return err
		}
		if attempt == lagAttempts {
			return providers.Errorf(providers.CloudUnavailable, "EC2 launched the instance but does not know it yet; retry")
		}
		if err := sleep.For(ctx, awsapi.Backoff(min(attempt, 6))); err != nil {
			return err
		}
	}
}
