// Package machine reads and changes a cluster's machines, plain VMs and AKS Machines alike.
package machine

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
)

// State is ARM's provisioning state. It tells how the resource's last operation went, whichever that was.
type State string

// The states that matter.
const (
	Creating  State = "Creating"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	Deleting  State = "Deleting"
)

// Settled reports whether no operation is under way.
func (s State) Settled() bool { return s == Succeeded || s == Failed }

func stateOf(state *string) State {
	for _, known := range []State{Creating, Succeeded, Failed, Deleting} {
		if strings.EqualFold(armapi.Value(state), string(known)) {
			return known
		}
	}
	if strings.EqualFold(armapi.Value(state), "Canceled") {
		return Failed
	}
	return State(armapi.Value(state))
}

// Machine is what Azure records of a plain VM or an AKS Machine. It is never changed, only replaced.
type Machine struct {
	Name Name
	// ID is zero for a Machine whose VM has no name yet.
	ID ID
	// MachineID is the resource ID of an AKS Machine.
	MachineID    string
	Size         string
	Zone         string
	CapacityType string
	UltraSSD     bool
	ImageID      string
	Tags         Tags
	State        State
	CreatedAt    time.Time

	// These are a plain VM's. TakesParts means that Azure deletes its interfaces and OS disk with it.
	Identities []string
	TakesParts bool
	extensions map[string]State

	// Drifted, VMGone and Failure are what AKS says of a Machine.
	Drifted bool
	VMGone  bool
	Failure error

	// listed marks a record that comes from a listing.
	listed bool
	// acceptedAt is set until a direct read has shown a machine that this process launched.
	acceptedAt time.Time
	// deletedAt is when Azure accepted this process's request to delete the machine.
	deletedAt      time.Time
	systemIdentity bool
}

// ClaimUID is empty for a machine of the upstream provider's.
func (m *Machine) ClaimUID() string { return m.Tags.Get(keys.TagClaimUID) }

// ClaimName maps the machine back to its claim.
func (m *Machine) ClaimName() string {
	return cmp.Or(m.Tags.Get(keys.TagMachineClaim), m.Tags.Get(keys.TagClaimName), strings.TrimPrefix(m.Name.Resource, VMPrefix))
}

// Serves reports whether the machine may be that of a claim. Either may lack a UID.
func (m *Machine) Serves(claimUID string) bool {
	return claimUID == "" || m.ClaimUID() == "" || m.ClaimUID() == claimUID
}

// Extension returns the state of a VM's extension, if it has that. A listing shows no state.
func (m *Machine) Extension(name string) (State, bool) {
	state, has := m.extensions[strings.ToLower(name)]
	return state, has
}

// Owned reports whether the machine is the cluster's to manage. The VM of a Machine is AKS's.
func (m *Machine) Owned() bool { return m.Tags.Owned() && !m.backsMachine() }

func (m *Machine) backsMachine() bool { return m.Name.IsVM() && m.Tags.Get(keys.TagMachineClaim) != "" }

// Key is part of inventory.Machine.
func (m *Machine) Key() string { return m.Name.String() }

// Owner is part of inventory.Machine.
func (m *Machine) Owner() string {
	if m.Owned() {
		return owner
	}
	return ""
}

// Gone is part of inventory.Machine. Names recur, so none is gone for good.
func (m *Machine) Gone() bool { return false }

// Neutral returns the machine as the server sees it.
func (m *Machine) Neutral() providers.Instance {
	priority := keys.PriorityOf(m.CapacityType)
	labels := map[string]string{
		providers.LabelInstanceType: m.Size,
		providers.LabelZone:         m.Zone,
		providers.LabelCapacityType: m.CapacityType,
		keys.LabelPlacementScope:    keys.ScopeOf(m.Zone),
		keys.LabelPriority:          priority,
		keys.LabelScaleSetPriority:  priority,
		keys.LabelUltraSSD:          strconv.FormatBool(m.UltraSSD),
	}
	if nodePool := m.Tags.Get(keys.TagNodePool); nodePool != "" {
		labels[providers.LabelNodePool] = nodePool
	}
	return providers.Instance{
		ProviderID: m.ID.String(), ImageID: m.ImageID, Labels: labels, State: m.instanceState(), LaunchedAt: m.CreatedAt,
		ClaimUID: m.ClaimUID(), ClaimName: m.ClaimName(),
		Collectable: m.ClaimUID() == "" || m.Tags.Get(keys.TagLauncher) == keys.LauncherShim,
	}
}

func (m *Machine) instanceState() providers.InstanceState {
	switch {
	case m.State == Deleting:
		return providers.Terminating
	case m.State == Creating:
		return providers.Pending
	case m.State == Failed, m.VMGone:
		return providers.Stopped
	default:
		return providers.Running
	}
}
