package catalog

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"sawmill.dev/sawmill/client/shim/internal/convert"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// shape is an instance type without its offerings.
type shape struct {
	digest       digest
	name         string
	labels       *labelSet
	capacity     *corev1.ResourceList
	overhead     *cloudprovider.InstanceTypeOverhead
	volumeLimits *map[string]int
}

// offeringList is the offerings of one instance type.
type offeringList struct {
	digest    digest
	offerings cloudprovider.Offerings
	// labels has each offering's identity, and keeps it in its pool.
	labels []*labelSet
}

// labelSet lets a pool point at a map.
type labelSet struct{ requirements scheduling.Requirements }

// builder makes Karpenter's values from messages, and shares all that are equal. Karpenter edits
// none of them. It is for one goroutine.
type builder struct {
	provider *sawmillv1.ProviderInfo

	requirements   pool[[2]string, scheduling.Requirement]
	typeLabels     pool[digest, labelSet]
	offeringLabels pool[digest, labelSet]
	capacities     pool[digest, corev1.ResourceList]
	volumeLimits   pool[digest, map[string]int]
	overheads      pool[digest, cloudprovider.InstanceTypeOverhead]
	shapes         pool[digest, shape]
	offeringLists  pool[digest, offeringList]
	types          pool[[2]digest, cloudprovider.InstanceType]
}

func (b *builder) sweep() {
	b.requirements.sweep()
	b.typeLabels.sweep()
	b.offeringLabels.sweep()
	b.capacities.sweep()
	b.volumeLimits.sweep()
	b.overheads.sweep()
	b.shapes.sweep()
	b.offeringLists.sweep()
	b.types.sweep()
}

// instanceType returns a new value whenever either part is new, as a type caches what it derives.
func (b *builder) instanceType(s *shape, list *offeringList) *cloudprovider.InstanceType {
	if list == nil {
		list = &offeringList{}
	}
	key := [2]digest{s.digest, list.digest}
	if known := b.types.find(key); known != nil {
		return known
	}
	return b.types.keep(key, &cloudprovider.InstanceType{
		Name:                   s.name,
		Requirements:           s.labels.requirements,
		Offerings:              list.offerings,
		Capacity:               *s.capacity,
		Overhead:               s.overhead,
		VolumeAttachmentLimits: *s.volumeLimits,
	})
}

func (b *builder) shape(message *sawmillv1.InstanceType) (*shape, error) {
	key, err := digestOf(message)
	if known := b.shapes.find(key); known != nil || err != nil {
		return known, err
	}
	s := &shape{digest: key, name: message.GetName()}
	if s.labels, err = b.labelsOfType(message); err != nil {
		return nil, err
	}
	if s.capacity, err = b.capacity(message.GetCapacity()); err != nil {
		return nil, fmt.Errorf("capacity: %w", err)
	}
	if s.overhead, err = b.overhead(message.GetOverhead()); err != nil {
		return nil, fmt.Errorf("overhead: %w", err)
	}
	if s.volumeLimits, err = b.limitsOfVolumes(message.GetVolumeAttachmentLimits()); err != nil {
		return nil, err
	}
	return b.shapes.keep(key, s), nil
}

func (b *builder) capacity(quantities map[string]string) (*corev1.ResourceList, error) {
	key, err := digestOf(&sawmillv1.InstanceType{Capacity: quantities})
	if known := b.capacities.find(key); known != nil || err != nil {
		return known, err
	}
	resources, err := convert.Resources(quantities)
	if err != nil {
		return nil, err
	}
	return b.capacities.keep(key, &resources), nil
}

func (b *builder) limitsOfVolumes(byDriver map[string]int32) (*map[string]int, error) {
	key, err := digestOf(&sawmillv1.InstanceType{VolumeAttachmentLimits: byDriver})
	if known := b.volumeLimits.find(key); known != nil || err != nil {
		return known, err
	}
	limits := make(map[string]int, len(byDriver))
	for driver, limit := range byDriver {
		limits[driver] = int(limit)
	}
	return b.volumeLimits.keep(key, &limits), nil
}

