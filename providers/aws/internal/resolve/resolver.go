package resolve

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/controlplane"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/profile"
	"sawmill.dev/sawmill/providers/aws/internal/rights"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/classspec"
)

// Resolver resolves one cluster's NodeClasses. It is safe for concurrent use.
type Resolver struct {
	account  *Account
	rights   *rights.Rights
	facts    *controlplane.Facts
	profiles *profile.Manager
	validate func(context.Context, *nodeclass.Resolved) error
	dryRun   func(context.Context, *nodeclass.Resolved) error
	verdicts *cache.Cache[digest, verdict]
	classes  *cache.Recent[digest, *memo]
	// releasedAt is in Unix nanoseconds. An older memo may name a profile that is gone.
	releasedAt atomic.Int64
}

// Selected returns what a class selects, for catalogs and drift. It leaves InstanceProfile empty,
// changes nothing in the cloud and runs no validation hook. While nothing changes, not even a
// count of free addresses or its time, it returns the same pointer.
//
// It fails with InvalidNodeClass, NodeClassNotReady or NodeClassReadinessUnknown, or with
// InvalidRequest for a malformed ClusterInfo.
func (r *Resolver) Selected(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (*nodeclass.Resolved, error) {
	known, err := r.memoOf(source, info)
	if err != nil {
		return nil, err
	}
	return r.quickSelection(ctx, known, info).result()
}

// SelectedForLaunch is Selected. The first time, it also looks up the profile of a class whose status
// says that it has one, so that Ready need not wait for IAM.
func (r *Resolver) SelectedForLaunch(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (*nodeclass.Resolved, error) {
	known, err := r.memoOf(source, info)
	if err != nil {
		return nil, err
	}
	var lookup sync.WaitGroup
	defer lookup.Wait()
	if known.lastSelection() == nil {
		if hint := classspec.ReadStatus[nodeclass.Status](source.Status).InstanceProfile; hint != "" {
			lookup.Go(func() { _, _ = r.profiles.Ensure(ctx, cache.Quick, known.class, hint) }) // Ready reports a failure.
		}
	}
	return r.quickSelection(ctx, known, info).result()
}

// Ready returns all that a launch needs, if every condition holds. It fails as Selected does.
func (r *Resolver) Ready(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (*nodeclass.Resolved, error) {
	known, err := r.memoOf(source, info)
	if err != nil {
		return nil, err
	}
	selected := r.quickSelection(ctx, known, info)
	if len(selected.faults) > 0 {
		return selected.result()
	}
	if ready := known.readyFor(selected, source.Status); ready != nil {
		return ready, nil
	}
	return r.prepare(ctx, cache.Quick, known, selected, source.Status).result()
}

// State returns a class's status and conditions. Unlike Ready, it waits for refreshes that are due.
// It fails only if ctx ends or ClusterInfo is malformed.
func (r *Resolver) State(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	known, err := r.memoOf(source, info)
	if err != nil {
		return invalidOutcome(err).state(source.Status)
	}
	return r.prepare(ctx, cache.Thorough, known, r.selection(ctx, cache.Thorough, known, info), source.Status).answer(ctx, source.Status)
}

// answer is the state, unless the faults are the caller's and not the class's.
func (o *outcome) answer(ctx context.Context, previous json.RawMessage) (providers.NodeClassState, error) {
	if err := ctx.Err(); err != nil && len(o.faults) > 0 {
		return providers.NodeClassState{}, err
	}
	if err := o.faults[nodeclass.ValidationSucceeded]; providers.ReasonOf(err) == providers.InvalidRequest {
		return providers.NodeClassState{}, err
	}
	return o.state(previous)
}

// Release deletes the instance profiles that were made for a class, whatever its spec holds.
func (r *Resolver) Release(ctx context.Context, source providers.NodeClass) error {
	var fields map[string]json.RawMessage
	var spec nodeclass.Spec
	if json.Unmarshal(source.Spec, &fields) != nil || json.Unmarshal(fields["role"], &spec.Role) != nil {
		spec.Role = ""
	}
	defer func() { r.releasedAt.Store(time.Now().UnixNano()) }()
	return r.profiles.Release(ctx, profile.Released{
		Name: source.Name, UID: source.UID, Role: spec.RoleName(), Hint: classspec.ReadStatus[nodeclass.Status](source.Status).InstanceProfile,
	})
}

// ServiceCIDR returns the range of the cluster's Service addresses, from the config or else from EKS.
func (r *Resolver) ServiceCIDR(ctx context.Context) (string, error) {
	return r.facts.ServiceCIDR(ctx)
}

// quickSelection waits for the cloud only with a class that is new, or that has no usable answers.
func (r *Resolver) quickSelection(ctx context.Context, known *memo, info providers.ClusterInfo) *outcome {
	last := known.lastSelection()
	switch {
	case last == nil:
		return r.selection(ctx, cache.Thorough, known, info)
	case len(last.faults) == 0 && time.Since(last.began) < min(memoLife, r.account.caching.Refresh) &&
		last.began.UnixNano() > r.releasedAt.Load():
		return last
	default:
		return r.selection(ctx, cache.Quick, known, info)
	}
}
