package launch

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/capacity"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/internal/selection"
)

// choice is an offering whose vCPUs are set aside.
type choice struct {
	capacity.Attempt
	shape *providers.Shape
	hold  *capacity.Hold
}

type candidate struct {
	providers.Offering
	shape *providers.Shape
}

// choose takes the best offering that is not known to be short and that the quota has room for.
func (l *Launcher) choose(ctx context.Context, o *order) (*choice, error) {
	catalog, err := l.config.Catalog(ctx, o.class)
	if err != nil {
		return nil, err
	}
	matching, err := l.config.Vocabulary.Matching(catalog, o.Launch)
	if err != nil {
		return nil, err
	}
	var chosen *choice
	release := func() {
		if chosen != nil {
			chosen.hold.End(false)
		}
	}
	_, err = selection.Afford(ctx, catalog, o.Launch, matching, func(types []providers.InstanceType) (_ []providers.InstanceType, err error) {
		release()
		if chosen, err = l.best(ctx, o, types); err != nil {
			return nil, err
		}
		return []providers.InstanceType{{Shape: chosen.shape, Offerings: []providers.Offering{{Zone: chosen.Zone, CapacityType: chosen.CapacityType}}}}, nil
	})
	if err != nil {
		release()
		return nil, err
	}
	return chosen, nil
}

// best sets aside quota for the best offering that it has room for.
func (l *Launcher) best(ctx context.Context, o *order, launchable []providers.InstanceType) (*choice, error) {
	for _, next := range ranked(launchable) {
		size, err := l.config.Size(ctx, next.shape.Name)
		if err != nil {
			return nil, err
		}
		if next.CapacityType == providers.OnDemand && o.overRegionalQuota > 0 && size.VCPUs >= o.overRegionalQuota {
			continue
		}
		if hold, ok := l.config.Quota.Hold(size, next.CapacityType); ok {
			attempt := capacity.Attempt{Size: size, Zone: next.Zone, CapacityType: next.CapacityType, SubnetID: o.class.Subnet.ID}
			return &choice{Attempt: attempt, shape: next.shape, hold: hold}, nil
		}
	}
	return nil, providers.Errorf(providers.InsufficientCapacity,
		"the subscription's vCPU quotas have no room for any size that meets the claim; raise them, or allow other families or capacity types")
}

// ranked puts the cheapest first, then spot, then zonal ones, then goes by name. Zones are in a random order.
func ranked(types []providers.InstanceType) []candidate {
	var all []candidate
	for _, listed := range types {
		for _, offering := range listed.Offerings {
			all = append(all, candidate{Offering: offering, shape: listed.Shape})
		}
	}
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] }) //nolint:gosec // It only spreads nodes over zones.
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(
			cmp.Compare(a.Price, b.Price),
			trueFirst(a.CapacityType == providers.Spot, b.CapacityType == providers.Spot),
			trueFirst(a.Zone != keys.NoZone, b.Zone != keys.NoZone),
			cmp.Compare(a.shape.Name, b.shape.Name))
	})
	return all
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
