package body

import (
	"maps"
	"slices"
	"strconv"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/registration"
)

// Labels that AKS's own DaemonSets and tools read.
const (
	labelRole              = keys.DomainAKS + "/role"
	labelOSRequested       = keys.DomainAKS + "/os-sku-requested"
	labelOSEffective       = keys.DomainAKS + "/os-sku-effective"
	labelLocalDNS          = keys.DomainAKS + "/localdns-state"
	labelArtifactStreaming = keys.DomainAKS + "/artifactstreaming-enabled"
	labelDataplane         = keys.DomainAKS + "/ebpf-dataplane"
	labelOverlay           = keys.DomainAKS + "/azure-cni-overlay"
	labelPodNetwork        = keys.DomainAKS + "/podnetwork-type"
	labelSubnet            = keys.DomainAKS + "/network-subnet"
	labelVNetGUID          = keys.DomainAKS + "/nodenetwork-vnetguid"
	labelStatelessCNI      = keys.DomainAKS + "/network-stateless-cni"
)

// NodeLabels returns the labels that a launch gives its node beyond the shape's and the claim's.
// For a Machine it leaves out those that only AKS decides.
func NodeLabels(launch Launch) map[string]string {
	labels := launch.offeringLabels()
	if launch.Class.Cluster.Mode == nodeclass.ModeVM {
		maps.Copy(labels, launch.agentLabels())
	}
	return labels
}

func (l Launch) offeringLabels() map[string]string {
	priority, mode := keys.PriorityOf(l.CapacityType), keys.ModeUser
	if l.system() {
		mode = keys.ModeSystem
	}
	return map[string]string{
		providers.LabelZone:         l.Zone,
		providers.LabelCapacityType: l.CapacityType,
		keys.LabelPlacementScope:    keys.ScopeOf(l.Zone),
		keys.LabelPriority:          priority,
		keys.LabelScaleSetPriority:  priority,
		keys.LabelUltraSSD:          strconv.FormatBool(l.ultraSSD()),
		keys.LabelMode:              mode,
	}
}

// agentLabels are those that AKS would give a node of its own. NodePools often repeat some, so that
// Karpenter counts the DaemonSets that select them, and then the claim's value wins.
func (l Launch) agentLabels() map[string]string {
	class, cluster := l.Class, l.Class.Cluster
	labels := map[string]string{
		labelRole:        "agent",
		labelOSRequested: string(class.Spec.ImageFamily),
		labelOSEffective: string(class.OS),
		labelLocalDNS:    "disabled",
	}
	if class.LocalDNS {
		labels[labelLocalDNS] = "enabled"
	}
	if class.Spec.ArtifactStreaming.Enabled {
		labels[labelArtifactStreaming] = "true"
	}
	if cluster.NetworkDataplane == nodeclass.DataplaneCilium {
		labels[labelDataplane] = nodeclass.DataplaneCilium
	}
	if cluster.Overlay() {
		labels[labelOverlay] = "true"
		labels[labelPodNetwork] = nodeclass.PluginModeOverlay
		labels[labelSubnet] = class.Subnet.Name
		labels[labelVNetGUID] = cluster.VNetGUID
		labels[labelStatelessCNI] = strconv.FormatBool(l.minor() >= 34)
	}
	maps.DeleteFunc(labels, func(key, _ string) bool {
		_, claimed := l.Claim.Labels[key]
		return claimed
	})
	labels[keys.LabelCluster] = cluster.Label()
	if cluster.KubeletClientID != "" {
		labels[keys.LabelKubeletClientID] = cluster.KubeletClientID
	}
	return labels
}

// kubeletLabels returns the labels that the node registers with.
func (l Launch) kubeletLabels() (map[string]string, error) {
	labels := NodeLabels(l)
	for key, value := range l.Shape.Labels {
		if _, decided := labels[key]; !decided {
			labels[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(l.Claim.Labels)) {
		claimed := l.Claim.Labels[key]
		if actual, decided := labels[key]; decided && actual != claimed {
			return nil, providers.FieldErrorf(providers.InvalidRequest, "nodeClaim.labels",
				"%s is %q, but on this machine it must be %q; remove the label, or make it a requirement", key, claimed, actual)
		}
		labels[key] = claimed
	}
	return registration.Labels(labels)
}

func (l Launch) kubeletTaints() ([]string, error) {
	taints, err := registration.Taints(slices.Concat(l.Claim.Taints, l.Claim.StartupTaints))
	return registration.TaintTexts(taints), err
}
