package launchtemplate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/registration"
)

const (
	// annotationDRADrivers lists the drivers whose devices a claim's pods were promised.
	annotationDRADrivers = "karpenter.sh/requested-dra-drivers"
	efaDriver            = "dra.net"
)

// launch is what all of a request's templates have in common. With a variant it decides a
// template's content. Its fields are exported for the key of the name cache.
type launch struct {
	Class        *nodeclass.Resolved
	Labels       map[string]string
	Taints       []providers.Taint
	Managed      bool
	CapacityType string
	Tenancy      string
	Partition    int32
	Region       string
}

// variant is what differs between a request's templates.
type variant struct {
	imageID, imageName string
	maxPods            int32
	efaCount           int
	reservation        reservation
}

type reservation struct {
	id                   string
	block, interruptible bool
}

// plan is a template that a request needs.
type plan struct {
	Template
	variant variant
}

func newLaunch(request Request, region string) (*launch, error) {
	l := &launch{
		Class:        request.Class,
		Labels:       make(map[string]string, len(request.Claim.Labels)+1),
		Taints:       slices.Concat(request.Claim.Taints, request.Claim.StartupTaints),
		Managed:      request.Claim.Managed,
		CapacityType: request.CapacityType,
		Tenancy:      cmp.Or(request.Tenancy, keys.TenancyDefault),
		Region:       region,
	}
	for key, value := range request.Claim.Labels {
		if registration.KubeletMaySet(key) {
			l.Labels[key] = value
		}
	}
	l.Labels[providers.LabelCapacityType] = request.CapacityType
	if request.Partition != "" {
		partition, err := strconv.ParseInt(request.Partition, 10, 32)
		if group := request.Class.PlacementGroup; err != nil || group == nil || partition < 1 || int(partition) > group.Partitions {
			return nil, providers.FieldErrorf(providers.InvalidRequest, "nodeClaim.requirements",
				"the NodeClass selects no placement group with a partition %q; correct or remove the requirement on %s",
				request.Partition, keys.LabelPlacementGroupPartition)
		}
		l.Partition = int32(partition)
	}
	return l, nil
}

// plan groups the request's instance types into templates, in the order of their names.
func (l *launch) plan(request Request, names *nameCache) ([]plan, error) {
	groups := l.group(request.InstanceTypes, wantsEFA(request))
	if len(groups) == 0 {
		return nil, providers.Errorf(providers.NoMatchingInstanceType,
			"none of the %d instance types has an image and %s capacity in NodeClass %q; check its selector terms",
			len(request.InstanceTypes), l.CapacityType, l.Class.Name)
	}
	digest, err := l.digest()
	if err != nil {
		return nil, err
	}
	// Variants can have equal content: the Custom family's user data holds no pod limit.
	byName := make(map[string]plan, len(groups))
	for v, instanceTypes := range groups {
		name, err := names.of(l, digest, v)
		if err != nil {
			return nil, err
		}
		p := plan{variant: v, Template: Template{EFACount: v.efaCount}}
		p.LaunchTemplate = providers.LaunchTemplate{
			Name:                  name,
			InstanceTypes:         append(instanceTypes, byName[name].InstanceTypes...),
			ImageID:               v.imageID,
			CapacityReservationID: v.reservation.id,
		}
		slices.Sort(p.InstanceTypes)
		p.InstanceTypes = slices.Compact(p.InstanceTypes)
		byName[name] = p
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b plan) int { return cmp.Compare(a.Name, b.Name) }), nil
}

func (l *launch) group(instanceTypes []providers.InstanceType, efa bool) map[variant][]string {
	groups := map[variant][]string{}
	for _, instanceType := range instanceTypes {
		image, ok := l.Class.AMIFor(instanceType.Labels)
		if !ok {
			continue
		}
		v := variant{imageID: image.ID, imageName: image.Name, maxPods: int32(count(instanceType, "pods"))}
		if efa {
			v.efaCount = count(instanceType, keys.ResourceEFA)
		}
		if l.CapacityType != providers.Reserved {
			groups[v] = append(groups[v], instanceType.Name)
			continue
		}
		for _, offering := range instanceType.Offerings {
			if v.reservation, ok = l.reservationOf(offering); ok {
				groups[v] = append(groups[v], instanceType.Name)
			}
		}
	}
	return groups
}

func (l *launch) reservationOf(offering providers.Offering) (reservation, bool) {
	for _, r := range l.Class.Reservations {
		if r.ID == offering.Labels[keys.LabelReservationID] {
			return reservation{id: r.ID, block: r.Type == nodeclass.CapacityBlock, interruptible: r.Interruptible}, true
		}
	}
	return reservation{}, false
}

func count(instanceType providers.InstanceType, resource string) int {
	quantity := instanceType.Capacity[resource]
	return int(quantity.Value())
}

// wantsEFA reports whether instances get the EFA devices that their type's capacity lists.
func wantsEFA(request Request) bool {
	if _, requested := request.Claim.Requests[keys.ResourceEFA]; requested || len(request.Class.Spec.NetworkInterfaces) > 0 {
		return true
	}
	for driver := range strings.SplitSeq(request.Claim.Annotations[annotationDRADrivers], ",") {
		if strings.TrimSpace(driver) == efaDriver {
			return true
		}
	}
	return false
}
