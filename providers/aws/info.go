package aws

import (
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/drift"
	"sawmill.dev/sawmill/providers/aws/internal/instancetype"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/selection"
)

func reservationLabels() []string {
	return []string{keys.LabelReservationID, keys.LabelReservationType, keys.LabelReservationInterruptible}
}

func newInfo(settings clusterSettings) providers.Info {
	return providers.Info{
		Name:                   name,
		NodeClassKinds:         []providers.NodeClassKind{nodeclass.Kind()},
		WellKnownLabels:        instancetype.WellKnownLabels(),
		LabelAliases:           instancetype.LabelAliases(),
		RestrictedLabelDomains: []string{keys.Group},
		WellKnownResources:     instancetype.WellKnownResources(),
		ReservationIDLabel:     keys.LabelReservationID,
		ReservationLabels:      reservationLabels(),
		RepairPolicies:         repairPolicies(settings.RebootForRepair),
		DriftInputs:            drift.Inputs(),
	}
}

func newVocabulary(info providers.Info) selection.Vocabulary {
	return selection.Vocabulary{
		WellKnown:         info.WellKnownLabels,
		OfferingLabels:    append(reservationLabels(), keys.LabelZoneID, keys.LabelPlacementGroupPartition),
		RestrictedDomains: info.RestrictedLabelDomains,
	}
}

// repairPolicies covers the kubelet's Ready condition and those of the EKS node monitoring agent.
func repairPolicies(rebootForRepair bool) []providers.RepairPolicy {
	const accelerators = "AcceleratedHardwareReady"
	patient := func(condition string, status providers.ConditionStatus, reasons string) providers.RepairPolicy {
		return providers.RepairPolicy{
			ConditionType: condition, ConditionStatus: status, ReasonRegex: reasons,
			Toleration: 30 * time.Minute, TerminationGracePeriod: new(10 * time.Minute), Action: providers.ReplaceNode,
		}
	}
	gpuFault := func(xids string, action providers.RepairAction) providers.RepairPolicy {
		return providers.RepairPolicy{
			ConditionType: accelerators, ConditionStatus: providers.ConditionFalse, ReasonRegex: ".*XID(" + xids + ").*",
			Toleration: 10 * time.Minute, TerminationGracePeriod: new(5 * time.Minute), Action: action,
		}
	}
	resetGPU := providers.ReplaceNode
	if rebootForRepair {
		resetGPU = providers.RebootNode
	}
	policies := []providers.RepairPolicy{
		patient("Ready", providers.ConditionFalse, ".*"),
		patient("Ready", providers.ConditionUnknown, ".*"),
		gpuFault("46|48|54|62|63|95|109|110|136|140|143|155|156|158", resetGPU),
		gpuFault("64|74|79|119|120", providers.ReplaceNode),
		patient(accelerators, providers.ConditionFalse, ""),
	}
	for _, condition := range []string{"StorageReady", "NetworkingReady", "KernelReady", "ContainerRuntimeReady"} {
		policies = append(policies, patient(condition, providers.ConditionFalse, ".*"))
	}
	return policies
}
