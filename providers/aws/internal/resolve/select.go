package resolve

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/classspec"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

const (
	// passIntervals is how many refresh intervals a passed validation lasts.
	passIntervals = 30
	// failureLife is how long a failed one does, so that a mended IAM policy soon shows.
	failureLife = 15 * time.Second
)

// selection matches all of a class's selectors at once.
func (r *Resolver) selection(ctx context.Context, mode cache.Mode, known *memo, info providers.ClusterInfo) *outcome {
	class, shared := known.class, r.account
	resolved := &nodeclass.Resolved{Class: class}
	found := &outcome{resolved: resolved, began: time.Now()}
	var clusterErr, imagesErr, subnetsErr, groupsErr, reservationsErr, placementErr error
	var parts sync.WaitGroup
	parts.Go(func() {
		resolved.Cluster, clusterErr = r.facts.For(ctx, mode, class, info)
		if class.Alias.Family != "" && resolved.Cluster.Version == "" {
			imagesErr = readiness.Awaiting("the cluster's Kubernetes version")
			return
		}
		resolved.AMIs, imagesErr = shared.images.Find(ctx, mode, r.rights, class, resolved.Cluster.Version)
	})
	parts.Go(func() {
		var vpcID string
		if resolved.Subnets, subnetsErr = shared.network.Subnets(ctx, mode, r.rights, class.Spec.SubnetSelectorTerms); subnetsErr == nil {
			vpcID = resolved.Subnets[0].VPCID
		}
		resolved.SecurityGroups, groupsErr = shared.network.SecurityGroups(ctx, mode, r.rights, class.Spec.SecurityGroupSelectorTerms, vpcID)
	})
	resolved.Reservations, reservationsErr = shared.reservations.Find(ctx, mode, r.rights, class.Spec.CapacityReservationSelectorTerms)
	resolved.PlacementGroup, placementErr = shared.placement.Find(ctx, mode, r.rights, class.Spec.PlacementGroupSelector)
	parts.Wait()

	if resolved.Cluster.CABundle != "" {
		resolved.Hash = class.DriftHash(resolved.Cluster.CABundle)
	}
	found.faults = map[string]error{
		nodeclass.AMIsReady: imagesErr, nodeclass.SubnetsReady: subnetsErr, nodeclass.SecurityGroupsReady: groupsErr,
		nodeclass.CapacityReservationsReady: reservationsErr, nodeclass.PlacementGroupReady: placementErr,
		nodeclass.ValidationSucceeded: clusterErr,
	}
	maps.DeleteFunc(found.faults, func(_ string, err error) bool { return err == nil })
	if ctx.Err() != nil && len(found.faults) > 0 {
		return found // They may be this caller's alone.
	}
	return known.keepSelection(found)
}

// prepare adds the instance profile to a selection, and validates the whole.
func (r *Resolver) prepare(ctx context.Context, mode cache.Mode, known *memo, selected *outcome, status json.RawMessage) *outcome {
	resolved := *selected.resolved
	found := &outcome{resolved: &resolved, faults: maps.Clone(selected.faults)}
	var err error
	if resolved.InstanceProfile, err = r.profiles.Ensure(ctx, mode, known.class, classspec.ReadStatus[nodeclass.Status](status).InstanceProfile); err != nil {
		found.faults[nodeclass.InstanceProfileReady] = err
	}
	if len(found.faults) > 0 {
		return found
	}
	// First, since a dry run would tell of a snapshot that is another's.
	if err = r.checkLaunchable(ctx, mode, known, &resolved); err == nil && mode == cache.Thorough {
		err = r.check(ctx, mode, known, &resolved, "dry run", r.dryRun)
	}
	if err != nil {
		found.faults[nodeclass.ValidationSucceeded] = err
		return found
	}
	found.resolved = known.keepReady(&resolved, selected, status)
	return found
}

// checkLaunchable is the part of validation that only reads.
func (r *Resolver) checkLaunchable(ctx context.Context, mode cache.Mode, known *memo, resolved *nodeclass.Resolved) error {
	if err := r.rights.CheckDisks(ctx, mode, known.class.Spec.BlockDeviceMappings); err != nil {
		return err
	}
	return r.check(ctx, mode, known, resolved, "validate", r.validate)
}

// verdict is nil for a class that passed validation.
type verdict error

// check runs a validation hook, unless it has lately judged the same class with the same resources.
func (r *Resolver) check(
	ctx context.Context, mode cache.Mode, known *memo, resolved *nodeclass.Resolved,
	hookName string, hook func(context.Context, *nodeclass.Resolved) error,
) error {
	if hook == nil {
		return nil
	}
	refresh := r.account.caching.Refresh
	failure, err := r.verdicts.Get(ctx, digestOf(known.key[:], append(resourcesOf(resolved), hookName)...), cache.Lookup[verdict]{
		Mode: mode,
		Load: func(ctx context.Context) (cache.Answer[verdict], error) {
			err := hook(ctx, resolved)
			if providers.ReasonOf(err) == providers.CloudRefused {
				err = &providers.Error{Reason: providers.NodeClassNotReady, Err: err}
			}
			if readiness.IsFalse(err) {
				return cache.Answer[verdict]{Value: err, Fresh: min(failureLife, refresh), NoGrace: true}, nil
			}
			return cache.Answer[verdict]{Fresh: passIntervals * refresh}, err
		},
	})
	if err != nil {
		return providers.Errorf(providers.NodeClassReadinessUnknown, "validating the NodeClass: %w", err)
	}
	return failure
}

// resourcesOf leaves out counts, and the order that they decide.
func resourcesOf(resolved *nodeclass.Resolved) []string {
	ids := []string{fmt.Sprint(resolved.Cluster, resolved.InstanceProfile, resolved.SecurityGroups, resolved.AMIs, resolved.PlacementGroup)}
	for _, subnet := range resolved.Subnets {
		ids = append(ids, subnet.ID)
	}
	for _, reservation := range resolved.Reservations {
		ids = append(ids, reservation.ID)
	}
	slices.Sort(ids)
	return ids
}
