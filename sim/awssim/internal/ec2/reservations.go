package ec2

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sawmill.dev/sawmill/sim/awssim/internal/catalog"
	"sawmill.dev/sawmill/sim/awssim/internal/filter"
	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

const (
	preferOpen             = "open"
	preferNone             = "none"
	preferReservationsOnly = "capacity-reservations-only"

	// blockDrain is how long before a capacity block's end EC2 terminates its instances.
	blockDrain = 30 * time.Minute
)

// CapacityReservation describes a capacity reservation to add.
type CapacityReservation struct {
	// ID is made up if blank, and OwnerID is this account.
	ID, OwnerID  string
	InstanceType string
	// Zone is a name or an ID. It is the first zone if blank.
	Zone  string
	Count int
	// Open lets in matching instances that do not name the reservation.
	Open bool
	// Block makes it a capacity block, and Interruptible an interruptible reservation.
	Block, Interruptible bool
	// Start is now if zero. End is never if zero.
	Start, End time.Time
	Tags       map[string]string
}

type reservation struct {
	CapacityReservation
	zone  *catalog.Zone
	state string
	used  int
	// drained is set once the reservation has given up its instances.
	drained bool
}

// AddCapacityReservation makes a reservation and returns its ID.
func (s *Service) AddCapacityReservation(spec CapacityReservation) (string, error) {
	s.lock()
	defer s.unlock()
	_, typeErr := s.findType(spec.InstanceType)
	zone, zoneErr := s.findZone(cmp.Or(spec.Zone, s.zones[0].Name))
	if err := cmp.Or(typeErr, zoneErr); err != nil {
		return "", err
	}
	spec.ID, spec.OwnerID = cmp.Or(spec.ID, s.newID("cr")), cmp.Or(spec.OwnerID, s.config.AccountID)
	spec.Start, spec.Tags = cmp.Or(spec.Start, s.now), merged(spec.Tags)
	s.reservations[spec.ID] = &reservation{CapacityReservation: spec, zone: zone}
	return spec.ID, nil
}

// SetCapacityReservationEnd moves the end of a reservation that has not yet ended.
func (s *Service) SetCapacityReservationEnd(id string, end time.Time) error {
	s.lock()
	defer s.unlock()
	r, err := reservationKind.find(s.reservations, id)
	if err == nil {
		r.End = end
		s.expireReservations()
	}
	return err
}

func (s *Service) expireReservations() {
	for _, r := range s.reservations {
		ends := !r.End.IsZero()
		switch {
		case ends && !s.now.Before(r.End):
			r.state = "expired"
			s.drain(r)
		case s.now.Before(r.Start):
			r.state = "scheduled"
		default:
			r.state = stateActive
			if ends && r.Block && r.End.Sub(s.now) <= blockDrain {
				s.drain(r)
			}
		}
	}
}

// drain ends the instances of a block or an interruptible reservation. Any others run on as on-demand.
func (s *Service) drain(r *reservation) {
	if r.drained {
		return
	}
	r.drained = true
	for _, i := range s.launched {
		switch {
		case i.reservation != r || i.State != stateRunning:
		case r.market() != OnDemand:
			s.shutDown(i)
		default:
			r.used--
			i.reservation, i.CapacityReservationID, i.CapacityType = nil, "", OnDemand
			s.vcpusInUse[OnDemand] += i.plan.instanceType.VCPUInfo.DefaultVCPUs
		}
	}
}

func (r *reservation) market() string {
	switch {
	case r.Block:
		return marketCapacityBlock
	case r.Interruptible:
		return marketInterruptible
	default:
		return OnDemand
	}
}

func (r *reservation) usable() bool { return r.state == stateActive && !r.drained }

func (r *reservation) fits(p *plan) bool {
	return r.InstanceType == p.instanceType.Name && r.zone == p.subnet.zone && r.market() == p.market
}

func (s *Service) planReservation(p *plan) error {
	spec := valueOf(p.data.CapacityReservationSpecification)
	templateMarket := valueOf(p.data.InstanceMarketOptions).MarketType
	needsTarget := p.market != OnDemand && p.market != Spot
	switch {
	case templateMarket != p.market && (templateMarket != "" || needsTarget):
		return wire.Errorf("InvalidParameterCombination", "The market type '%s' does not match the capacity type '%s'.", templateMarket, p.market)
	case spec.CapacityReservationTarget == nil && needsTarget:
		return missingParameter("CapacityReservationTarget")
	case spec.CapacityReservationTarget == nil:
		return nil
	case spec.CapacityReservationPreference == preferOpen || spec.CapacityReservationPreference == preferNone:
		return wire.Errorf("InvalidParameterCombination", "A reservation target cannot have the preference '%s'.", spec.CapacityReservationPreference)
	}
	var err error
	if p.target, err = reservationKind.find(s.reservations, spec.CapacityReservationTarget.CapacityReservationID); err != nil {
		return err
	}
	if !p.target.fits(p) {
		return wire.Errorf("InvalidParameterValue", "The instance's type, zone or market does not match the Capacity Reservation %s.", p.target.ID)
	}
	return nil
}

