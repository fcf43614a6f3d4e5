package autoscaling

import (
	"context"
	"slices"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/rollout/internal/marks"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/sleep"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Scale leaves it to the server to balance growth, and shrinks the largest group first.
func (b Backend) Scale(ctx context.Context, job pool.Job, size int) error {
	if err := b.lock(ctx); err != nil {
		return err
	}
	for {
		v, err := b.look(ctx)
		switch {
		case err != nil:
		case v.Sizes.Desired < size:
			job.Report.Sayf("launching %s", plural.Count(size-v.Sizes.Desired, "new node"))
			err = b.resize(ctx, v, "", size-v.Sizes.Desired)
		case v.Sizes.Desired > size:
			err = b.shrink(ctx, job, v, v.nextToShrink(), isUnready, isCordoned, isOutdated, hasNoVolumes)
		case v.cloud.GetSpot() || size <= int(v.cloud.GetSavedSizes().GetDesired()):
			return nil
		default:
			return b.awaitReady(ctx, job, size)
		}
		if err != nil {
			return err
		}
	}
}

// nextToShrink is the group with a machine that has not launched, else with a cordoned node, else the largest.
func (v view) nextToShrink() *sawmillv1.NodeGroup {
	rank := func(group *sawmillv1.NodeGroup) []int {
		desired := int(group.GetSizes().GetDesired())
		cordoned := len(slices.DeleteFunc(v.members(group.GetName()), func(n pool.Node) bool { return !n.Cordoned }))
		return []int{v.unlaunched(group), min(cordoned, desired, 1), desired}
	}
	return slices.MaxFunc(v.cloud.GetGroups(), func(a, b *sawmillv1.NodeGroup) int { return slices.Compare(rank(a), rank(b)) })
}

// shrink takes one from a group: a machine that has not launched, else the newest of the most preferred.
func (b Backend) shrink(ctx context.Context, job pool.Job, v view, group *sawmillv1.NodeGroup, prefer ...func(pool.Node) bool) error {
	members := v.members(group.GetName())
	if v.unlaunched(group) > 0 {
		return b.resize(ctx, v, group.GetName(), -1)
	}
	if len(members) == 0 {
		return pool.Stoppedf("group %s has no machine to remove", group.GetName())
	}
	slices.SortStableFunc(members, func(a, b pool.Node) int { return b.Launched.Compare(a.Launched) })
	return b.retire(ctx, job, preferring(members, prefer...)[0])
}

func (b Backend) awaitReady(ctx context.Context, job pool.Job, size int) error {
	return job.Await(ctx, job.Settings.NodeTimeout, plural.Count(size, "Ready node"), func() (string, error) {
		v, err := b.look(ctx)
		return v.lacks(isStaying, func(*sawmillv1.NodeGroup) bool { return true }), err
	})
}

// MarkForRemoval locks the groups first, so that they save what an abort restores.
func (b Backend) MarkForRemoval(ctx context.Context) error {
	if err := b.lock(ctx); err != nil {
		return err
	}
	_, err := b.Groups.MarkPoolForDecommission(ctx, &sawmillv1.MarkPoolForDecommissionRequest{Cluster: b.Cluster, Pool: b.Pool, Holder: holder})
	return err
}

// Empty cordons every node before it drains one, so that no pod moves twice. Those that were cordoned already go first.
func (b Backend) Empty(ctx context.Context, job pool.Job) error {
	if err := b.MarkForRemoval(ctx); err != nil {
		return err
	}
	v, err := b.look(ctx)
	if err != nil {
		return err
	}
	if err := job.Mark(ctx, v.Where(isStaying), marks.Pending(job.Settings), marks.Cordon(true)); err != nil {
		return err
	}
	for _, node := range v.Where(func(n pool.Node) bool { return n.Cordoned && !n.Leaving }) {
		if err := b.retire(ctx, job, node); err != nil {
			return err
		}
	}
	return b.Scale(ctx, job, 0)
}

// Restore drains what the groups have too many, new nodes first, and unlocks them.
func (b Backend) Restore(ctx context.Context, job pool.Job, keepSize bool) error {
	for {
		v, err := b.look(ctx)
		if sawmill.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_UNKNOWN_POOL {
			return nil // The groups have been deleted.
		}
		if err != nil || v.cloud.GetHolder() != holder {
			return err
		}
		groups := v.cloud.GetGroups()
		if i := slices.IndexFunc(groups, func(g *sawmillv1.NodeGroup) bool { return surplus(g) > 0 }); i >= 0 && !keepSize {
			if err := b.shrink(ctx, job, v, groups[i], isUnready, isFresh, hasNoVolumes); err != nil {
				return err
			}
			continue
		}
		if err := b.awaitEnds(ctx, job); err != nil {
			return err
		}
		unlocked, err := b.Groups.UnlockPool(ctx, &sawmillv1.UnlockPoolRequest{Cluster: b.Cluster, Pool: b.Pool, Holder: holder, KeepDesired: keepSize})
		if err != nil || len(unlocked.GetSurplus()) == 0 {
			return err
		}
		// A group has grown since the look.
		if sleep.For(ctx, job.Settings.CheckInterval) != nil {
			return context.Cause(ctx)
		}
	}
}

// awaitEnds waits for the machines that an earlier runner began to terminate.
func (b Backend) awaitEnds(ctx context.Context, job pool.Job) error {
	return job.Await(ctx, job.Settings.NodeTimeout, "machines to end", func() (string, error) {
		v, err := b.look(ctx)
		if leaving := v.Where(isLeaving); len(leaving) > 0 {
			return leaving[0].ProviderID + " is terminating", err
		}
		return "", err
	})
}
