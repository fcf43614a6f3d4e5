// Package selection finds the offerings that meet a claim, or says exactly why none does.
package selection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/providers"
)

// Vocabulary is the labels of one cloud.
type Vocabulary struct {
	// WellKnown is as in providers.Info.
	WellKnown map[string][]string
	// OfferingLabels are the well-known labels that an offering decides, besides zone and capacity type.
	OfferingLabels []string
	// OpenLabels are the OfferingLabels that an offering may leave out, and so leave to its type's Choices.
	OpenLabels []string
	// RestrictedDomains hold no labels but the well-known ones and those on the claim.
	RestrictedDomains []string

	trace *Trace
}

// Matching returns the instance types that meet a claim, with its overlays applied. Each holds only
// the offerings that meet the claim and that nothing but a shortage or a full reservation stands
// in the way of. With none, it fails with NoMatchingInstanceType.
func (v Vocabulary) Matching(catalog *providers.Catalog, launch providers.Launch) ([]providers.InstanceType, error) {
	types, err := v.meetRequirements(catalog.InstanceTypes, launch.Claim)
	if err != nil {
		return nil, err
	}
	types = Overlaid(types, launch.Overlays)
	if types, err = v.fitRequests(types, launch.Claim.Requests); err != nil {
		return nil, err
	}
	usable := Offerings(types, func(o providers.Offering) bool { return o.Available() || o.Short })
	v.trace.keepUnobstructed(usable, providers.ExcludedAsUnavailable)
	if len(usable) == 0 {
		return nil, providers.FieldErrorf(providers.NoMatchingInstanceType, "nodeClaim.requirements",
			"what meets them (%s) cannot launch with this NodeClass: %s; allow other types or zones, or change the NodeClass",
			names(types), obstacles(types))
	}
	if index, spanned, ok := shortOfValues(usable, launch.Claim.Requirements); ok {
		need := launch.Claim.Requirements[index]
		return nil, providers.FieldErrorf(providers.NoMatchingInstanceType, requirementField(index)+".minValues",
			"the matching instance types span %d values of %s, not %d; lower it or allow more types", spanned, need.Key, need.MinValues)
	}
	return usable, nil
}

// Launchable narrows the result of Matching to what the cloud may have now. With nothing left, or
// too little for the claim's minValues, it fails with InsufficientCapacity.
func Launchable(matching []providers.InstanceType, claim providers.NodeClaim) ([]providers.InstanceType, error) {
	types := unobstructed(matching)
	if len(types) == 0 {
		return nil, providers.Errorf(providers.InsufficientCapacity,
			"the cloud has no capacity for %s in %s (%s); allow more instance types, zones or capacity types, or retry later",
			names(matching), zones(matching), obstacles(matching))
	}
	if index, spanned, ok := shortOfValues(types, claim.Requirements); ok {
		need := claim.Requirements[index]
		return nil, providers.Errorf(providers.InsufficientCapacity,
			"the cloud has capacity for only %d values of %s, and minValues is %d; allow more instance types or retry later",
			spanned, need.Key, need.MinValues)
	}
	return types, nil
}

func unobstructed(types []providers.InstanceType) []providers.InstanceType {
	return Offerings(types, func(o providers.Offering) bool { return obstacle(o) == "" })
}

// Named returns one of a catalog's instance types.
func Named(catalog *providers.Catalog, name string) (providers.InstanceType, bool) {
	at, found := slices.BinarySearchFunc(catalog.InstanceTypes, name, func(listed providers.InstanceType, name string) int {
		return cmp.Compare(listed.Name, name)
	})
	if !found {
		return providers.InstanceType{}, false
	}
	return catalog.InstanceTypes[at], true
}

// Offerings keeps the offerings that pass a test, and the types that still have one.
func Offerings(types []providers.InstanceType, keep func(providers.Offering) bool) []providers.InstanceType {
	kept := make([]providers.InstanceType, 0, len(types))
	var passed []int
	for _, candidate := range types {
		passed = passed[:0]
		for i := range candidate.Offerings {
			if keep(candidate.Offerings[i]) {
				passed = append(passed, i)
			}
		}
		if len(passed) > 0 {
			candidate.Offerings = pick(candidate.Offerings, passed)
			kept = append(kept, candidate)
		}
	}
	return kept
}

// pick returns the offerings at some ascending places. It copies none if those are adjacent.
func pick(offerings []providers.Offering, places []int) []providers.Offering {
	if first, end := places[0], places[len(places)-1]+1; end-first == len(places) {
		return offerings[first:end:end]
	}
	picked := make([]providers.Offering, len(places))
	for i, place := range places {
		picked[i] = offerings[place]
	}
	return picked
}

func (v Vocabulary) fitRequests(types []providers.InstanceType, requests providers.Resources) ([]providers.InstanceType, error) {
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		wanted := requests[name]
		fitting := make([]providers.InstanceType, 0, len(types))
		for _, candidate := range types {
			if has := candidate.AllocatableOf(name); has.Cmp(wanted) >= 0 {
				fitting = append(fitting, candidate)
			}
		}
		v.trace.keepFitting(fitting, name, requests)
		if len(fitting) == 0 {
			return nil, tooLarge(types, name, wanted.String())
		}
		types = fitting
	}
	return types, nil
}

func tooLarge(types []providers.InstanceType, name, wanted string) error {
	field := fmt.Sprintf("nodeClaim.requests[%q]", name)
	largest := slices.MaxFunc(types, func(a, b providers.InstanceType) int {
		has := a.AllocatableOf(name)
		return has.Cmp(b.AllocatableOf(name))
	})
	if most := largest.AllocatableOf(name); most.Sign() > 0 {
		return providers.FieldErrorf(providers.NoMatchingInstanceType, field,
			"no matching instance type has %s allocatable, and the most is %s on %s; ask for less or allow larger types",
			wanted, most.String(), largest.Name)
	}
	var known []string
	for _, candidate := range types {
		known = slices.AppendSeq(known, maps.Keys(candidate.Capacity))
	}
	slices.Sort(known)
	return providers.FieldErrorf(providers.NoMatchingInstanceType, field,
		"no matching instance type has this resource; allow types that have it, or %s", suggest.Fix(name, slices.Compact(known)))
}

func obstacle(o providers.Offering) string {
	if o.Available() && o.CapacityType == providers.Reserved && o.ReservationCapacity <= 0 {
		return "the reservation is full"
	}
	return o.Obstacle
}

func names(types []providers.InstanceType) string {
	const shown = 3
	if len(types) > shown {
		return fmt.Sprintf("%s and %d more types", names(types[:shown]), len(types)-shown)
	}
	all := make([]string, len(types))
	for i, candidate := range types {
		all[i] = candidate.Name
	}
	return suggest.List(all)
}

func zones(types []providers.InstanceType) string {
	return listOfferings(types, func(o providers.Offering) string { return o.Zone })
}

func obstacles(types []providers.InstanceType) string {
	return cmp.Or(listOfferings(types, obstacle), "it is sold nowhere")
}

func listOfferings(types []providers.InstanceType, describe func(providers.Offering) string) string {
	var all []string
	for _, candidate := range types {
		for _, offering := range candidate.Offerings {
			all = append(all, describe(offering))
		}
	}
	return suggest.List(all)
}
