package limits

import (
	"context"
	"sync"
	"time"

	"sawmill.dev/sawmill/providers"
)

// Cluster is what a Guard oversees.
type Cluster struct {
	Name     string
	Provider providers.Provider
	// Settings returns the limits that hold now.
	Settings func() Settings
}

// Guard applies one cluster's limits, for as long as one provider serves the cluster.
type Guard struct {
	name     string
	provider providers.Provider
	settings func() Settings
	ledger   *ledger
	launches lane
	orphans  orphans

	mu       sync.Mutex
	lanes    map[string]*lane
	refusals map[string]uint64
}

// Guards is the server's guards, and a Prometheus collector of them. It is ready to use when zero.
type Guards struct {
	mu        sync.Mutex
	byCluster map[string]*Guard
	// bequests is the launches that the cloud could still hide when a guard ended, for its cluster's next one.
	bequests map[string]bequest
}

// Start returns a cluster's new guard, and forgets it when ctx ends.
func (s *Guards) Start(ctx context.Context, cluster Cluster) *Guard {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		// A call that has outlived its provider must not retire the guard of the next.
		g := newGuard(cluster, nil)
		g.ledger.ended = true
		return g
	}
	if s.byCluster == nil {
		s.byCluster = map[string]*Guard{}
	}
	if last := s.byCluster[cluster.Name]; last != nil {
		s.retire(last)
	}
	g := newGuard(cluster, s.bequests[cluster.Name].holds)
	delete(s.bequests, cluster.Name)
	s.byCluster[cluster.Name] = g
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.byCluster[g.name] == g {
			s.retire(g)
		}
	})
	return g
}

func newGuard(cluster Cluster, inherited map[string]hold) *Guard {
	limitable, _ := cluster.Provider.(providers.Limitable)
	return &Guard{
		name: cluster.Name, provider: cluster.Provider, settings: cluster.Settings,
		ledger:  newLedger(limitable, inherited),
		orphans: orphans{collectedAt: map[providers.InstanceRef]time.Time{}},
		lanes:   map[string]*lane{}, refusals: map[string]uint64{},
	}
}

func (g *Guard) refused(limit string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusals[limit]++
}
