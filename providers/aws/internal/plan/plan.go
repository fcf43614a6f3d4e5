// Package plan decides what one launch asks EC2 for.
package plan

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/internal/selection"
)

// maxInstanceTypes keeps a fleet's request within EC2's size limit.
const maxInstanceTypes = 60

// Plan is the candidates of one fleet.
type Plan struct {
	CapacityType string
	Tenancy      string
	// Partition is empty when EC2 may choose, or the class has no partitions.
	Partition string
	// Types is cheapest first. Each holds one offering for each of its zones.
	Types []providers.InstanceType
}

// Make chooses among the types that match a claim. It prefers reserved capacity, then spot, then on-demand.
func Make(matching []providers.InstanceType, claim providers.NodeClaim) (Plan, error) {
	return MakeTraced(matching, claim, nil)
}

// MakeTraced is Make, and tells the trace what each step leaves.
func MakeTraced(matching []providers.InstanceType, claim providers.NodeClaim, trace *selection.Trace) (Plan, error) {
	const passedOver = providers.ExcludedByPreference
	types, err := selection.Launchable(matching, claim)
	if err != nil {
		return Plan{}, err
	}
	made := Plan{Tenancy: tenancy(claim)}
	types, made.Partition = onePartition(types, claim)
	trace.Keep(types, passedOver, "a fleet takes one partition")
	if reserved := ofCapacityType(types, providers.Reserved); len(reserved) > 0 {
		trace.Keep(reserved, passedOver, "reserved capacity comes first")
		types = oneKindOfReservation(reserved)
		trace.Keep(types, passedOver, "a fleet takes one kind of reservation, and one capacity block")
	}
	if !selection.HasMinValues(claim.Requirements) {
		types = plainIfPossible(types)
		trace.Keep(types, passedOver, "metal or accelerated, and a plain type will do")
		types = withoutDearSpot(types)
		trace.Keep(types, passedOver, "spot that costs more than the cheapest on-demand offering")
	}
	types = selection.Cheapest(types, claim.Requirements, maxInstanceTypes)
	trace.Keep(types, passedOver, "not among the 60 cheapest types")
	for _, made.CapacityType = range []string{providers.Reserved, providers.Spot, providers.OnDemand} {
		if made.Types = ofCapacityType(types, made.CapacityType); len(made.Types) > 0 {
			break
		}
	}
	trace.Keep(made.Types, passedOver, "spot comes before on-demand")
	for i := range made.Types {
		made.Types[i].Offerings = onePerZone(made.Types[i].Offerings)
	}
	trace.Keep(made.Types, passedOver, "a fleet names a type and zone once")
	return made, nil
}

func tenancy(claim providers.NodeClaim) string {
	if selection.Allowed(claim.Requirements, keys.LabelTenancy).Value(keys.TenancyDefault) {
		return keys.TenancyDefault
	}
	return keys.TenancyDedicated
}

// onePartition picks the first partition that a claim allows, since a template can name only one.
func onePartition(types []providers.InstanceType, claim providers.NodeClaim) ([]providers.InstanceType, string) {
	if !selection.Allowed(claim.Requirements, keys.LabelPlacementGroupPartition).Constrains() {
		return types, ""
	}
	partitionOf := func(o providers.Offering) string { return o.Labels[keys.LabelPlacementGroupPartition] }
	first := partitionOf(slices.MinFunc(allOfferings(types), func(a, b providers.Offering) int {
		return cmp.Compare(partitionOf(a), partitionOf(b))
	}))
	return selection.Offerings(types, func(o providers.Offering) bool { return partitionOf(o) == first }), first
}

// plainIfPossible leaves out metal and accelerated types, unless only those meet the claim.
func plainIfPossible(types []providers.InstanceType) []providers.InstanceType {
	plain := slices.DeleteFunc(slices.Clone(types), func(candidate providers.InstanceType) bool {
		return strings.Contains(candidate.Labels[keys.LabelSize], "metal") || slices.ContainsFunc([]string{
			keys.ResourceNVIDIAGPU, keys.ResourceAMDGPU, keys.ResourceNeuron, keys.ResourceNeuronCore, keys.ResourceGaudi,
		}, func(name string) bool {
			count := candidate.Capacity[name]
			return !count.IsZero()
		})
	})
	if len(plain) == 0 {
		return types
	}
	return plain
}

// withoutDearSpot leaves out spot offerings that cost more than an on-demand one that would do.
func withoutDearSpot(types []providers.InstanceType) []providers.InstanceType {
	cheapestOnDemand := math.Inf(1)
	for _, candidate := range types {
		for _, offering := range candidate.Offerings {
			if offering.CapacityType == providers.OnDemand {
				cheapestOnDemand = min(cheapestOnDemand, offering.Price)
			}
		}
	}
	return selection.Offerings(types, func(o providers.Offering) bool {
		return o.CapacityType != providers.Spot || o.Price <= cheapestOnDemand
	})
}

// onePerZone keeps the reservation with most room in each zone. A fleet may name a type and zone only once.
func onePerZone(offerings []providers.Offering) []providers.Offering {
	sorted := slices.SortedStableFunc(slices.Values(offerings), func(a, b providers.Offering) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(b.ReservationCapacity, a.ReservationCapacity))
	})
	return slices.CompactFunc(sorted, func(a, b providers.Offering) bool { return a.Zone == b.Zone })
}

func ofCapacityType(types []providers.InstanceType, capacityType string) []providers.InstanceType {
	return selection.Offerings(types, func(o providers.Offering) bool { return o.CapacityType == capacityType })
}

func allOfferings(types []providers.InstanceType) []providers.Offering {
	var all []providers.Offering
	for _, candidate := range types {
		all = append(all, candidate.Offerings...)
	}
	return all
}