// reservationFor returns the reservation that the next instance would use, if any.
func (s *Service) reservationFor(p *plan) (*reservation, error) {
	if r := p.target; r != nil {
		if !r.usable() {
			return nil, wire.Errorf("InvalidCapacityReservationState.Unavailable", "The Capacity Reservation %s takes no instances now.", r.ID)
		}
		if r.used >= r.Count {
			return nil, reservationFull()
		}
		return r, nil
	}
	preference := valueOf(p.data.CapacityReservationSpecification).CapacityReservationPreference
	if preference == preferNone {
		return nil, nil // Most instances use no reservation.
	}
	for _, id := range slices.Sorted(maps.Keys(s.reservations)) {
		if r := s.reservations[id]; r.Open && r.usable() && r.fits(p) && r.used < r.Count {
			return r, nil
		}
	}
	if preference == preferReservationsOnly {
		return nil, reservationFull()
	}
	return nil, nil
}

func reservationFull() error {
	return wire.Errorf("ReservationCapacityExceeded", "The requested reservation does not have sufficient compatible and available capacity for this request.")
}

func (r *reservation) matchCriteria() string {
	if r.Open {
		return preferOpen
	}
	return "targeted"
}

var reservationKind = kind[*reservation]{
	noun: "capacity reservation ID", prefix: "cr-",
	notFound: "InvalidCapacityReservationId.NotFound", malformed: "InvalidCapacityReservationId.Malformed",
	minPage: 1, maxPage: 1000, defaultPage: 1000,
	order: func(r *reservation) string { return r.ID },
	Schema: filter.Schema[*reservation]{
		Tags: func(r *reservation) map[string]string { return r.Tags },
		Fields: map[string]func(*reservation) string{
			"state":                   func(r *reservation) string { return r.state },
			"owner-id":                func(r *reservation) string { return r.OwnerID },
			"instance-type":           func(r *reservation) string { return r.InstanceType },
			"availability-zone":       func(r *reservation) string { return r.zone.Name },
			"instance-match-criteria": (*reservation).matchCriteria,
		},
	},
}

type reservationView struct {
	CapacityReservationID, CapacityReservationARN, OwnerID, State, ReservationType string
	InstanceType, InstancePlatform, InstanceMatchCriteria, Tenancy                 string
	AvailabilityZone, AvailabilityZoneID, EndDateType                              string

	TotalInstanceCount, AvailableInstanceCount int
	Interruptible                              bool
	StartDate, EndDate                         time.Time
	TagSet                                     []Tag
}

type describeReservationsInput struct {
	listInput
	IDs []string `query:"CapacityReservationId"`
}

type describeReservationsOutput struct {
	CapacityReservationSet []reservationView
	NextToken              string
}

func (s *Service) describeReservations(in describeReservationsInput) (describeReservationsOutput, error) {
	page, next, err := reservationKind.list(s.reservations, in.IDs, in.listInput)
	return describeReservationsOutput{mapSlice(page, s.reservationView), next}, err
}

func (s *Service) reservationView(r *reservation) reservationView {
	view := reservationView{
		CapacityReservationID: r.ID, CapacityReservationARN: s.arn("capacity-reservation", r.ID), OwnerID: r.OwnerID, State: r.state,
		ReservationType: "default", InstanceType: r.InstanceType, InstancePlatform: "Linux/UNIX", InstanceMatchCriteria: r.matchCriteria(),
		Tenancy: "default", AvailabilityZone: r.zone.Name, AvailabilityZoneID: r.zone.ID, EndDateType: "limited",
		TotalInstanceCount: r.Count, Interruptible: r.Interruptible, StartDate: r.Start, EndDate: r.End, TagSet: tagList(r.Tags),
	}
	if r.Block {
		view.ReservationType = marketCapacityBlock
	}
	if r.End.IsZero() {
		view.EndDateType = "unlimited"
	}
	if r.state == stateActive {
		view.AvailableInstanceCount = r.Count - r.used
	}
	return view
}
