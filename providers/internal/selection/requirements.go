package selection

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/providers"
)

// meetRequirements narrows by one requirement after another, so that the one that leaves nothing can be named.
func (v Vocabulary) meetRequirements(all []providers.InstanceType, claim providers.NodeClaim) ([]providers.InstanceType, error) {
	types := all
	// Types go first: narrowing offerings copies them.
	for _, ofOfferings := range []bool{false, true} {
		for index, need := range claim.Requirements {
			if v.decidedByOffering(need.Key) != ofOfferings {
				continue
			}
			if _, known := v.WellKnown[need.Key]; !known {
				if err := v.checkCustom(index, claim); err != nil {
					return nil, err
				}
				continue
			}
			types = v.narrow(types, need.Key, claim.Requirements[:index+1])
			v.trace.keepMeeting(types, need)
			if len(types) == 0 {
				return nil, v.unmet(all, index, claim)
			}
		}
	}
	return types, nil
}

func (v Vocabulary) decidedByOffering(key string) bool {
	return key == providers.LabelZone || key == providers.LabelCapacityType || slices.Contains(v.OfferingLabels, key)
}

func (v Vocabulary) narrow(types []providers.InstanceType, key string, requirements []providers.Requirement) []providers.InstanceType {
	allowed := Allowed(requirements, key)
	if v.decidedByOffering(key) {
		open := slices.Contains(v.OpenLabels, key)
		types = Offerings(types, func(o providers.Offering) bool {
			value, ok := offeringLabel(o, key)
			return (open && !ok) || allowed.Label(value, ok)
		})
		if !open {
			return types
		}
	}
	kept := make([]providers.InstanceType, 0, len(types))
	for _, candidate := range types {
		value, ok := candidate.Labels[key]
		if choices := candidate.Choices[key]; slices.ContainsFunc(choices, allowed.Value) || (len(choices) == 0 && allowed.Label(value, ok)) {
			kept = append(kept, candidate)
		}
	}
	return kept
}

// checkCustom handles a label that no instance type decides. Karpenter puts such labels on its own
// claims, sometimes only after the launch; anyone else's requirement on one is likely a misspelling.
func (v Vocabulary) checkCustom(index int, claim providers.NodeClaim) error {
	need := claim.Requirements[index]
	value, labelled := claim.Labels[need.Key]
	domain, _, _ := strings.Cut(need.Key, "/")
	nearest, misspelt := suggest.Nearest(need.Key, slices.Collect(maps.Keys(v.WellKnown)))
	restricted := slices.Contains(v.RestrictedDomains, domain)
	switch {
	case labelled && (claim.Managed || need.Allows(value)):
		return nil
	case labelled:
		return providers.FieldErrorf(providers.NoMatchingInstanceType, requirementField(index),
			"the claim's own label %s is %q, which the requirement excludes; change one of them", need.Key, value)
	case claim.Managed && (!restricted || !misspelt), !claim.Managed && !misspelt && need.AllowsAbsent():
		return nil
	case misspelt:
		return providers.FieldErrorf(providers.NoMatchingInstanceType, requirementField(index)+".key",
			"no instance type has the label %s; did you mean %q?", need.Key, nearest)
	default:
		return providers.FieldErrorf(providers.NoMatchingInstanceType, requirementField(index)+".key",
			"no instance type has the label %s; use a well-known label, or set this one in nodeClaim.labels", need.Key)
	}
}

