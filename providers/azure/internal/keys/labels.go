// Package keys names the labels, annotations and tags of Azure nodes. They are stored, so none may change.
package keys

import (
	"strings"

	"sawmill.dev/sawmill/providers"
)

// Group is the API group of AKSNodeClass, and DomainAKS holds the labels that AKS itself sets.
const (
	Group     = "karpenter.azure.com"
	DomainAKS = "kubernetes.azure.com"
)

// Labels that a size decides.
const (
	LabelName                  = Group + "/sku-name"
	LabelFamily                = Group + "/sku-family"
	LabelSeries                = Group + "/sku-series"
	LabelVersion               = Group + "/sku-version"
	LabelCPU                   = Group + "/sku-cpu"
	LabelMemory                = Group + "/sku-memory"
	LabelAcceleratedNetworking = Group + "/sku-networking-accelerated"
	LabelPremiumStorage        = Group + "/sku-storage-premium-capable"
	LabelEphemeralOSMaxSize    = Group + "/sku-storage-ephemeralos-maxsize"
	LabelGPUName               = Group + "/sku-gpu-name"
	LabelGPUManufacturer       = Group + "/sku-gpu-manufacturer"
	LabelGPUCount              = Group + "/sku-gpu-count"
	// LabelHyperVGeneration is the newest generation that a size takes, which is the one that it boots.
	LabelHyperVGeneration = Group + "/sku-hyperv-generation"
	LabelAKSCPU           = DomainAKS + "/sku-cpu"
	LabelAKSMemory        = DomainAKS + "/sku-memory"
)

// Labels that an offering or a launch decides.
const (
	LabelPlacementScope   = Group + "/placement-scope"
	LabelPriority         = DomainAKS + "/priority"
	LabelScaleSetPriority = DomainAKS + "/scalesetpriority"
	// LabelUltraSSD is "false" on an offering without Ultra disks, and absent from one that leaves the
	// choice to the launch. A launch turns them on only for a claim that rules "false" out.
	LabelUltraSSD = Group + "/sku-storage-ultra-ssd"
	// LabelMode is ModeUser unless the claim rules that out.
	LabelMode = DomainAKS + "/mode"
)

// Labels that a cluster or a NodeClass decides.
const (
	LabelNodeClass       = Group + "/aksnodeclass"
	LabelCluster         = DomainAKS + "/cluster"
	LabelOSSKU           = DomainAKS + "/os-sku"
	LabelFIPS            = DomainAKS + "/fips_enabled"
	LabelKubeletClientID = DomainAKS + "/kubelet-identity-client-id"
)

// LabelDiskZone is the Azure Disk driver's name for the zone label. It is empty for a disk without a zone.
const LabelDiskZone = "topology.disk.csi.azure.com/zone"

// The values of the labels above.
const (
	ScopeZonal      = "zonal"
	ScopeRegional   = "regional"
	PriorityRegular = "regular"
	PrioritySpot    = "spot"
	ModeUser        = "user"
	ModeSystem      = "system"
	OSSKUUbuntu     = "Ubuntu"
	OSSKUAzureLinux = "AzureLinux"
)

// Extended resources.
const (
	ResourceNVIDIAGPU = "nvidia.com/gpu"
	ResourceAMDGPU    = "amd.com/gpu"
)

// Annotations on NodeClasses and claims.
const (
	AnnotationHash              = Group + "/aksnodeclass-hash"
	AnnotationHashVersion       = Group + "/aksnodeclass-hash-version"
	AnnotationInPlaceUpdateHash = Group + "/in-place-update-hash"
	// AnnotationMachineID marks the claim of an AKS Machine.
	AnnotationMachineID = Group + "/aks-machine-resource-id"
)

// NoZone is the zone label of a machine that is in no availability zone.
const NoZone = "0"

// ZoneLabel spells ARM's zone, such as "2", as a label, such as "eastus-2". An empty one is NoZone.
func ZoneLabel(region, armZone string) string {
	if armZone == "" {
		return NoZone
	}
	return strings.ToLower(region) + "-" + armZone
}

// ARMZone undoes ZoneLabel.
func ARMZone(label string) string {
	if label == NoZone {
		return ""
	}
	return label[strings.LastIndex(label, "-")+1:]
}

// ScopeOf returns the value of LabelPlacementScope for a zone label.
func ScopeOf(zone string) string {
	if zone == NoZone {
		return ScopeRegional
	}
	return ScopeZonal
}

// PriorityOf returns the value of LabelPriority and LabelScaleSetPriority for a capacity type.
func PriorityOf(capacityType string) string {
	if capacityType == providers.Spot {
		return PrioritySpot
	}
	return PriorityRegular
}
