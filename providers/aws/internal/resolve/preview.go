package resolve

import (
	"context"
	"maps"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
)

// Preview is State without a change to the cloud: it makes no instance profile, and no dry run, which needs a launch template.
func (r *Resolver) Preview(ctx context.Context, source providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	known, err := r.memoOf(source, info)
	if err != nil {
		return invalidOutcome(err).state(source.Status)
	}
	selected := r.selection(ctx, cache.Thorough, known, info)
	found := &outcome{resolved: selected.resolved, faults: maps.Clone(selected.faults)}
	if err := r.profiles.Check(ctx, &known.class.Spec); err != nil {
		found.faults[nodeclass.InstanceProfileReady] = err
	}
	if len(found.faults) == 0 {
		if err := r.checkLaunchable(ctx, cache.Thorough, known, found.resolved); err != nil {
			found.faults[nodeclass.ValidationSucceeded] = err
		}
	}
	return found.answer(ctx, source.Status)
}