func (v Vocabulary) unmet(all []providers.InstanceType, index int, claim providers.NodeClaim) error {
	need, field := claim.Requirements[index], requirementField(index)
	if value, ok := claim.Labels[need.Key]; ok && need.Operator == providers.In && slices.Equal(need.Values, []string{value}) {
		// The label implies the requirement, which its author may never have written.
		field = fmt.Sprintf("nodeClaim.labels[%q]", need.Key)
	}
	spelled := spell(need)
	if len(v.narrow(all, need.Key, []providers.Requirement{need})) > 0 {
		return providers.FieldErrorf(providers.NoMatchingInstanceType, field,
			"no instance type meets %s together with the other requirements; relax or remove one of them", spelled)
	}
	existing := map[string]bool{}
	for _, candidate := range all {
		for _, value := range valuesOf(candidate, need.Key) {
			existing[value] = true
		}
	}
	fix := "relax or remove it"
	if need.Operator == providers.In && len(need.Values) > 0 && len(existing) > 0 {
		fix = suggest.Fix(need.Values[0], slices.Collect(maps.Keys(existing)))
	}
	return providers.FieldErrorf(providers.NoMatchingInstanceType, field, "no instance type meets %s; %s", spelled, fix)
}

// Constraint is all of a claim's requirements on one label.
type Constraint struct {
	requirements []providers.Requirement
	// in replaces the In requirements, since a claim lists up to 600 instance types.
	in []map[string]struct{}
	// notIn replaces the NotIn requirements likewise. It is nil without any.
	notIn map[string]struct{}
}

// Allowed gathers the requirements on a label.
func Allowed(requirements []providers.Requirement, key string) Constraint {
	var constraint Constraint
	for _, need := range requirements {
		switch {
		case need.Key != key:
		case need.Operator == providers.In:
			values := make(map[string]struct{}, len(need.Values))
			for _, value := range need.Values {
				values[value] = struct{}{}
			}
			constraint.in = append(constraint.in, values)
		case need.Operator == providers.NotIn:
			if constraint.notIn == nil {
				constraint.notIn = map[string]struct{}{}
			}
			for _, value := range need.Values {
				constraint.notIn[value] = struct{}{}
			}
		default:
			constraint.requirements = append(constraint.requirements, need)
		}
	}
	return constraint
}

// Value reports whether the label may have this value.
func (c Constraint) Value(value string) bool {
	if _, excluded := c.notIn[value]; excluded {
		return false
	}
	for _, values := range c.in {
		if _, ok := values[value]; !ok {
			return false
		}
	}
	return !slices.ContainsFunc(c.requirements, func(need providers.Requirement) bool { return !need.Allows(value) })
}

// Label is Value for a label that may be absent.
func (c Constraint) Label(value string, present bool) bool {
	if present {
		return c.Value(value)
	}
	return len(c.in) == 0 && !slices.ContainsFunc(c.requirements, func(need providers.Requirement) bool { return !need.AllowsAbsent() })
}

// Constrains reports whether the claim has any requirement on the label.
func (c Constraint) Constrains() bool { return len(c.in)+len(c.requirements) > 0 || c.notIn != nil }

func offeringLabel(o providers.Offering, key string) (string, bool) {
	switch key {
	case providers.LabelZone:
		return o.Zone, true
	case providers.LabelCapacityType:
		return o.CapacityType, true
	default:
		value, ok := o.Labels[key]
		return value, ok
	}
}

// valuesOf returns the values, perhaps repeated, that a label can have on a type with its offerings.
func valuesOf(candidate providers.InstanceType, key string) []string {
	var values []string
	for _, offering := range candidate.Offerings {
		if value, ok := offeringLabel(offering, key); ok {
			values = append(values, value)
		}
	}
	if value, ok := candidate.Labels[key]; ok {
		return append(values, value)
	}
	if len(values) == 0 {
		return candidate.Choices[key]
	}
	return values
}

func requirementField(index int) string { return fmt.Sprintf("nodeClaim.requirements[%d]", index) }

func spell(need providers.Requirement) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", need.Key, need.Operator, abridge(need.Values)))
}

func abridge(values []string) string {
	const shown = 3
	switch {
	case len(values) == 0:
		return ""
	case len(values) > shown:
		return fmt.Sprintf("%.64q and %d more", values[:shown], len(values)-shown)
	default:
		return fmt.Sprintf("%.64q", values)
	}
}
