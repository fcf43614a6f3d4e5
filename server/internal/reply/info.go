package reply

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

// ProviderInfo converts a provider's description.
func ProviderInfo(info providers.Info) *pb.ProviderInfo {
	valueAliases := map[string]*pb.ValueAliases{}
	for label, aliases := range info.LabelValueAliases {
		valueAliases[label] = &pb.ValueAliases{Aliases: aliases}
	}
	return &pb.ProviderInfo{
		Name:           info.Name,
		NodeClassKinds: each(info.NodeClassKinds, nodeClassKind),
		WellKnownLabels: each(slices.Sorted(maps.Keys(info.WellKnownLabels)), func(key string) *pb.WellKnownLabel {
			return &pb.WellKnownLabel{Key: key, Values: info.WellKnownLabels[key]}
		}),
		LabelAliases:           info.LabelAliases,
		LabelValueAliases:      valueAliases,
		RestrictedLabelDomains: info.RestrictedLabelDomains,
		WellKnownResources:     info.WellKnownResources,
		ReservationIdLabel:     info.ReservationIDLabel,
		ReservationLabels:      info.ReservationLabels,
		RepairPolicies:         each(info.RepairPolicies, repairPolicy),
		ConfigMaps:             info.ConfigMaps,
		DriftInputs:            driftInputs(info.DriftInputs),
	}
}

func driftInputs(inputs *providers.DriftInputs) *pb.DriftInputs {
	if inputs == nil {
		return nil
	}
	return &pb.DriftInputs{
		ClaimLabels: inputs.ClaimLabels, ClaimAnnotations: inputs.ClaimAnnotations, NodeLabels: inputs.NodeLabels, ClassStatus: inputs.ClassStatus,
	}
}

func nodeClassKind(kind providers.NodeClassKind) *pb.NodeClassKind {
	return &pb.NodeClassKind{
		Group:                 kind.Group,
		Version:               kind.Version,
		OtherVersions:         kind.OtherVersions,
		Kind:                  kind.Kind,
		Finalizer:             kind.Finalizer,
		HashAnnotation:        kind.HashAnnotation,
		HashVersionAnnotation: kind.HashVersionAnnotation,
		ReadinessConditions:   kind.ReadinessConditions,
	}
}

func repairPolicy(policy providers.RepairPolicy) *pb.RepairPolicy {
	message := &pb.RepairPolicy{
		ConditionType:   policy.ConditionType,
		ConditionStatus: string(policy.ConditionStatus),
		ReasonRegex:     policy.ReasonRegex,
		Toleration:      durationpb.New(policy.Toleration),
		Priority:        int32(policy.Priority),
		Action:          string(policy.Action),
	}
	if policy.TerminationGracePeriod != nil {
		message.TerminationGracePeriod = durationpb.New(*policy.TerminationGracePeriod)
	}
	return message
}
