package aws

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/notify"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/catalog"
	"sawmill.dev/sawmill/providers/aws/internal/fleet"
	"sawmill.dev/sawmill/providers/aws/internal/identity"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/aws/internal/interruption"
	"sawmill.dev/sawmill/providers/aws/internal/launch"
	"sawmill.dev/sawmill/providers/aws/internal/launchtemplate"
	"sawmill.dev/sawmill/providers/aws/internal/nodegroup"
	"sawmill.dev/sawmill/providers/aws/internal/recovery"
	"sawmill.dev/sawmill/providers/aws/internal/resolve"
	"sawmill.dev/sawmill/providers/internal/events"
	"sawmill.dev/sawmill/providers/internal/exposure"
	"sawmill.dev/sawmill/providers/internal/gate"
	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/shortage"
)

// account holds, once for all its clusters, what belongs to one AWS account and region.
type account struct {
	region   *region
	changed  notify.Signal
	settings accountSettings
	logger   *zap.Logger
	life     *lifetime.Group
	metrics  *exposure.Metrics
	// vacantSince is as in providers.AccountConfig.
	vacantSince time.Time

	clients   *awsapi.Clients
	shortages *shortage.Set[capacity.Pool]
	board     *events.Board
	resources *resolve.Account
	catalogs  *catalog.Catalogs
	templates *launchtemplate.Manager
	instances *instance.Store
	fleets    *fleet.Fleets
	finder    *recovery.Finder
	groups    *nodegroup.Account

	mu sync.RWMutex
	// clusters maps names in AWS to names in the config.
	clusters map[string]string
	// served is by the names in the config.
	served map[string]*cluster
	// launchers is the latest of each name in AWS. That of a removed cluster may still have launches open.
	launchers map[string]*launch.Launcher
}

func (c *cloud) OpenAccount(config providers.AccountConfig) (providers.Account, error) {
	a, err := c.connect(config)
	if err != nil {
		return nil, err
	}
	a.build()
	a.finder.Inherit(config.Note)
	if config.Replicated {
		a.catalogs.Start()
	}
	return a, nil
}

func (c *cloud) StandBy(ctx context.Context, config providers.AccountConfig, tried func()) error {
	a, err := c.connect(config)
	if err != nil {
		return err
	}
	a.life.Start()
	defer a.life.Stop()
	catalog.StandBy(ctx, a.catalogConfig(), tried)
	return nil
}

// connect returns an account that has only its clients.
func (c *cloud) connect(config providers.AccountConfig) (*account, error) {
	settings, err := readAccountSettings(config.Settings)
	if err != nil {
		return nil, err
	}
	if config.Replicated && settings.key().accountID == "" {
		return nil, config.Settings.Errorf("accountID", "replicas elect an account's owner by its ID; write its 12 digits")
	}
	sdk, err := settings.sdkConfig()
	if err != nil {
		return nil, config.Settings.Errorf("profile", "the AWS SDK's own settings cannot be read: %v", err)
	}
	a := &account{
		region:      c.region(settings.Region),
		settings:    settings,
		vacantSince: config.VacantSince,
		logger:      config.Logger,
		life:        lifetime.Held(),
		metrics:     exposure.New(c.config.Metrics, config.Name, config.Logger),
		clusters:    map[string]string{},
		served:      map[string]*cluster{},
		launchers:   map[string]*launch.Launcher{},
	}
	if c.config.HTTPClient != nil {
		sdk.HTTPClient = c.config.HTTPClient
	}
	sdk = settings.AssumeRole.apply(sdk)
	if settings.AccountID != "" {
		sdk = identity.Guard(sdk, settings.AccountID, a.life)
	}
	a.clients = awsapi.ForAccount(sdk, gate.Config{Account: config, Metrics: a.metrics, Budget: settings.APIBudget})
	return a, nil
}

