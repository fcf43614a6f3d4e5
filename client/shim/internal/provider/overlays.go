package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/internal/storedclaim"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Overlays is Karpenter's store of NodeOverlays.
type Overlays interface {
	// ApplyAll returns the types in their order, with a copy for each one that an overlay changes.
	ApplyAll(nodePool string, types []*cloudprovider.InstanceType) ([]*cloudprovider.InstanceType, error)
}

// overlays returns what NodeOverlays change about the types that a claim allows.
func (p *Provider) overlays(ctx context.Context, claim *karpv1.NodeClaim, class nodeclass.Class) ([]*sawmillv1.Overlay, error) {
	pool := claim.Labels[karpv1.NodePoolLabelKey]
	if p.config.Overlays == nil || pool == "" {
		return nil, nil
	}
	plain, err := p.instanceTypes(ctx, class)
	if err != nil {
		return nil, err
	}
	overlaid, err := p.config.Overlays.ApplyAll(pool, plain)
	if err != nil {
		return nil, err
	}
	wanted := requirementsOf(claim)
	var overlays []*sawmillv1.Overlay
	for i, instanceType := range overlaid {
		if instanceType == plain[i] || !allows(wanted, instanceType.Requirements) {
			continue
		}
		if overlay := difference(plain[i], instanceType); len(overlay.GetCapacity())+len(overlay.GetPrices()) > 0 {
			overlays = append(overlays, overlay)
		}
	}
	return overlays, nil
}

func difference(plain, overlaid *cloudprovider.InstanceType) *sawmillv1.Overlay {
	capacity := corev1.ResourceList{}
	for name, quantity := range overlaid.Capacity {
		if !quantity.Equal(plain.Capacity[name]) {
			capacity[name] = quantity
		}
	}
	overlay := &sawmillv1.Overlay{InstanceType: plain.Name, Capacity: storedclaim.Quantities(capacity)}
	for i, offering := range overlaid.Offerings {
		if offering.Price != plain.Offerings[i].Price {
			overlay.Prices = append(overlay.Prices, priceOf(offering))
		}
	}
	return overlay
}

func priceOf(offering *cloudprovider.Offering) *sawmillv1.Offering {
	labels := map[string]string{}
	for key, requirement := range offering.Requirements {
		if key != corev1.LabelTopologyZone && key != karpv1.CapacityTypeLabelKey && requirement.Len() == 1 {
			labels[key] = requirement.Any()
		}
	}
	return &sawmillv1.Offering{Zone: offering.Zone(), CapacityType: offering.CapacityType(), Labels: labels, Price: new(offering.Price)}
}
