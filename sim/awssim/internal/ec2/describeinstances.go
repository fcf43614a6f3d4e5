package ec2

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sawmill.dev/sawmill/sim/awssim/internal/filter"
	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

var instanceKind = kind[*instance]{
	minPage: 5, maxPage: 1000, defaultPage: 1000,
	order: func(i *instance) string { return i.order },
	Schema: filter.Schema[*instance]{
		Tags: func(i *instance) map[string]string { return i.Tags },
		Fields: map[string]func(*instance) string{
			"instance-id":              func(i *instance) string { return i.ID },
			"instance-state-name":      func(i *instance) string { return i.State },
			"instance-type":            func(i *instance) string { return i.Type },
			"image-id":                 func(i *instance) string { return i.ImageID },
			"availability-zone":        func(i *instance) string { return i.Zone },
			"availability-zone-id":     func(i *instance) string { return i.ZoneID },
			"subnet-id":                func(i *instance) string { return i.SubnetID },
			"vpc-id":                   func(i *instance) string { return i.plan.subnet.VPCID },
			"private-dns-name":         func(i *instance) string { return i.Hostname },
			"private-ip-address":       func(i *instance) string { return i.PrivateIP },
			"capacity-reservation-id":  func(i *instance) string { return i.CapacityReservationID },
			"reservation-id":           func(i *instance) string { return i.batchID },
			"iam-instance-profile.arn": func(i *instance) string { return i.plan.profileARN },
			"launch-time":              func(i *instance) string { return i.LaunchTime.UTC().Format(wire.TimeFormat) },
			"instance-lifecycle":       (*instance).lifecycle,
		},
	},
}

type instanceView struct {
	InstanceID, InstanceType, ImageID, Architecture, Platform       string
	InstanceLifecycle, SpotInstanceRequestID, CapacityReservationID string
	SubnetID, VPCID, PrivateIPAddress                               string
	PrivateDNSName                                                  string `empty:"keep"`
	RootDeviceName, RootDeviceType, VirtualizationType              string
	AmiLaunchIndex                                                  int
	LaunchTime                                                      time.Time
	InstanceState                                                   stateView
	Placement                                                       Placement
	CapacityReservationSpecification                                ReservationSpecification
	IAMInstanceProfile                                              *struct{ ARN string }
	MetadataOptions                                                 *MetadataOptions
	GroupSet                                                        []groupView
	NetworkInterfaceSet                                             []interfaceView
	TagSet                                                          []Tag
}

type interfaceView struct {
	NetworkInterfaceID, InterfaceType, SubnetID, VPCID, Status string
	Attachment                                                 attachmentView
	GroupSet                                                   []groupView
}

type attachmentView struct{ NetworkCardIndex, DeviceIndex int }

type batchView struct {
	ReservationID, OwnerID string
	InstancesSet           []instanceView
}

type describeInstancesInput struct {
	listInput
	IDs []string `query:"InstanceId"`
}

type describeInstancesOutput struct {
	ReservationSet []batchView
	NextToken      string
}

func (s *Service) describeInstances(in describeInstancesInput) (describeInstancesOutput, error) {
	instances, err := s.pickInstances(in)
	if err != nil {
		return describeInstancesOutput{}, err
	}
	page, next, err := instanceKind.pageOfSorted(instances, s.visible, in.listInput)
	out := describeInstancesOutput{NextToken: next}
	positions := map[string]int{}
	for _, i := range page {
		at, seen := positions[i.batchID]
		if !seen {
			at, positions[i.batchID] = len(out.ReservationSet), len(out.ReservationSet)
			out.ReservationSet = append(out.ReservationSet, batchView{ReservationID: i.batchID, OwnerID: s.config.AccountID})
		}
		out.ReservationSet[at].InstancesSet = append(out.ReservationSet[at].InstancesSet, i.view())
	}
	return out, err
}