func (b *builder) labelsOfType(message *sawmillv1.InstanceType) (*labelSet, error) {
	key, err := digestOf(&sawmillv1.InstanceType{Labels: message.GetLabels(), Choices: message.GetChoices()})
	if known := b.typeLabels.find(key); known != nil || err != nil {
		return known, err
	}
	requirements := make(scheduling.Requirements, len(b.provider.GetWellKnownLabels()))
	// Karpenter takes a missing key to match every value.
	for _, label := range b.provider.GetWellKnownLabels() {
		b.require(requirements, label.GetKey())
	}
	for label, value := range message.GetLabels() {
		b.require(requirements, label, value)
	}
	for _, choice := range message.GetChoices() {
		b.require(requirements, choice.GetKey(), choice.GetValues()...)
	}
	return b.typeLabels.keep(key, &labelSet{requirements}), nil
}

// require sets a label's possible values. With none, the label does not exist.
func (b *builder) require(requirements scheduling.Requirements, label string, values ...string) {
	operator, key := corev1.NodeSelectorOpDoesNotExist, [2]string{label}
	if len(values) > 0 {
		operator, key[1] = corev1.NodeSelectorOpIn, strings.Join(values, "\x00")+"\x00"
	}
	requirement := b.requirements.find(key)
	if requirement == nil {
		requirement = b.requirements.keep(key, scheduling.NewRequirement(label, operator, values...))
	}
	requirements[requirement.Key] = requirement
}

func (b *builder) overhead(message *sawmillv1.Overhead) (*cloudprovider.InstanceTypeOverhead, error) {
	key, err := digestOf(message)
	if known := b.overheads.find(key); known != nil || err != nil {
		return known, err
	}
	kube, kubeErr := convert.Resources(message.GetKubeReserved())
	system, systemErr := convert.Resources(message.GetSystemReserved())
	eviction, evictionErr := convert.Resources(message.GetEvictionThreshold())
	if err := errors.Join(kubeErr, systemErr, evictionErr); err != nil {
		return nil, err
	}
	return b.overheads.keep(key, &cloudprovider.InstanceTypeOverhead{
		KubeReserved: kube, SystemReserved: system, EvictionThreshold: eviction,
	}), nil
}

func (b *builder) offeringList(message *sawmillv1.TypeOfferings) (*offeringList, error) {
	key, err := digestOf(message)
	if known := b.offeringLists.find(key); known != nil || err != nil {
		return known, err
	}
	count := len(message.GetOfferings())
	list := &offeringList{digest: key, offerings: make(cloudprovider.Offerings, count), labels: make([]*labelSet, count)}
	for i, offering := range message.GetOfferings() {
		if list.labels[i], err = b.labelsOfOffering(offering); err != nil {
			return nil, err
		}
		if list.offerings[i], err = b.offering(offering, list.labels[i]); err != nil {
			return nil, fmt.Errorf("offering %s in %s: %w", offering.GetCapacityType(), offering.GetZone(), err)
		}
	}
	return b.offeringLists.keep(key, list), nil
}

func (b *builder) offering(message *sawmillv1.Offering, labels *labelSet) (*cloudprovider.Offering, error) {
	offering := &cloudprovider.Offering{
		Requirements: labels.requirements,
		// Karpenter has no unknown price. Unavailable at zero, nothing is launched from the offering,
		// and none of its running nodes is replaced for being dear.
		Price:               message.GetPrice(),
		Available:           message.GetAvailable() && message.Price != nil,
		ReservationCapacity: int(message.GetReservationCapacity()),
	}
	var err error
	if offering.CapacityOverride, err = convert.Resources(message.GetCapacityOverride()); err != nil {
		return nil, err
	}
	if override := message.GetOverheadOverride(); override != nil {
		offering.OverheadOverride, err = b.overhead(override)
	}
	return offering, err
}

func (b *builder) labelsOfOffering(message *sawmillv1.Offering) (*labelSet, error) {
	key, err := digestOf(&sawmillv1.Offering{Zone: message.GetZone(), CapacityType: message.GetCapacityType(), Labels: message.GetLabels()})
	if known := b.offeringLabels.find(key); known != nil || err != nil {
		return known, err
	}
	requirements := scheduling.Requirements{}
	for _, label := range b.provider.GetReservationLabels() {
		b.require(requirements, label)
	}
	for label, value := range message.GetLabels() {
		b.require(requirements, label, value)
	}
	b.require(requirements, corev1.LabelTopologyZone, message.GetZone())
	b.require(requirements, karpv1.CapacityTypeLabelKey, message.GetCapacityType())
	return b.offeringLabels.keep(key, &labelSet{requirements}), nil
}
