package ec2

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

// Fleet is a CreateFleet request and its outcome. Its slices and maps are read-only.
type Fleet struct {
	// ID is blank if the request was refused as a whole.
	ID, ClientToken, Context string
	// CapacityType is the request's DefaultTargetCapacityType.
	CapacityType, AllocationStrategy string
	TargetCapacity                   int
	Overrides                        []FleetOverride
	// Tags holds the tags of each resource type, such as "instance".
	Tags    map[string]map[string]string
	Created time.Time
	// InstanceIDs is in launch order.
	InstanceIDs []string
	Errors      []FleetError
}

// FleetOverride is an override with the name, or else the ID, of its launch template.
type FleetOverride struct {
	Override
	LaunchTemplate string
}

// FleetError says why an override, or the whole request, launched too little.
type FleetError struct {
	Override
	Code, Message string
}

type fleet struct {
	Fleet
	input  createFleetInput
	output createFleetOutput
}

// Fleets lists the requests in order, less dry runs and repeats of a client token.
func (s *Service) Fleets() []Fleet {
	s.lock()
	defer s.unlock()
	return mapSlice(s.fleets, func(f *fleet) Fleet { return f.Fleet })
}

type templateAndOverride struct {
	LaunchTemplateSpecification templateVersionRef
	Overrides                   Override
}

type fleetInstancesView struct {
	LaunchTemplateAndOverrides                     templateAndOverride
	Lifecycle, InstanceType, Platform              string
	AvailabilityZone, AvailabilityZoneID, SubnetID string
	InstanceIDs                                    []string
}

type fleetErrorView struct {
	LaunchTemplateAndOverrides         templateAndOverride
	Lifecycle, ErrorCode, ErrorMessage string
}

type createFleetOutput struct {
	FleetID          string
	ErrorSet         []fleetErrorView
	FleetInstanceSet []fleetInstancesView
}

func (s *Service) createFleet(in createFleetInput) (createFleetOutput, error) {
	return once(s, in.ClientToken, in, func() (createFleetOutput, error) {
		f, tagsErr := s.newFleet(in)
		candidates, candidatesErr := s.candidates(&in)
		err := cmp.Or(in.check(), tagsErr, candidatesErr)
		if in.DryRun {
			return createFleetOutput{}, cmp.Or(err, dryRunPassed())
		}
		s.fleets = append(s.fleets, f)
		if err != nil {
			refusal := wire.AsError(err)
			f.Errors = []FleetError{{Code: refusal.Code, Message: refusal.Message}}
			return createFleetOutput{}, err
		}
		f.ID = s.newFleetID()
		f.output.FleetID, s.fleetsByID[f.ID] = f.ID, f
		s.fill(f, s.ranked(f, candidates))
		return f.output, nil
	})
}

func (s *Service) newFleetID() string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], s.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], s.random.Uint64())
	return "fleet-" + id.String()
}

func (s *Service) newFleet(in createFleetInput) (*fleet, error) {
	tags, err := parseTagSpecifications(in.TagSpecifications, "fleet", "instance", "volume", "network-interface")
	f := &fleet{input: in, Fleet: Fleet{
		ClientToken: in.ClientToken, Context: in.Context, AllocationStrategy: in.strategy(), Tags: tags, Created: s.now,
		CapacityType:   in.TargetCapacitySpecification.DefaultTargetCapacityType,
		TargetCapacity: in.TargetCapacitySpecification.TotalTargetCapacity,
	}}
	for _, config := range in.LaunchTemplateConfigs {
		ref := config.LaunchTemplateSpecification
		for _, o := range config.Overrides {
			f.Overrides = append(f.Overrides, FleetOverride{o, cmp.Or(ref.LaunchTemplateName, ref.LaunchTemplateID)})
		}
	}
	return f, err
}

