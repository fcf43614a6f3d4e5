package machine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/internal/inventory"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

// owner is the only one in a Store's inventory.
const owner = "cluster"

// Place is where a cluster's machines are.
type Place struct {
	Subscription, Region string
	// ResourceGroup and Cluster name the managed cluster.
	ResourceGroup, Cluster string
	NodeResourceGroup      string
	// Pool may be empty. Machines in other pools are found by their VMs.
	Pool string
	// LaunchPool is Pool, or empty if new machines are plain VMs.
	LaunchPool string
}

// Config sets up a Store.
type Config struct {
	Clients *armapi.Clients
	Life    *lifetime.Group
	Pace    *Pace
	// Locate may ask the cloud.
	Locate func(ctx context.Context) (Place, error)
	// MaxAge is how long a read is served, and Window how long ARM may hide a write.
	MaxAge, Window time.Duration
}

// Store is one cluster's machines.
type Store struct {
	config   Config
	known    *inventory.Inventory[*Machine]
	departed departures
	// watchers counts the operations that are followed, and pages the calls of the last listing.
	watchers, pages atomic.Int32
	// listedWideAt belongs to sweep, which never runs twice at once.
	listedWideAt time.Time
}

// NewStore calls no cloud.
func NewStore(config Config) *Store {
	s := &Store{config: config, departed: departures{maxAge: config.MaxAge, at: map[Name]time.Time{}}}
	s.known = inventory.New(inventory.Config[*Machine]{
		Life: config.Life, Sweep: s.sweep, Lookup: s.lookup, Merge: s.merge, MaxAge: config.MaxAge, Window: config.Window,
	})
	return s
}

// merge keeps what a read may not show yet: a Machine's VM, and a deletion. After the window, a
// deletion that does not show has failed.
func (s *Store) merge(known, read *Machine) *Machine {
	if known.ClaimUID() != read.ClaimUID() || !known.CreatedAt.Equal(read.CreatedAt) {
		return read
	}
	merged := *read
	merged.ID = cmp.Or(read.ID, known.ID)
	if read.listed {
		merged.acceptedAt = known.acceptedAt
	}
	if time.Since(known.deletedAt) < s.config.Window {
		merged.State, merged.deletedAt = Deleting, known.deletedAt
	}
	return &merged
}

// TakeOver starts the consistency window.
func (s *Store) TakeOver() { s.known.TakeOver(time.Now()) }

func (s *Store) settledAt() time.Time { return s.known.TakenOver().Add(s.config.Window) }

// SweptAt is when the last complete listing began.
func (s *Store) SweptAt() time.Time { return s.known.SweptAt() }

// All returns the cluster's machines, or fails.
func (s *Store) All(ctx context.Context) ([]*Machine, error) { return s.known.List(ctx, owner) }

// List returns those of All that have a provider ID, in the order of those.
func (s *Store) List(ctx context.Context) ([]*Machine, error) {
	all, err := s.All(ctx)
	all = slices.DeleteFunc(all, func(m *Machine) bool { return m.ID == ID{} })
	slices.SortFunc(all, func(a, b *Machine) int { return cmp.Compare(a.ID.VM, b.ID.VM) })
	return all, err
}

// Select returns the machines that match, as of any listing by this process.
func (s *Store) Select(ctx context.Context, match func(*Machine) bool) ([]*Machine, error) {
	if err := s.known.Sync(ctx, s.known.TakenOver()); err != nil {
		return nil, err
	}
	return s.known.Select(owner, match), nil
}

// Read asks ARM for whatever has the name, the cluster's or not. It returns nil if there is nothing.
func (s *Store) Read(ctx context.Context, name Name) (*Machine, error) {
	found, _, err := s.known.Look(ctx, name.String())
	return found, err
}

// Freshen lists the machines, unless that was done lately.
func (s *Store) Freshen(ctx context.Context) error {
	return s.known.Sync(ctx, time.Now().Add(-s.config.MaxAge))
}

