package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/catalog"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/aws/internal/launch"
	"sawmill.dev/sawmill/providers/aws/internal/launchtemplate"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/resolve"
)

// cluster is one cluster's providers.Provider.
type cluster struct {
	account   *account
	settings  clusterSettings
	info      providers.Info
	shortages capacity.Shortages
	resolver  *resolve.Resolver
	templates *launchtemplate.Templates
	launcher  *launch.Launcher
}

var _ providers.Housed = (*cluster)(nil)

func newCluster(a *account, settings clusterSettings, logger *zap.Logger) *cluster {
	c := &cluster{
		account:   a,
		settings:  settings,
		info:      newInfo(settings),
		shortages: capacity.Shortages{Everyone: a.region.shortages, Account: a.shortages, Cluster: newShortages(a.changed.Notify)},
		templates: a.templates.Cluster(settings.ClusterName),
	}
	resolving := resolve.ClusterConfig{
		Name:              settings.ClusterName,
		Endpoint:          settings.ClusterEndpoint,
		CABundle:          settings.ClusterCABundle,
		KubernetesVersion: settings.KubernetesVersion,
		ServiceCIDR:       settings.ServiceCIDR,
		DNSIP:             settings.dnsIP,
		Allow:             settings.Allow,
		IsolatedVPC:       a.settings.IsolatedVPC,
		Validate:          c.validate,
		ProfileInUse:      c.profileInUse,
	}
	if !settings.DisableDryRun {
		resolving.DryRun = func(ctx context.Context, class *nodeclass.Resolved) error {
			return blameDisks(c.launcher.DryRun(ctx, class))
		}
	}
	c.resolver = a.resources.Cluster(resolving)
	c.launcher = launch.New(launch.Config{
		Cluster:    settings.ClusterName,
		Life:       a.life,
		Logger:     logger,
		Vocabulary: newVocabulary(c.info),
		Shortages:  c.shortages,
		Templates:  c.templates,
		Fleets:     a.fleets,
		Finder:     a.finder,
		Ready:      c.resolver.Ready,
		Catalog:    c.catalogOf,
	})
	return c
}

// blameDisks names the field when EC2 refuses a NodeClass's volumes.
func blameDisks(err error) error {
	code := awsapi.Code(err)
	if code == "InvalidBlockDeviceMapping" || strings.HasPrefix(code, "InvalidSnapshot") ||
		(code == "InvalidParameterCombination" && strings.Contains(err.Error(), "volume")) {
		return &providers.Error{Reason: providers.ReasonOf(err), Field: "spec.blockDeviceMappings", Err: err}
	}
	return err
}

func (c *cluster) Info() providers.Info { return c.info }

func (c *cluster) Home() providers.Home {
	key := c.account.settings.key()
	return providers.Home{Account: key.accountID, Region: key.region, Name: c.settings.ClusterName}
}

func (c *cluster) Changed() <-chan struct{} { return c.account.changed.Changed() }

func (c *cluster) ResolveNodeClass(ctx context.Context, class providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	return c.resolver.State(ctx, class, info)
}

func (c *cluster) ReleaseNodeClass(ctx context.Context, class providers.NodeClass) error {
	_, err := c.templates.DeleteAll(ctx, class.Name)
	return errors.Join(err, c.resolver.Release(ctx, class))
}

func (c *cluster) Catalog(ctx context.Context, class providers.NodeClass, info providers.ClusterInfo) (*providers.Catalog, error) {
	selected, err := c.resolver.Selected(ctx, class, info)
	if err != nil {
		return nil, err
	}
	return c.catalogOf(ctx, selected, class.ObservedMemory)
}

func (c *cluster) Create(ctx context.Context, request providers.Launch) (providers.Instance, error) {
	class, err := c.resolver.SelectedForLaunch(ctx, request.Class, request.Cluster)
	if err != nil {
		return providers.Instance{}, err
	}
	return c.launcher.Create(ctx, class, request)
}

func (c *cluster) Events() []providers.Event { return c.account.board.Open(c.settings.ClusterName) }

func (c *cluster) Acknowledge(ctx context.Context, eventID string) error {
	return c.account.board.Acknowledge(ctx, c.settings.ClusterName, eventID)
}

func (c *cluster) catalogOf(ctx context.Context, class *nodeclass.Resolved, observed []providers.ObservedMemory) (*providers.Catalog, error) {
	input := c.catalogInput(class)
	input.Observed, input.Shortages, input.ReservationRoom = observed, c.shortages.Snapshot(), c.account.fleets.ReservationRoom(class)
	return c.account.catalogs.For(ctx, input)
}

// catalogInput has what decides the types' labels.
func (c *cluster) catalogInput(class *nodeclass.Resolved) catalog.Input {
	return catalog.Input{Class: class, VMMemoryOverhead: c.settings.VMMemoryOverheadPercent, ReservedENIs: c.settings.ReservedENIs}
}

func (c *cluster) validate(ctx context.Context, class *nodeclass.Resolved) error {
	return c.templates.Check(ctx, class, false)
}

func (c *cluster) profileInUse(ctx context.Context, profile string) (bool, error) {
	instances, err := c.account.instances.List(ctx, c.settings.ClusterName)
	return slices.ContainsFunc(instances, func(i *instance.Instance) bool { return i.InstanceProfile == profile }), err
}
