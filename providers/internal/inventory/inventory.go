// Package inventory holds an account's machines. One sweep serves all its clusters, and the
// process's own changes show at once, however late the cloud shows them.
package inventory

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sawmill.dev/sawmill/providers/internal/lifetime"
)

// Machine is a cloud's record of a machine. A record is never changed, only replaced.
type Machine interface {
	// Key is the ID that the cloud looks the machine up by.
	Key() string
	// Owner is the machine's cluster. It is empty for a machine that no cluster owns.
	Owner() string
	// Gone means that the cloud says that the machine has ended for good.
	Gone() bool
}

// Config sets up an Inventory.
type Config[M Machine] struct {
	Life *lifetime.Group
	// Sweep returns every machine that a cluster owns, or fails. It may leave out those that it has passed to Observe.
	Sweep func(ctx context.Context) ([]M, error)
	// Lookup asks for one machine. It returns false if the cloud does not show it.
	Lookup func(ctx context.Context, key string) (M, bool, error)
	// Merge returns the record to keep, given a read that may be older than what is known.
	Merge func(known, read M) M
	// MaxAge is how long a read is served.
	MaxAge time.Duration
	// Lead is how long before the last sweep's MaxAge a reader starts the next in the background.
	// It spares the lookups of single machines between two sweeps.
	Lead time.Duration
	// Window is how long the cloud may hide what an earlier process did.
	Window time.Duration
	// Patience is how long a known machine may be unseen, without being gone, before it counts as gone.
	Patience time.Duration
}

// Inventory is safe for concurrent use.
type Inventory[M Machine] struct {
	config Config[M]
	sweeps lifetime.Flights[struct{}, struct{}]
	// ledFrom is the sweptAt, in Unix nanoseconds, whose successor has been started early.
	ledFrom atomic.Int64

	mu        sync.RWMutex
	takenOver time.Time
	// sweptAt is when the last complete sweep began.
	sweptAt time.Time
	// prunedAt is when ended machines were last forgotten.
	prunedAt time.Time
	entries  map[string]*entry[M]
	byOwner  map[string]map[string]*entry[M]
}

type entry[M Machine] struct {
	machine M
	// seenAt is when the latest call that showed the machine began.
	seenAt time.Time
}

// New returns an empty Inventory, taken over now.
func New[M Machine](config Config[M]) *Inventory[M] {
	return &Inventory[M]{
		config:    config,
		takenOver: time.Now(),
		entries:   map[string]*entry[M]{},
		byOwner:   map[string]map[string]*entry[M]{},
	}
}

// TakeOver starts the consistency window anew. Another process may have changed the account until
// vacantSince, or until now if that is zero.
func (inv *Inventory[M]) TakeOver(vacantSince time.Time) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.takenOver = cmp.Or(vacantSince, time.Now())
}

// TakenOver is since when no other process can have changed the account.
func (inv *Inventory[M]) TakenOver() time.Time {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return inv.takenOver
}

// Window is how long the cloud may hide a change.
func (inv *Inventory[M]) Window() time.Duration { return inv.config.Window }

// Add records a machine that this process has just launched.
func (inv *Inventory[M]) Add(machine M) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if read, ok := inv.entries[machine.Key()]; ok {
		// A sweep saw it before the launch's answer came.
		machine = inv.config.Merge(machine, read.machine)
	}
	now := time.Now()
	inv.put(machine, now)
	// Sweeps prune too, but they run only if somebody lists.
	if now.Sub(inv.prunedAt) >= inv.config.Patience {
		inv.prune(now)
	}
}

// Change replaces a known machine's record, after this process has changed the machine.
func (inv *Inventory[M]) Change(key string, change func(M) M) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if known, ok := inv.entries[key]; ok {
		inv.put(change(known.machine), known.seenAt)
	}
}

// Peek returns what is known of a machine, gone or not, without asking the cloud.
func (inv *Inventory[M]) Peek(key string) (M, bool) {
	known, ok := inv.entry(key)
	return known.machine, ok
}

// Select returns a cluster's known machines that match and are not gone, without asking the cloud.
func (inv *Inventory[M]) Select(owner string, match func(M) bool) []M {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return selectFrom(inv.byOwner[owner], match)
}

// SelectAll is Select over all clusters.
func (inv *Inventory[M]) SelectAll(match func(M) bool) []M {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return selectFrom(inv.entries, match)
}

func selectFrom[M Machine](entries map[string]*entry[M], match func(M) bool) []M {
	var selected []M
	for _, known := range entries {
		if !known.machine.Gone() && match(known.machine) {
			selected = append(selected, known.machine)
		}
	}
	return selected
}

func (inv *Inventory[M]) entry(key string) (entry[M], bool) {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	if known, ok := inv.entries[key]; ok {
		return *known, true
	}
	return entry[M]{}, false
}

// observe takes in a read that began at askedAt, and returns the record that stands. The caller holds the lock.
func (inv *Inventory[M]) observe(read M, askedAt time.Time) M {
	if known, ok := inv.entries[read.Key()]; ok {
		if known.machine.Gone() || (askedAt.Before(known.seenAt) && !read.Gone()) {
			return known.machine
		}
		read = inv.config.Merge(known.machine, read)
	}
	inv.put(read, askedAt)
	return read
}

func (inv *Inventory[M]) put(machine M, seenAt time.Time) {
	inv.drop(machine.Key())
	owner := machine.Owner()
	if owner == "" {
		return
	}
	if inv.byOwner[owner] == nil {
		inv.byOwner[owner] = map[string]*entry[M]{}
	}
	added := &entry[M]{machine: machine, seenAt: seenAt}
	inv.entries[machine.Key()], inv.byOwner[owner][machine.Key()] = added, added
}

// prune forgets ended machines, once no stale read can bring them back. The caller holds the lock.
func (inv *Inventory[M]) prune(now time.Time) {
	inv.prunedAt = now
	for key, known := range inv.entries {
		if known.machine.Gone() && now.Sub(known.seenAt) > inv.config.Patience {
			inv.drop(key)
		}
	}
}

func (inv *Inventory[M]) drop(key string) {
	if known, ok := inv.entries[key]; ok {
		delete(inv.entries, key)
		delete(inv.byOwner[known.machine.Owner()], key)
	}
}