// ranked sorts the candidates by the fleet's strategy. All spot pools are equally deep, so
// price decides unless priority does. EC2 gives the order of overrides no meaning, so ties go by name.
func (s *Service) ranked(f *fleet, candidates []*candidate) []*candidate {
	for _, c := range candidates {
		c.price = s.priceOf(c, f.CapacityType)
	}
	rank := func(c *candidate) float64 { return c.price }
	if f.AllocationStrategy == prioritized || f.AllocationStrategy == capacityPrioritized {
		rank = func(c *candidate) float64 { return *cmp.Or(c.Priority, new(math.MaxFloat64)) }
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.InstanceType, b.InstanceType), cmp.Compare(a.AvailabilityZone, b.AvailabilityZone))
	})
	return candidates
}

// priceOf is zero for an unknown type, which is thus tried, and reported, first.
func (s *Service) priceOf(c *candidate, capacityType string) float64 {
	t, known := s.config.Region.Type(c.InstanceType)
	if !known {
		return 0
	}
	zone, _ := s.findZone(cmp.Or(c.AvailabilityZone, c.AvailabilityZoneID)) // The subnet may give it instead.
	if n, ok := s.subnets[c.SubnetID]; ok {
		zone = n.zone
	}
	if capacityType == Spot && zone != nil {
		return s.spotPrice(t, zone).dollars
	}
	return t.OnDemandPrice()
}

// fill tries the candidates in turn until the fleet is full. Each that falls short adds an error.
func (s *Service) fill(f *fleet, candidates []*candidate) {
	fault := s.nextFleetFault()
	for n, c := range candidates {
		wanted := f.TargetCapacity - len(f.InstanceIDs)
		if wanted == 0 {
			break
		}
		if f.AllocationStrategy == diversified {
			pools := len(candidates) - n
			wanted = (wanted + pools - 1) / pools
		}
		allowed := wanted
		if fault.Code != "" {
			allowed = min(wanted, fault.Fill-len(f.InstanceIDs))
		}
		err := s.launchCandidate(f, c, allowed)
		if err == nil && allowed < wanted {
			err = wire.Errorf(fault.Code, "%s", cmp.Or(fault.Message, "Injected fault."))
		}
		if err != nil {
			failure := wire.AsError(err)
			f.Errors = append(f.Errors, FleetError{c.Override, failure.Code, failure.Message})
			f.output.ErrorSet = append(f.output.ErrorSet, fleetErrorView{c.view(), f.input.market(), failure.Code, failure.Message})
		}
	}
	for _, id := range distinct(f.InstanceIDs)[:min(max(fault.Hide, 0), len(f.InstanceIDs))] {
		s.instances[id].hidden = true
	}
}

func (s *Service) launchCandidate(f *fleet, c *candidate, count int) error {
	p, err := s.plan(c.order(f))
	if err != nil {
		return err
	}
	if limit, err := strconv.ParseFloat(c.MaxPrice, 64); err == nil && p.market == Spot && limit < c.price {
		return wire.Errorf("SpotMaxPriceTooLow", "Your Spot request price of %g is lower than the minimum required price of %g.", limit, c.price)
	}
	started, err := s.launch(p, count)
	if len(started) == 0 {
		return err
	}
	ids := mapSlice(started, func(i *instance) string { return i.ID })
	f.InstanceIDs = append(f.InstanceIDs, ids...)
	view := fleetInstancesView{
		LaunchTemplateAndOverrides: c.view(), Lifecycle: p.market, InstanceType: c.InstanceType, InstanceIDs: ids,
		AvailabilityZone: p.subnet.zone.Name, AvailabilityZoneID: p.subnet.zone.ID, SubnetID: p.subnet.ID,
	}
	if p.image.platform() != "" {
		view.Platform = "Windows"
	}
	f.output.FleetInstanceSet = append(f.output.FleetInstanceSet, view)
	return err
}

// view names the template as EC2's answers do: by ID and version number, not by name.
func (c *candidate) view() templateAndOverride {
	return templateAndOverride{templateVersionRef{templateRef{LaunchTemplateID: c.template.ID}, strconv.Itoa(c.template.number)}, c.Override}
}
