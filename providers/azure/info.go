package azure

import (
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/catalog"
	"sawmill.dev/sawmill/providers/azure/internal/drift"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/azure/internal/resolve"
)

func newInfo() providers.Info {
	return providers.Info{
		Name:                   name,
		NodeClassKinds:         []providers.NodeClassKind{nodeclass.Kind()},
		WellKnownLabels:        catalog.WellKnownLabels(),
		LabelAliases:           catalog.LabelAliases(),
		LabelValueAliases:      catalog.LabelValueAliases(),
		RestrictedLabelDomains: catalog.Vocabulary().RestrictedDomains,
		WellKnownResources:     catalog.WellKnownResources(),
		RepairPolicies:         repairPolicies(),
		ConfigMaps:             []string{resolve.MaintenanceWindow},
		DriftInputs:            drift.Inputs(),
	}
}

// repairPolicies covers the kubelet's Ready condition, AKS's verdict on a node, and the notice of a spot eviction.
func repairPolicies() []providers.RepairPolicy {
	const patience = 10 * time.Minute
	replace := func(condition string, status providers.ConditionStatus, reasons string, after time.Duration) providers.RepairPolicy {
		return providers.RepairPolicy{ConditionType: condition, ConditionStatus: status, ReasonRegex: reasons, Toleration: after, Action: providers.ReplaceNode}
	}
	return []providers.RepairPolicy{
		replace("Ready", providers.ConditionFalse, "", patience),
		replace("Ready", providers.ConditionUnknown, ".*", patience),
		replace(keys.DomainAKS+"/NodeHealthy", providers.ConditionFalse, ".*", 0),
		replace("PreemptionScheduled", providers.ConditionTrue, ".*", 0),
	}
}