func (a *account) ID() string {
	key := a.settings.key()
	if key.accountID != "" {
		return key.accountID + "/" + key.region
	}
	return fmt.Sprintf("%x/%s", sha256.Sum256(fmt.Appendf(nil, "%#v %q", key, key.accessKeyID.Reveal())), key.region)
}

func (a *account) catalogConfig() catalog.Config {
	return catalog.Config{
		Clients: a.clients, Life: a.life, Logger: a.logger, OnChange: a.changed.Notify,
		PriceFile: a.settings.prices, IsolatedVPC: a.settings.IsolatedVPC, SpotInterval: a.settings.SpotPriceInterval, Metrics: a.metrics,
		Shelves: &a.region.shelves, AccountID: a.ID(), Endpoint: a.settings.Endpoint,
	}
}

func (a *account) build() {
	clients, changed := a.clients, a.changed.Notify
	a.shortages, a.board = newShortages(changed), events.NewBoard(changed)
	a.resources = resolve.NewAccount(resolve.AccountConfig{
		Clients: clients, Life: a.life, Logger: a.logger, RefreshInterval: a.settings.RefreshInterval,
	})
	a.catalogs = catalog.New(a.catalogConfig())
	a.templates = launchtemplate.New(launchtemplate.Config{
		Clients: clients, Life: a.life, Logger: a.logger, IdleTTL: a.settings.LaunchTemplateTTL,
	})
	a.instances = instance.NewStore(instance.Config{
		Clients: clients, Life: a.life, MaxAge: a.settings.RefreshInterval, Window: a.settings.ConsistencyWindow,
	})
	a.fleets = fleet.New(fleet.Config{Clients: clients, Life: a.life, Instances: a.instances, OnChange: changed})
	a.groups = nodegroup.NewAccount(clients)
	a.finder = recovery.New(recovery.Config{Clients: clients, Life: a.life, Instances: a.instances})
	interruption.Watch(interruption.Config{
		Clients: clients, Life: a.life, Logger: a.logger, Instances: a.instances, Board: a.board, Shortages: a.shortages,
		Serves: a.serves, Queue: a.settings.InterruptionQueue, Interval: a.settings.RefreshInterval,
	})
}

func (a *account) AddCluster(name string, source providers.Settings) (providers.Provider, error) {
	settings, err := readClusterSettings(name, source)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for taken, other := range a.clusters {
		// IAM ignores case, so Blue would get blue's role.
		if strings.EqualFold(taken, settings.ClusterName) {
			return nil, source.Errorf("clusterName",
				"the cluster %q is also called %q in this account, so each would collect the other's machines or use its role; give them different names", other, taken)
		}
	}
	a.clusters[settings.ClusterName] = name
	added := newCluster(a, settings, a.logger.With(zap.String("cluster", name)))
	if earlier := a.launchers[settings.ClusterName]; earlier != nil {
		added.launcher.Succeed(earlier)
	}
	a.launchers[settings.ClusterName], a.served[name] = added.launcher, added
	return added, nil
}

func (a *account) RemoveCluster(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.served, name)
	for nameInAWS, inConfig := range a.clusters {
		if inConfig == name {
			delete(a.clusters, nameInAWS)
			a.templates.Forget(nameInAWS)
		}
	}
}

func (a *account) serves(nameInAWS string) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	_, ok := a.clusters[nameInAWS]
	return ok
}

func (a *account) Run(ctx context.Context) string {
	defer a.metrics.Show()()
	defer a.region.tell(&a.changed)()
	a.instances.TakeOver(a.vacantSince)
	a.life.Go(func(ctx context.Context) {
		// It warms the inventory, and shows wrong credentials at once.
		if err := a.instances.Sync(ctx, a.instances.TakenOver()); err != nil && ctx.Err() == nil {
			a.logger.Error("cannot reach the account", zap.Error(err))
		}
	})
	a.life.Start()
	<-ctx.Done()
	a.life.Stop()
	return a.finder.Note()
}
