package selection

import (
	"cmp"
	"math"
	"slices"

	"sawmill.dev/sawmill/providers"
)

// Cheapest returns at most limit types, cheapest first. It gives up cheaper types for dearer ones
// only as far as the claim's minValues need it.
func Cheapest(types []providers.InstanceType, requirements []providers.Requirement, limit int) []providers.InstanceType {
	sorted := byLowestPrice(types)
	if len(sorted) <= limit {
		return sorted
	}
	needed, room := map[string]bool{}, limit
	for _, need := range requirements {
		spanned := newSpan(need, requirements)
		for _, candidate := range sorted {
			if spanned.enough() {
				break
			}
			if spanned.add(candidate) && !needed[candidate.Name] && room > 0 {
				needed[candidate.Name] = true
				room--
			}
		}
	}
	return slices.DeleteFunc(sorted, func(candidate providers.InstanceType) bool {
		if needed[candidate.Name] {
			return false
		}
		room--
		return room < 0
	})
}

func byLowestPrice(types []providers.InstanceType) []providers.InstanceType {
	type rank struct {
		price float64
		place int
	}
	ranks := make([]rank, len(types))
	for i, candidate := range types {
		ranks[i] = rank{lowestPrice(candidate), i}
	}
	slices.SortFunc(ranks, func(a, b rank) int {
		if order := cmp.Compare(a.price, b.price); order != 0 {
			return order
		}
		return cmp.Compare(types[a.place].Name, types[b.place].Name)
	})
	sorted := make([]providers.InstanceType, len(types))
	for i, ranked := range ranks {
		sorted[i] = types[ranked.place]
	}
	return sorted
}

func lowestPrice(candidate providers.InstanceType) float64 {
	lowest := math.Inf(1)
	for _, offering := range candidate.Offerings {
		lowest = min(lowest, offering.Price)
	}
	return lowest
}

// HasMinValues reports whether a claim asks for a spread of candidates.
func HasMinValues(requirements []providers.Requirement) bool {
	return slices.ContainsFunc(requirements, func(need providers.Requirement) bool { return need.MinValues > 0 })
}

// shortOfValues finds the first requirement whose minValues the types do not reach.
func shortOfValues(types []providers.InstanceType, requirements []providers.Requirement) (index, spanned int, found bool) {
	for index, need := range requirements {
		values := newSpan(need, requirements)
		for i := 0; i < len(types) && !values.enough(); i++ {
			values.add(types[i])
		}
		if !values.enough() {
			return index, len(values.seen), true
		}
	}
	return 0, 0, false
}

// span collects the allowed values of one label over instance types.
type span struct {
	need    providers.Requirement
	allowed Constraint
	seen    map[string]bool
}

func newSpan(need providers.Requirement, all []providers.Requirement) span {
	if need.MinValues == 0 {
		return span{}
	}
	return span{need: need, allowed: Allowed(all, need.Key), seen: map[string]bool{}}
}

func (s span) enough() bool { return len(s.seen) >= s.need.MinValues }

// add counts a type's values as Karpenter does, by its shape, and reports whether any was new.
func (s span) add(candidate providers.InstanceType) bool {
	before := len(s.seen)
	for _, value := range valuesOf(providers.InstanceType{Shape: candidate.Shape}, s.need.Key) {
		if s.allowed.Value(value) {
			s.seen[value] = true
		}
	}
	return len(s.seen) > before
}
