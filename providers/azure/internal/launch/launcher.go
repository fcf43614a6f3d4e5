// Package launch turns a claim into exactly one machine, follows that to its end, and leaves nothing behind.
package launch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/capacity"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/azure/internal/network"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/azure/internal/sku"
	"sawmill.dev/sawmill/providers/azure/internal/token"
	"sawmill.dev/sawmill/providers/internal/events"
	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/selection"
)

// Config sets up a Launcher for one cluster.
type Config struct {
	// Cluster is the cluster's name on Board.
	Cluster    string
	Region     string
	Board      *events.Board
	Life       *lifetime.Group
	Logger     *zap.Logger
	Machines   *machine.Store
	Pace       *machine.Pace
	Vocabulary selection.Vocabulary
	Shortages  *capacity.Shortages
	Quota      *capacity.Quota
	Networks   *network.Finder
	// Tokens is nil where new nodes are Machines.
	Tokens *token.Source
	// Catalog returns a class's catalog, with the shortages that hold now.
	Catalog func(ctx context.Context, class *nodeclass.Resolved) (*providers.Catalog, error)
	// Size returns what the region's list of sizes says of one.
	Size func(ctx context.Context, name string) (*sku.Size, error)
	// Window is how long a request whose answer was lost may still take effect.
	Window time.Duration
	// SweepInterval is the time between two searches for what nobody follows or, in a busy cluster, holds.
	SweepInterval time.Duration
}

// Launcher creates and deletes one cluster's machines.
type Launcher struct {
	config  Config
	creates lifetime.Flights[string, *machine.Machine]
	reboots lifetime.Flights[reboot, struct{}]
	names   locks
	// stirredAt is when a launch or a removal last may have left a stray.
	stirredAt atomic.Pointer[time.Time]

	mu       sync.Mutex
	open     map[machine.Name]*launch
	failed   map[string]*launch
	removals map[machine.Name]*removal
	tidying  map[machine.Stray]bool
	// followed has the machines whose launch this process has seen succeed, as far as it can.
	followed   map[incarnation]bool
	lastReboot map[incarnation]string
}

// incarnation tells a machine from others that had its name.
type incarnation struct {
	name     machine.Name
	claimUID string
}

func incarnationOf(m *machine.Machine) incarnation { return incarnation{m.Name, m.ClaimUID()} }

// New returns a Launcher, whose sweeps begin when Life starts.
func New(config Config) *Launcher {
	l := &Launcher{
		config: config,
		open:   map[machine.Name]*launch{}, failed: map[string]*launch{}, removals: map[machine.Name]*removal{},
		tidying: map[machine.Stray]bool{}, followed: map[incarnation]bool{}, lastReboot: map[incarnation]string{},
	}
	config.Life.Go(l.keepSweeping)
	return l
}

// Pending is part of providers.SlowLaunches.
func (l *Launcher) Pending() []providers.PendingLaunch {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pending []providers.PendingLaunch
	for _, open := range l.open {
		m := open.machine
		one := providers.PendingLaunch{ClaimUID: open.claimUID, ClaimName: m.ClaimName(), StartedAt: open.startedAt}
		if m.ID != (machine.ID{}) {
			one.ProviderID = m.ID.String()
		}
		pending = append(pending, one)
	}
	slices.SortFunc(pending, func(a, b providers.PendingLaunch) int { return cmp.Compare(a.ClaimName, b.ClaimName) })
	return pending
}

// Await is part of providers.SlowLaunches.
func (l *Launcher) Await(ctx context.Context, claimUID string) error {
	l.mu.Lock()
	awaited := l.failed[claimUID]
	for _, open := range l.open {
		if claimUID != "" && open.claimUID == claimUID {
			awaited = open
		}
	}
	l.mu.Unlock()
	if awaited == nil {
		return nil
	}
	return awaited.wait(ctx)
}