// Within reads a provider ID, which must be in the cluster's node resource group. field names it in an error.
func (s *Store) Within(ctx context.Context, field, providerID string) (ID, error) {
	id, err := ParseID(field, providerID)
	if err != nil {
		return ID{}, err
	}
	place, err := s.config.Locate(ctx)
	if err != nil {
		return ID{}, err
	}
	if !strings.EqualFold(id.Subscription, place.Subscription) || !strings.EqualFold(id.Group, place.NodeResourceGroup) {
		return ID{}, providers.FieldErrorf(providers.NotOwned, field, "%s is outside the cluster's node resource group", id.VM)
	}
	return id, nil
}

// Owned returns the cluster's machine, from memory if that is fresh. field names the ID in an error.
func (s *Store) Owned(ctx context.Context, field string, ref providers.InstanceRef) (*Machine, error) {
	id, err := s.Within(ctx, field, ref.ProviderID)
	if err != nil {
		return nil, err
	}
	found, err := s.find(ctx, id, ref.ClaimUID)
	switch {
	case err != nil:
		return nil, err
	case !found.Serves(ref.ClaimUID):
		return nil, providers.Errorf(providers.InstanceNotFound, "the claim's machine is gone, and %s is now another claim's", id.VM)
	case found.backsMachine():
		return nil, providers.Errorf(providers.CloudUnavailable, "AKS shows no Machine for %s, but its VM exists; retry", id.VM)
	case !found.Owned():
		return nil, providers.FieldErrorf(providers.NotOwned, field, "%s lacks the tags of a machine that Karpenter launched", id.VM)
	}
	return found, nil
}

// Remembered returns the last record of a claim's machine, however old, or nil.
func (s *Store) Remembered(id ID, claimUID string) *Machine {
	for _, name := range holdersOf(id.VM) {
		if known, ok := s.known.Peek(name.String()); ok && known.ID == id && known.Serves(claimUID) {
			return known
		}
	}
	return nil
}

// find says of a Machine that it is not found only if its VM is not found either.
func (s *Store) find(ctx context.Context, id ID, claimUID string) (*Machine, error) {
	vm := Name{Resource: id.VM}
	wanted := func(m *Machine) bool { return m.ID == id && m.Serves(claimUID) }
	_, isPlain := s.known.Peek(vm.String())
	if name, ok := machineOf(id.VM); ok && !isPlain {
		read := s.Read
		if known, ok := s.known.Peek(name.String()); ok && wanted(known) {
			read = s.recall
		} else if !ok && s.departed.has(name) {
			return s.findVM(ctx, vm, wanted)
		}
		found, err := read(ctx, name)
		if (found != nil && found.ID == id) || (err != nil && providers.ReasonOf(err) != providers.InstanceNotFound) {
			return found, err
		}
	}
	return s.findVM(ctx, vm, wanted)
}

func (s *Store) findVM(ctx context.Context, vm Name, wanted func(*Machine) bool) (*Machine, error) {
	switch known, ok := s.known.Peek(vm.String()); {
	case ok && wanted(known):
		return s.recall(ctx, vm)
	case !ok && s.departed.has(vm):
		return nil, providers.Errorf(providers.InstanceNotFound, "%s has been deleted", vm)
	default:
		return s.known.Refresh(ctx, vm.String())
	}
}

func (s *Store) recall(ctx context.Context, name Name) (*Machine, error) {
	return s.known.Get(ctx, name.String())
}

// accept records a machine from the answer to its PUT.
func (s *Store) accept(accepted *Machine) *Machine {
	accepted.acceptedAt = time.Now()
	s.known.Add(accepted)
	// Add prefers what it has, which may be of an earlier machine with the name.
	s.known.Change(accepted.Key(), func(*Machine) *Machine { return accepted })
	return accepted
}

// edit changes the record of a machine that this process has just changed.
func (s *Store) edit(name Name, change func(*Machine)) {
	s.known.Change(name.String(), func(known *Machine) *Machine {
		edited := *known
		change(&edited)
		return &edited
	})
}
