package azure

import (
	"context"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/body"
	"sawmill.dev/sawmill/providers/azure/internal/catalog"
	"sawmill.dev/sawmill/providers/azure/internal/launch"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/azure/internal/resolve"
	"sawmill.dev/sawmill/providers/azure/internal/token"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	// sweepIntervals is how many refresh intervals lie between two searches for stray resources.
	sweepIntervals = 5
	maxWarnings    = 64
)

// cluster is one cluster's providers.Provider.
type cluster struct {
	account *account
	// name is the cluster's in the config.
	name     string
	settings clusterSettings
	logger   *zap.Logger
	info     providers.Info
	// life ends with the account's, or when removed closes.
	life     *lifetime.Group
	removed  chan struct{}
	resolver *resolve.Resolver
	machines *machine.Store
	launcher *launch.Launcher

	lastPlace atomic.Pointer[machine.Place]
	// warned has the pairs of versions, reported and asked for, that the log has told of.
	warned *cache.Recent[[2]string, struct{}]
}

var (
	_ providers.SlowLaunches = (*cluster)(nil)
	_ providers.Housed       = (*cluster)(nil)
)

func newCluster(a *account, name string, settings clusterSettings) *cluster {
	c := &cluster{
		account: a, name: name, settings: settings, logger: a.logger.With(zap.String("cluster", name)),
		life: lifetime.Held(), removed: make(chan struct{}),
		info: newInfo(), warned: cache.NewRecent[[2]string, struct{}](maxWarnings),
	}
	facts := settings.facts
	facts.TenantID = a.settings.Credentials.TenantID
	c.resolver = a.resources.Cluster(resolve.ClusterConfig{Cluster: facts, KubernetesVersion: settings.KubernetesVersion, Validate: body.Validate})
	c.machines = machine.NewStore(machine.Config{
		Clients: a.clients, Life: c.life, Pace: &a.pace, Locate: c.locate,
		MaxAge: a.settings.RefreshInterval, Window: a.settings.ConsistencyWindow,
	})
	launching := launch.Config{
		Cluster: name, Region: a.settings.Region, Board: a.board, Life: c.life, Logger: c.logger,
		Machines: c.machines, Pace: &a.pace, Networks: a.networks,
		Vocabulary: catalog.Vocabulary(), Catalog: c.catalogOf, Size: a.catalogs.Size, Shortages: a.shortages, Quota: a.quota,
		Window: a.settings.ConsistencyWindow, SweepInterval: sweepIntervals * a.settings.RefreshInterval,
	}
	if facts.Mode == nodeclass.ModeVM {
		launching.Tokens = token.New(settings.BootstrapTokenFile)
	}
	c.launcher = launch.New(launching)
	return c
}

// run takes the cluster's machines over, and does its background work.
func (c *cluster) run(ctx context.Context) {
	c.machines.TakeOver()
	c.life.Start()
	select {
	case <-ctx.Done():
	case <-c.removed:
	}
	c.life.Stop()
}

func (c *cluster) stop() {
	close(c.removed)
	c.life.Stop()
}

// locate keeps its last answer while AKS gives none, so that machines can still be found and deleted.
func (c *cluster) locate(ctx context.Context) (machine.Place, error) {
	facts, err := c.resolver.Facts(ctx, providers.ClusterInfo{})
	if last := c.lastPlace.Load(); err != nil && last != nil {
		return *last, nil
	}
	if providers.ReasonOf(err) == providers.NodeClassNotReady {
		return machine.Place{}, providers.Errorf(providers.CloudRefused, "%w", err)
	}
	if err == nil {
		err = c.account.takeGroup(facts.NodeResourceGroup, c.name)
	}
	if err != nil {
		return machine.Place{}, err
	}
	place := machine.Place{
		Subscription: facts.SubscriptionID, Region: facts.Region, ResourceGroup: facts.ResourceGroup, Cluster: facts.Name,
		NodeResourceGroup: facts.NodeResourceGroup, Pool: strings.ToLower(facts.MachinesPool),
	}
	if facts.Mode == nodeclass.ModeMachine {
		place.LaunchPool = place.Pool
	}
	c.lastPlace.Store(&place)
	return place, nil
}

func (c *cluster) Info() providers.Info { return c.info }

func (c *cluster) Home() providers.Home {
	account := c.account.settings
	return providers.Home{
		Account: account.SubscriptionID, Region: account.Region, Name: strings.ToLower(c.settings.ResourceGroup + "/" + c.settings.ClusterName),
	}
}

func (c *cluster) Changed() <-chan struct{} { return c.account.changed.Changed() }

func (c *cluster) ResolveNodeClass(ctx context.Context, class providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	return c.resolver.State(ctx, class, info)
}

// ReleaseNodeClass has nothing to remove: on Azure a class owns no resource.
func (c *cluster) ReleaseNodeClass(context.Context, providers.NodeClass) error { return nil }

func (c *cluster) Catalog(ctx context.Context, class providers.NodeClass, info providers.ClusterInfo) (*providers.Catalog, error) {
	selected, err := c.resolver.Selected(ctx, class, info)
	if err != nil {
		return nil, err
	}
	return c.catalogOf(ctx, selected)
}

func (c *cluster) catalogOf(ctx context.Context, class *nodeclass.Resolved) (*providers.Catalog, error) {
	return c.account.catalogs.For(ctx, catalog.Input{Class: class, VMMemoryOverhead: c.settings.VMMemoryOverheadPercent})
}

func (c *cluster) Create(ctx context.Context, request providers.Launch) (providers.Instance, error) {
	class, err := c.resolver.Ready(ctx, request.Class, request.Cluster)
	if err != nil {
		return providers.Instance{}, err
	}
	return c.launcher.Create(ctx, class, request)
}

func (c *cluster) Pending() []providers.PendingLaunch { return c.launcher.Pending() }

func (c *cluster) Await(ctx context.Context, claimUID string) error {
	return c.launcher.Await(ctx, claimUID)
}

func (c *cluster) Events() []providers.Event { return c.account.board.Open(c.name) }

func (c *cluster) Acknowledge(ctx context.Context, eventID string) error {
	return c.account.board.Acknowledge(ctx, c.name, eventID)
}
