// Package launchtemplate creates the EC2 launch templates that launches need, and deletes unused ones.
package launchtemplate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	defaultIdleTTL = 10 * time.Minute
	// roundsPerTTL is how often in one IdleTTL unused templates are looked for.
	roundsPerTTL = 10
	// firstRoundDelay lets the clusters register, so that one sweep serves them all.
	firstRoundDelay = 5 * time.Second
)

// Config sets up a Manager.
type Config struct {
	Clients *awsapi.Clients
	Life    *lifetime.Group
	Logger  *zap.Logger
	// IdleTTL is how long an unused template is kept. Zero means 10 minutes.
	IdleTTL time.Duration
}

// Manager looks after the templates of one account and region.
type Manager struct {
	clients *awsapi.Clients
	life    *lifetime.Group
	logger  *zap.Logger
	idleTTL time.Duration

	mu       sync.Mutex
	clusters map[string]*Templates
}

// New returns a manager whose background work starts at once, and ends with config.Life.
func New(config Config) *Manager {
	m := &Manager{
		clients:  config.Clients,
		life:     config.Life,
		logger:   cmp.Or(config.Logger, zap.NewNop()),
		idleTTL:  cmp.Or(config.IdleTTL, defaultIdleTTL),
		clusters: map[string]*Templates{},
	}
	m.life.Go(m.run)
	return m
}

// Cluster registers a cluster, by the name that its tags carry. It calls no cloud.
func (m *Manager) Cluster(nameInAWS string) *Templates {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clusters[nameInAWS] == nil {
		m.clusters[nameInAWS] = &Templates{manager: m, cluster: nameInAWS, stock: newStock(), names: newNameCache()}
	}
	return m.clusters[nameInAWS]
}

// Forget stops looking after a cluster's templates, and leaves them in EC2.
func (m *Manager) Forget(nameInAWS string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.clusters, nameInAWS)
}

func (m *Manager) registered() []*Templates {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.clusters))
}

func (m *Manager) run(ctx context.Context) {
	interval := max(m.idleTTL/roundsPerTTL, time.Millisecond)
	for pause := min(interval, firstRoundDelay); sleep.For(ctx, pause) == nil; pause = interval {
		m.sweepDue(ctx)
		for _, cluster := range m.registered() {
			cluster.expire(ctx)
		}
	}
}
