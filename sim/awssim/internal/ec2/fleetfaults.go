package ec2

import "sawmill.dev/sawmill/sim/internal/faults"

// FleetFault makes fleets fall short inside an HTTP 200.
type FleetFault struct {
	// Code is reported for each override once Fill instances have launched. If it is blank,
	// the fleet fills as usual.
	Code, Message string
	Fill          int
	// Hide keeps that many of the fleet's instances, those with the smallest IDs, from
	// showing until ShowInstance is called.
	Hide int
	// Skip lets that many fleets pass first. Times is how many are hit: all, if it is zero.
	Skip, Times int
}

// InjectFleetFault adds a fault, and returns a function that removes it.
func (s *Service) InjectFleetFault(fault FleetFault) (cancel func()) {
	return faults.Register(&s.mu, &s.fleetFaults, &fault)
}

// nextFleetFault returns the fault that hits this fleet, or one that does nothing.
func (s *Service) nextFleetFault() FleetFault {
	return valueOf(faults.Next(&s.fleetFaults, func(f *FleetFault) (bool, *int, *int) { return true, &f.Skip, &f.Times }))
}