// pickInstances returns instances in the order of lists. Some may not show.
func (s *Service) pickInstances(in describeInstancesInput) ([]*instance, error) {
	switch {
	case len(in.IDs) == 0:
		return s.worthFiltering(in.Filters), nil
	case in.MaxResults != nil:
		return nil, wire.Errorf("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
	default:
		named, err := s.visibleInstances(in.IDs)
		slices.SortFunc(named, instanceKind.compare)
		return named, err
	}
}

// worthFiltering returns the instances that filters may pass. A lookup by ID must not scan a large account, which would hold up every other call.
func (s *Service) worthFiltering(filters []filter.Filter) (named []*instance) {
	if ids, ok := filter.Literals(filters, "instance-id"); ok {
		for _, id := range distinct(ids) {
			if i, exists := s.instances[id]; exists {
				named = append(named, i)
			}
		}
		slices.SortFunc(named, instanceKind.compare)
		return named
	}
	if len(s.ordered) < len(s.launched) {
		s.ordered = append(s.ordered, s.launched[len(s.ordered):]...)
		slices.SortFunc(s.ordered, instanceKind.compare)
	}
	return s.ordered
}

func (i *instance) lifecycle() string {
	if i.plan.market == OnDemand {
		return ""
	}
	return i.plan.market
}

func (i *instance) view() instanceView {
	p := i.plan
	view := instanceView{
		InstanceID: i.ID, InstanceType: i.Type, ImageID: i.ImageID, Architecture: p.image.Architecture, Platform: p.image.platform(),
		InstanceLifecycle: i.lifecycle(), CapacityReservationID: i.CapacityReservationID,
		RootDeviceName: imageDisks(&p.image)[0].DeviceName, RootDeviceType: "ebs", VirtualizationType: "hvm",
		AmiLaunchIndex: i.launchIndex, LaunchTime: i.LaunchTime.Truncate(time.Second), InstanceState: i.stateView(),
		Placement: i.placement(), MetadataOptions: p.data.MetadataOptions, TagSet: tagList(i.Tags),
		CapacityReservationSpecification: *cmp.Or(p.data.CapacityReservationSpecification, &ReservationSpecification{CapacityReservationPreference: preferOpen}),
	}
	if p.market == Spot {
		view.SpotInstanceRequestID = "sir-" + i.order[:8]
	}
	// A terminated instance has lost its network and its profile.
	if i.State == stateTerminated {
		return view
	}
	view.SubnetID, view.VPCID, view.PrivateIPAddress, view.PrivateDNSName = i.SubnetID, p.subnet.VPCID, i.PrivateIP, i.Hostname
	view.GroupSet, view.NetworkInterfaceSet = p.securityGroups, i.interfaceViews()
	if p.profileARN != "" {
		view.IAMInstanceProfile = &struct{ ARN string }{p.profileARN}
	}
	return view
}

func (i *instance) placement() Placement {
	placement := Placement{
		AvailabilityZone: i.Zone, AvailabilityZoneID: i.ZoneID, Tenancy: cmp.Or(valueOf(i.plan.data.Placement).Tenancy, "default"),
	}
	if group := i.plan.placementGroup; group != nil {
		placement.GroupID, placement.GroupName = group.ID, group.Name
	}
	if i.Partition > 0 {
		placement.PartitionNumber = new(i.Partition)
	}
	return placement
}

func (i *instance) interfaceViews() []interfaceView {
	var views []interfaceView
	for n, nic := range i.plan.interfaces() {
		views = append(views, interfaceView{
			NetworkInterfaceID: fmt.Sprintf("eni-%02x%s", n, strings.TrimPrefix(i.ID, "i-")[2:]),
			InterfaceType:      cmp.Or(nic.InterfaceType, "interface"), SubnetID: i.SubnetID, VPCID: i.plan.subnet.VPCID, Status: "in-use",
			Attachment: attachmentView{valueOf(nic.NetworkCardIndex), valueOf(nic.DeviceIndex)},
			GroupSet:   mapSlice(nic.Groups, func(id string) groupView { return groupView{GroupID: id} }),
		})
	}
	return views
}
