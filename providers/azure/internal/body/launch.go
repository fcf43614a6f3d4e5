// Package body builds the requests that make a node: an AKS Machine, or a VM with its network
// interface and extensions. It calls no cloud, and equal inputs give equal bodies.
package body

import (
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/azure/internal/sku"
	"sawmill.dev/sawmill/providers/internal/selection"
)

// Launch is a claim with the offering that was picked for it.
type Launch struct {
	Class *nodeclass.Resolved
	Claim providers.NodeClaim
	Size  *sku.Size
	Shape *providers.Shape
	// Zone is a zone label, or keys.NoZone.
	Zone         string
	CapacityType string
	// Name is the resource name of the VM or the Machine.
	Name string
	// Tags is the class's Tags, with Sawmill's own added.
	Tags map[string]string
}

func (l Launch) image() (nodeclass.Image, error) {
	image, found := l.Class.ImageFor(l.Shape.Labels)
	if !found {
		return image, providers.Errorf(providers.NodeClassNotReady, "none of the images of AKSNodeClass %q boots on %s", l.Class.Name, l.Size.Name)
	}
	return image, nil
}

// zones is nil for a machine in no zone.
func (l Launch) zones() []*string {
	if zone := keys.ARMZone(l.Zone); zone != "" {
		return []*string{&zone}
	}
	return nil
}

func (l Launch) spot() bool { return l.CapacityType == providers.Spot }

func (l Launch) ephemeralPlacement() (sku.Placement, bool) {
	return l.Size.EphemeralPlacement(l.Class.Spec.OSDiskSizeGB, l.Class.TrustedLaunch())
}

func (l Launch) installsGPUDriver() bool {
	return l.Size.GPU.Manufacturer == sku.NVIDIA && l.Class.InstallsGPUDriver()
}

func (l Launch) ultraSSD() bool { return l.insists(keys.LabelUltraSSD, "true", "false") }

func (l Launch) system() bool { return l.insists(keys.LabelMode, keys.ModeSystem, keys.ModeUser) }

// insists reports whether the claim takes a label's special value and rules out its usual one.
func (l Launch) insists(label, special, usual string) bool {
	allowed := selection.Allowed(l.Claim.Requirements, label)
	return allowed.Value(special) && (!allowed.Value(usual) || l.Claim.Labels[label] == special)
}

// unlessZero leaves an unset field out of a body.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
