package azuresim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sawmill.dev/sawmill/sim/internal/faults"
)

// The capacity types, as Karpenter spells them.
const (
	OnDemand = "on-demand"
	Spot     = "spot"
)

// NoZone is the zone of a VM that has none.
const NoZone = "0"

// The causes of a failed launch, for LaunchFault. The three quotas are sent as OperationNotAllowed,
// and NotSupportedForSubscription as BadRequest, each with Azure's message.
const (
	SkuNotAvailable             = "SkuNotAvailable"
	ZonalAllocationFailed       = "ZonalAllocationFailed"
	AllocationFailed            = "AllocationFailed"
	OverconstrainedZonal        = "OverconstrainedZonalAllocationRequest"
	Overconstrained             = "OverconstrainedAllocationRequest"
	VMSizeNotSupported          = "VMSizeNotSupported"
	NotSupportedForSubscription = "NotSupportedForSubscription"
	FamilyQuotaExceeded         = "FamilyQuotaExceeded"
	TotalQuotaExceeded          = "TotalQuotaExceeded"
	SpotQuotaExceeded           = "SpotQuotaExceeded"
)

// Pool selects capacity. A blank field means any.
type Pool struct {
	Size string `json:"instanceType"`
	// Zone is such as eastus-1 or 1, or NoZone.
	Zone string `json:"zone"`
	// CapacityType is OnDemand or Spot.
	CapacityType string `json:"capacityType"`
}

// LaunchFault makes launches of VMs and Machines fail.
type LaunchFault struct {
	Pool
	// Code is one of the causes above, or any other. Blank means the allocation failure that suits the VM.
	Code string
	// Message, if set, replaces Azure's.
	Message string
	// Late accepts the PUT, and fails its operation. That leaves a Failed VM.
	Late bool
	// LeaveDisk makes a late failure detach the managed disk, so that deleting the VM leaves it.
	LeaveDisk bool
	// Skip lets that many matching launches pass first. Times is how many fail: all, if it is zero.
	Skip, Times int
}

// FailLaunch adds a fault, and returns a function that removes it. The oldest fault that applies wins.
func (c *Cloud) FailLaunch(fault LaunchFault) (cancel func()) {
	return faults.Register(&c.mu, &c.launchFaults, &fault)
}

// SetCapacity lets a pool launch only so many more VMs; the rest fail late, with ZonalAllocationFailed or
// AllocationFailed, or for spot their Overconstrained forms. A negative number lifts the limit.
func (c *Cloud) SetCapacity(pool Pool, remaining int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	pool = c.normal(pool)
	switch _, err := c.findSize(pool.Size); {
	case pool.Size != "" && err != nil:
		return err
	case !slices.Contains([]string{"", NoZone, "1", "2", "3"}, pool.Zone):
		return fmt.Errorf("the zone %q is unknown: use 1 to 3, or 0 for none", pool.Zone)
	case !slices.Contains([]string{"", OnDemand, Spot}, pool.CapacityType):
		return fmt.Errorf("the capacity type %q is unknown: use %s or %s", pool.CapacityType, OnDemand, Spot)
	case remaining < 0:
		delete(c.capacity, pool)
	default:
		c.capacity[pool] = remaining
	}
	return nil
}

func (c *Cloud) normal(p Pool) Pool {
	return Pool{strings.ToLower(p.Size), strings.TrimPrefix(p.Zone, c.Region()+"-"), p.CapacityType}
}

func (c *Cloud) covers(p Pool, v *vm) bool {
	p, own := c.normal(p), c.normal(Pool{v.size.Name, c.zoneLabel(v.zone()), v.capacityType()})
	return own == Pool{cmp.Or(p.Size, own.Size), cmp.Or(p.Zone, own.Zone), cmp.Or(p.CapacityType, own.CapacityType)}
}

func (c *Cloud) nextLaunchFault(v *vm) *LaunchFault {
	return faults.Next(&c.launchFaults, func(f *LaunchFault) (bool, *int, *int) { return c.covers(f.Pool, v), &f.Skip, &f.Times })
}

// admitLaunch returns what refuses a VM's PUT at once.
func (c *Cloud) admitLaunch(v *vm) error {
	if v.machine != nil {
		v.fault = v.machine.fault
	} else {
		v.fault = c.nextLaunchFault(v)
	}
	if v.fault != nil && !v.fault.Late {
		return c.faultError(v.fault, v)
	}
	return c.checkQuota(v)
}

// allocate takes capacity for a VM, or returns what fails its operation.
func (c *Cloud) allocate(v *vm) error {
	if v.fault != nil {
		if v.fault.LeaveDisk {
			c.releaseDisk(v, false)
		}
		return c.faultError(v.fault, v)
	}
	for pool, remaining := range c.capacity {
		if remaining == 0 && c.covers(pool, v) {
			return c.launchError(allocationCode(v), v)
		}
	}
	for pool := range c.capacity {
		if c.covers(pool, v) {
			c.capacity[pool]--
		}
	}
	return nil
}

func allocationCode(v *vm) string {
	switch zonal, spot := v.zone() != "", v.capacityType() == Spot; {
	case zonal && spot:
		return OverconstrainedZonal
	case spot:
		return Overconstrained
	case zonal:
		return ZonalAllocationFailed
	}
	return AllocationFailed
}

func (c *Cloud) faultError(f *LaunchFault, v *vm) error {
	err := asARMError(c.launchError(cmp.Or(f.Code, allocationCode(v)), v))
	err.Message = cmp.Or(f.Message, err.Message)
	return err
}

func (c *Cloud) launchError(cause string, v *vm) error {
	name, message := v.size.Name, "Injected fault."
	quota := map[string]string{FamilyQuotaExceeded: v.size.Family, TotalQuotaExceeded: TotalQuota, SpotQuotaExceeded: SpotQuota}[cause]
	if quota != "" {
		used := c.usage(v.id)[quota]
		return c.quotaError(quota, used+v.size.VCPUs-1, used, v.size.VCPUs)
	}
	switch cause {
	case NotSupportedForSubscription:
		return badRequest("BadRequest", "The VM size of %s is not supported for subscription %s in location '%s'.", name, SubscriptionID, c.Region())
	case VMSizeNotSupported:
		message = fmt.Sprintf("Virtual Machine size: '%s' is not supported for subscription %s in location '%s'.", name, SubscriptionID, c.Region())
	case SkuNotAvailable:
		message = fmt.Sprintf("The requested VM size '%s' is currently not available in location '%s' zones '%s'. "+
			"Please try another size or deploy to a different location or different zone.", name, c.Region(), v.zone())
	case ZonalAllocationFailed:
		message = "Allocation failed. We do not have sufficient capacity for the requested VM size in this zone."
	case AllocationFailed:
		message = "Allocation failed. We do not have sufficient capacity for the requested VM size in this region."
	case Overconstrained, OverconstrainedZonal:
		message = "Allocation failed. VM(s) with the following constraints cannot be allocated, because the condition is too restrictive."
	}
	return failure(usualStatus(cause), cause, "%s", message)
}
