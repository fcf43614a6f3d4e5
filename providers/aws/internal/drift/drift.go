// Package drift compares a machine with what its NodeClass would launch now.
package drift

import (
	"slices"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

// The reasons, in the order in which they are looked for.
const (
	NodeClass           providers.DriftReason = "NodeClassDrift"
	AMI                 providers.DriftReason = "AMIDrift"
	SecurityGroup       providers.DriftReason = "SecurityGroupDrift"
	Subnet              providers.DriftReason = "SubnetDrift"
	CapacityReservation providers.DriftReason = "CapacityReservationDrift"
	PlacementGroup      providers.DriftReason = "PlacementGroupDrift"
)

// Subject is a machine and what it is compared with.
type Subject struct {
	Claim    providers.NodeClaim
	Instance *instance.Instance
	Class    *nodeclass.Resolved
	// TypeLabels are those of the machine's instance type.
	TypeLabels map[string]string
}

// Inputs is what Find reads of a claim.
func Inputs() *providers.DriftInputs {
	return &providers.DriftInputs{
		ClaimLabels: []string{keys.LabelPlacementGroupID}, ClaimAnnotations: []string{keys.AnnotationHash, keys.AnnotationHashVersion},
	}
}

// Find returns the first difference, or "". What is not known counts as no difference.
func Find(s Subject) providers.DriftReason {
	switch {
	case s.hashDiffers():
		return NodeClass
	case s.imageDiffers():
		return AMI
	case s.securityGroupsDiffer():
		return SecurityGroup
	case s.subnetUnselected():
		return Subnet
	case s.reservationUnselected():
		return CapacityReservation
	case s.placementGroupDiffers():
		return PlacementGroup
	default:
		return ""
	}
}

// hashDiffers compares only hashes of our version. That is what adopts upstream's nodes.
func (s Subject) hashDiffers() bool {
	hash := s.Claim.Annotations[keys.AnnotationHash]
	return s.Claim.Annotations[keys.AnnotationHashVersion] == nodeclass.HashVersion && hash != "" && hash != s.Class.Hash
}

func (s Subject) imageDiffers() bool {
	image, _ := s.Class.AMIFor(s.TypeLabels)
	return s.Instance.ImageID != "" && image.ID != s.Instance.ImageID
}

func (s Subject) securityGroupsDiffer() bool {
	has := slices.Clone(s.Instance.SecurityGroupIDs)
	slices.Sort(has)
	return len(has) > 0 && !slices.EqualFunc(slices.Compact(has), s.Class.SecurityGroups,
		func(id string, group nodeclass.SecurityGroup) bool { return id == group.ID })
}

func (s Subject) subnetUnselected() bool {
	id := s.Instance.SubnetID
	return id != "" && !slices.ContainsFunc(s.Class.Subnets, func(subnet nodeclass.Subnet) bool { return subnet.ID == id })
}

func (s Subject) reservationUnselected() bool {
	id := s.Instance.Reservation.ID
	return id != "" && !slices.ContainsFunc(s.Class.Reservations, func(r nodeclass.Reservation) bool { return r.ID == id })
}

func (s Subject) placementGroupDiffers() bool {
	var wanted string
	if s.Class.PlacementGroup != nil {
		wanted = s.Class.PlacementGroup.ID
	}
	has, labelled := s.Claim.Labels[keys.LabelPlacementGroupID]
	if !labelled {
		has = s.Instance.PlacementGroupID
	}
	return has != wanted
}
