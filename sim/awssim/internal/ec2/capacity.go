package ec2

import (
	"cmp"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

// The capacity types, as Karpenter spells them.
const (
	OnDemand = "on-demand"
	Spot     = "spot"
	Reserved = "reserved"
)

// Pool selects EC2 capacity. A blank field means any.
type Pool struct {
	InstanceType string `json:"instanceType"`
	// Zone is a name or an ID.
	Zone string `json:"zone"`
	// CapacityType is "on-demand" or "spot".
	CapacityType string `json:"capacityType"`
}

func (p Pool) covers(other Pool) bool {
	return Pool{cmp.Or(p.InstanceType, other.InstanceType), cmp.Or(p.Zone, other.Zone), cmp.Or(p.CapacityType, other.CapacityType)} == other
}

// SetCapacity lets a pool launch only so many more instances. A negative number lifts the limit.
func (s *Service) SetCapacity(pool Pool, remaining int) error {
	s.lock()
	defer s.unlock()
	pool, err := s.normalPool(pool)
	if err == nil {
		setLimit(s.capacity, pool, remaining)
	}
	return err
}

// SetVCPUQuota caps the vCPUs in use of one capacity type. A negative number lifts the cap.
func (s *Service) SetVCPUQuota(capacityType string, vcpus int) error {
	s.lock()
	defer s.unlock()
	err := checkEnum("capacityType", cmp.Or(capacityType, "blank"), OnDemand, Spot)
	if err == nil {
		setLimit(s.vcpuQuota, capacityType, vcpus)
	}
	return err
}

func setLimit[K comparable](limits map[K]int, key K, limit int) {
	if limit < 0 {
		delete(limits, key)
	} else {
		limits[key] = limit
	}
}

// normalPool checks a pool and names its zone by name.
func (s *Service) normalPool(pool Pool) (Pool, error) {
	if pool.InstanceType != "" {
		if _, err := s.findType(pool.InstanceType); err != nil {
			return pool, err
		}
	}
	if pool.Zone != "" {
		zone, err := s.findZone(pool.Zone)
		if err != nil {
			return pool, err
		}
		pool.Zone = zone.Name
	}
	return pool, checkEnum("capacityType", pool.CapacityType, OnDemand, Spot)
}

// checkPool finds whether the quota and the pool have room for one more instance.
func (s *Service) checkPool(p *plan) error {
	pool := p.pool()
	quota, capped := s.vcpuQuota[pool.CapacityType]
	if capped && s.vcpusInUse[pool.CapacityType]+p.instanceType.VCPUInfo.DefaultVCPUs > quota {
		if pool.CapacityType == Spot {
			return wire.Errorf("MaxSpotInstanceCountExceeded", "Max spot instance count exceeded")
		}
		return wire.Errorf("VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit of %d allows.", quota)
	}
	for limited, remaining := range s.capacity {
		if remaining <= 0 && limited.covers(pool) {
			return wire.Errorf("InsufficientInstanceCapacity",
				"We currently do not have sufficient %s capacity in the Availability Zone you requested (%s).", pool.InstanceType, pool.Zone)
		}
	}
	return nil
}

func (s *Service) drawFromPool(p *plan) {
	pool := p.pool()
	s.vcpusInUse[pool.CapacityType] += p.instanceType.VCPUInfo.DefaultVCPUs
	for limited := range s.capacity {
		if limited.covers(pool) {
			s.capacity[limited]--
		}
	}
}
