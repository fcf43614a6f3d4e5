package azuresim

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// Instance is the cloud's own record of a VM, plain or behind a Machine.
type Instance struct {
	ProviderID    string `json:"providerId"`
	ID            string `json:"id"`
	Name          string `json:"name"`
	ResourceGroup string `json:"resourceGroup"`
	Size          string `json:"type"`
	// Zone is such as eastus-1, or NoZone.
	Zone string `json:"zone"`
	// CapacityType is OnDemand or Spot.
	CapacityType string `json:"capacityType"`
	// State is Creating, Succeeded, Failed, Deleting or Deleted.
	State string `json:"state"`
	// ErrorCode is why its launch failed late.
	ErrorCode string `json:"errorCode,omitempty"`
	// ImageID is spelled as in the request, of the VM or of its Machine.
	ImageID    string            `json:"imageId"`
	Tags       map[string]string `json:"tags"`
	Identities []string          `json:"identities"`
	// Extensions are names, in lower case.
	Extensions []string `json:"extensions"`
	// CustomData is decoded. A Machine's is AKS's own, made from MachineBody.
	CustomData   string    `json:"userData"`
	Machine      string    `json:"machine,omitempty"`
	MachineBody  string    `json:"machineBody,omitempty"`
	Ephemeral    bool      `json:"ephemeralDisk"`
	Reboots      int       `json:"reboots"`
	ForceDeleted bool      `json:"forceDeleted,omitempty"`
	Created      time.Time `json:"created"`
	// Halted is when its deletion began, and Removed when that ended. They are zero before.
	Halted  time.Time `json:"halted,omitzero"`
	Removed time.Time `json:"removed,omitzero"`
}

// NIC is the cloud's own record of a network interface. VM is the name of the one that it is attached to.
type NIC struct {
	ID, Name, VM, SubnetID, SecurityGroupID string
	BackendPools                            []string
	Addresses                               int
	Accelerated, Reserved                   bool
	Tags                                    map[string]string
}

// Disk is the cloud's own record of a managed disk. VM is the name of the one that it is attached to.
type Disk struct {
	ID, Name, VM string
	SizeGB       int
	Tags         map[string]string
}

// Machine is the cloud's own record of an AKS Machine. Body is the PUT that made it.
type Machine struct {
	ID, Name, Cluster, ProviderID, State, DriftAction, Body string
	Tags                                                    map[string]string
}

// Instances lists, in launch order, the VMs that exist, in any state.
func (c *Cloud) Instances() []Instance {
	return slices.DeleteFunc(c.AllInstances(), func(i Instance) bool { return i.State == Deleted })
}

// AllInstances lists, in launch order, every VM whose PUT was ever accepted.
func (c *Cloud) AllInstances() []Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	return each(c.launched, c.instance)
}

func (c *Cloud) instance(v *vm) Instance {
	i := Instance{
		ProviderID: v.providerID(), ID: v.id, Name: v.name(), ResourceGroup: groupOf(v.id), Size: v.size.Name, Zone: c.zoneLabel(v.zone()),
		CapacityType: v.capacityType(), State: v.state, ErrorCode: cmp.Or(v.failure, &armError{}).Code, ImageID: v.imageID(), Tags: maps.Clone(v.Tags),
		Identities: slices.Sorted(maps.Keys(v.Identity.Assigned)), Extensions: slices.Sorted(maps.Keys(v.extensions)),
		CustomData: string(v.Properties.OS.CustomData), Ephemeral: v.Properties.Storage.Disk.Ephemeral != nil,
		Reboots: v.reboots, ForceDeleted: v.forced, Created: v.created, Halted: v.halted, Removed: v.removed,
	}
	if m := v.machine; m != nil {
		i.Machine, i.MachineBody, i.ImageID = path.Base(m.id), string(m.body), m.image.fullName()
	}
	return i
}

// name is blank for no VM.
func (v *vm) name() string {
	if v == nil {
		return ""
	}
	return path.Base(v.id)
}

// NICs lists the network interfaces by ID.
func (c *Cloud) NICs() []NIC {
	c.mu.Lock()
	defer c.mu.Unlock()
	return each(c.nics.in(""), func(n *nic) NIC {
		first := n.Properties.Configurations[0].Properties
		return NIC{
			ID: n.id, Name: path.Base(n.id), VM: n.vm.name(), SubnetID: first.Subnet.ID, SecurityGroupID: cmp.Or(n.Properties.SecurityGroup, &reference{}).ID,
			BackendPools: each(first.Pools, func(pool reference) string { return pool.ID }), Addresses: len(n.addresses),
			Accelerated: n.Properties.Accelerated, Reserved: n.reserved(), Tags: maps.Clone(n.Tags),
		}
	})
}

// Disks lists the managed disks by ID.
func (c *Cloud) Disks() []Disk {
	c.mu.Lock()
	defer c.mu.Unlock()
	return each(c.disks.in(""), func(d *disk) Disk {
		return Disk{ID: d.id, Name: path.Base(d.id), VM: d.vm.name(), SizeGB: d.sizeGB, Tags: maps.Clone(d.tags)}
	})
}

// Machines lists the AKS Machines by ID.
func (c *Cloud) Machines() []Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	return each(c.machines.in(""), func(m *aksMachine) Machine {
		return Machine{
			ID: m.id, Name: path.Base(m.id), Cluster: m.cluster.Name, ProviderID: (&vm{id: m.vmID}).providerID(),
			State: m.state, DriftAction: m.driftAction, Body: string(m.body), Tags: maps.Clone(m.Properties.Tags),
		}
	})
}

// onInstance finds a VM by provider ID, resource ID, name or Machine's name.
func (c *Cloud) onInstance(id string, do func(*vm) error) error {
	c.mu.Lock()
	defer c.unlock()
	for _, v := range c.vms.in("") {
		i := c.instance(v)
		if id != "" && slices.ContainsFunc([]string{i.ProviderID, i.ID, i.Name, i.Machine}, func(name string) bool { return strings.EqualFold(name, id) }) {
			return do(v)
		}
	}
	return fmt.Errorf("no VM is known as %q: give a provider ID, a resource ID or a name", id)
}

// RemoveVM deletes a VM at once, out of band. A Machine stays, with the vmState Deleted. Like the
// other methods that name an instance, it takes a provider ID, a resource ID, or a VM's or Machine's name.
func (c *Cloud) RemoveVM(id string) error { return c.onInstance(id, c.destroy) }

func (c *Cloud) destroy(v *vm) error {
	if v.state != Deleting {
		c.halt(v)
	}
	c.removeVM(v)
	return nil
}

// SetExtraPatches makes the nodes that boot from now on report a version so many patch releases above the one asked for.
func (c *Cloud) SetExtraPatches(patches int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.extraPatches = patches
}

// Resources returns the IDs of all the VMs, Machines, interfaces and disks that exist.
func (c *Cloud) Resources() (ids []string) {
	ids = append(ids, each(c.Instances(), func(vm Instance) string { return vm.ID })...)
	ids = append(ids, each(c.Machines(), func(machine Machine) string { return machine.ID })...)
	ids = append(ids, each(c.NICs(), func(nic NIC) string { return nic.ID })...)
	return append(ids, each(c.Disks(), func(disk Disk) string { return disk.ID })...)
}
