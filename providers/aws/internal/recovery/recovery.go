// Package recovery finds the instance that a claim already has, when the launch's answer was lost
// or went to an earlier process.
package recovery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	// ageError is how much too young a claim may look: its age is read off two machines' clocks.
	ageError = 2 * time.Second
	// looksPerWindow is how often a waiting claim looks for its instance.
	looksPerWindow = 12
	minPause       = 100 * time.Millisecond
	// recheckTimeout keeps a repeated Create quick while EC2 is silent.
	recheckTimeout = 2 * time.Second
)

// Config sets up a Finder.
type Config struct {
	Clients   *awsapi.Clients
	Life      *lifetime.Group
	Instances *instance.Store
}

// Finder serves all the clusters of one account and region.
type Finder struct {
	instances *instance.Store
	members   *members

	mu sync.Mutex
	// doubts is when each claim last had a launch whose outcome is unknown.
	doubts map[claimKey]time.Time
	// forgotten is the latest doubt that has been dropped. A claim from before then may be its claim.
	forgotten time.Time
	handover  handover
}

type claimKey struct{ cluster, uid string }

// New returns a Finder.
func New(config Config) *Finder {
	return &Finder{
		instances: config.Instances, members: newMembers(config), doubts: map[claimKey]time.Time{},
		handover: handover{cleared: map[mark]time.Time{}},
	}
}

// Known returns the live instance that memory has for a claim, or nil. EC2 is asked about an old
// record, which stands if there is no answer.
func (f *Finder) Known(ctx context.Context, cluster string, claim providers.NodeClaim) *instance.Instance {
	known := f.remembered(cluster, claim)
	if known == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	if now, err := f.instances.Get(ctx, known.ID); providers.ReasonOf(err) == providers.InstanceNotFound || (err == nil && !now.Alive()) {
		return f.remembered(cluster, claim)
	}
	return known
}

func (f *Finder) remembered(cluster string, claim providers.NodeClaim) *instance.Instance {
	owned := f.instances.Select(cluster, func(i *instance.Instance) bool { return i.ClaimUID == claim.UID && i.Alive() })
	if len(owned) == 0 {
		return nil
	}
	// There are two only after lag beyond the window. The recorded one wins, else always the same one.
	if recorded := slices.IndexFunc(owned, func(i *instance.Instance) bool { return i.ProviderID() == claim.ProviderID }); recorded >= 0 {
		return owned[recorded]
	}
	return slices.MinFunc(owned, func(a, b *instance.Instance) int {
		return cmp.Or(b.LaunchedAt.Compare(a.LaunchedAt), cmp.Compare(a.ID, b.ID))
	})
}

// Doubt records that a launch for the claim may have succeeded unseen.
func (f *Finder) Doubt(cluster, claimUID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.doubts, func(_ claimKey, at time.Time) bool {
		old := time.Since(at) > f.instances.Window()+instance.Patience
		if old && at.After(f.forgotten) {
			f.forgotten = at
		}
		return old
	})
	f.doubts[claimKey{cluster, claimUID}] = time.Now()
}

// Find returns the claim's live instance, or nil when it is safe to launch one. If an unseen launch
// is possible, it waits until the instance shows or the consistency window has passed.
func (f *Finder) Find(ctx context.Context, cluster string, claim providers.NodeClaim) (*instance.Instance, error) {
	found, err := f.search(ctx, cluster, claim)
	if found == nil && err == nil {
		f.clear(claim.UID)
	}
	return found, err
}

func (f *Finder) search(ctx context.Context, cluster string, claim providers.NodeClaim) (*instance.Instance, error) {
	doubted, ok := f.lastDoubt(cluster, claim)
	if !ok {
		return f.remembered(cluster, claim), nil
	}
	settled := doubted.Add(f.instances.Window())
	interval := f.instances.Window() / looksPerWindow
	notBefore := doubted
	for {
		if !time.Now().Before(settled) && notBefore.Before(settled) {
			notBefore = settled
		}
		if err := f.instances.Sync(ctx, notBefore); err != nil {
			return nil, fmt.Errorf("looking for an earlier launch of the claim: %w", err)
		}
		sweptAt := f.instances.SweptAt()
		awaited, err := f.searchRosters(ctx, cluster, claim)
		if err != nil {
			return nil, fmt.Errorf("looking for an earlier launch of the claim: %w", err)
		}
		if found := f.remembered(cluster, claim); found != nil || (!awaited && !sweptAt.Before(settled)) {
			return found, nil
		}
		pause := max(interval, minPause)
		if left := time.Until(settled); left > 0 {
			pause = min(pause, left)
		} else if !awaited {
			continue
		}
		notBefore = time.Now()
		if err := sleep.For(ctx, pause); err != nil {
			return nil, providers.Errorf(providers.CloudUnavailable, "waiting for EC2 to show an earlier launch of the claim: %w", err)
		}
	}
}

// lastDoubt returns the latest time at which a launch for the claim may have gone unseen.
func (f *Finder) lastDoubt(cluster string, claim providers.NodeClaim) (time.Time, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at, ok := f.doubts[claimKey{cluster, claim.UID}]; ok {
		return at, true
	}
	// A claim that states no age has a zero time, so it counts as older than anything.
	createdAt := claim.CreatedAt.Add(-min(ageError, f.instances.Window()))
	takenOver := f.instances.TakenOver()
	if f.forgotten.After(takenOver) {
		return f.forgotten, createdAt.Before(f.forgotten)
	}
	return f.lastUnseen(claim, createdAt), createdAt.Before(takenOver)
}
