// Package resolve turns an EC2NodeClass into what it selects in the cloud.
package resolve

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers/aws/internal/ami"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/controlplane"
	"sawmill.dev/sawmill/providers/aws/internal/network"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/placement"
	"sawmill.dev/sawmill/providers/aws/internal/profile"
	"sawmill.dev/sawmill/providers/aws/internal/reservation"
	"sawmill.dev/sawmill/providers/aws/internal/rights"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	defaultRefreshInterval = time.Minute
	// maxStale is how long an answer of EC2's serves once it is no longer fresh, while refreshes fail.
	maxStale   = 15 * time.Minute
	maxClasses = 512
)

// AccountConfig is the settings of one account and region.
type AccountConfig struct {
	Clients *awsapi.Clients
	Life    *lifetime.Group
	Logger  *zap.Logger
	// RefreshInterval is how long a listing is fresh, one minute by default. Answers that change
	// less often last a multiple of it.
	RefreshInterval time.Duration
}

// Account holds what the clusters of one account and region share.
type Account struct {
	clients      *awsapi.Clients
	caching      cache.Config
	network      *network.Finder
	images       *ami.Finder
	reservations *reservation.Finder
	placement    *placement.Finder
}

// NewAccount calls no cloud and starts nothing.
func NewAccount(config AccountConfig) *Account {
	clients := config.Clients
	caching := cache.Config{
		Life:    config.Life,
		Logger:  cmp.Or(config.Logger, zap.NewNop()),
		Refresh: cmp.Or(config.RefreshInterval, defaultRefreshInterval),
		Grace:   maxStale,
	}
	return &Account{
		clients:      clients,
		caching:      caching,
		network:      network.New(clients.EC2, caching),
		images:       ami.New(clients, caching),
		reservations: reservation.New(clients.EC2, caching),
		placement:    placement.New(clients.EC2, caching),
	}
}

// ClusterConfig is the settings of one cluster. Only Name is needed.
type ClusterConfig struct {
	// Name is the cluster's name in AWS.
	Name string

	// These outrank what the cluster says, which outranks EKS. CABundle is PEM text.
	Endpoint          string
	CABundle          string
	KubernetesVersion string
	ServiceCIDR       string
	DNSIP             netip.Addr

	// Allow is what the cluster may use besides what is tagged for it.
	Allow rights.Allow
	// IsolatedVPC forbids calls to IAM, and so NodeClasses with a role.
	IsolatedVPC bool
	// Validate checks a class whose other conditions hold. An InvalidNodeClass, NodeClassNotReady or
	// CloudRefused error makes ValidationSucceeded false, with its readiness.Reason if it
	// has one. Any other makes it unknown. Its context is the account's, not a request's.
	Validate func(ctx context.Context, resolved *nodeclass.Resolved) error
	// DryRun is like Validate, and follows it in State only: a launch is its own test.
	DryRun func(ctx context.Context, resolved *nodeclass.Resolved) error
	// ProfileInUse reports whether any machine has an instance profile. Without it, a class's old
	// profiles stay until the class is released.
	ProfileInUse func(ctx context.Context, name string) (bool, error)
}

// Cluster returns the resolver of one cluster. It calls no cloud.
func (a *Account) Cluster(config ClusterConfig) *Resolver {
	caching := a.caching
	caching.Logger = caching.Logger.With(zap.String("cluster", config.Name))
	may := rights.New(rights.Config{Cluster: config.Name, Allow: config.Allow, Clients: a.clients, Cache: caching, NoIAM: config.IsolatedVPC})
	return &Resolver{
		account: a,
		rights:  may,
		facts: controlplane.New(a.clients.EKS, caching, nodeclass.Cluster{
			Name: config.Name, Endpoint: config.Endpoint, CABundle: config.CABundle,
			Version: config.KubernetesVersion, ServiceCIDR: config.ServiceCIDR, DNSIP: config.DNSIP,
		}),
		profiles: profile.New(profile.Config{
			IAM: a.clients.IAM, Cache: caching, Region: a.clients.Region, Cluster: config.Name, Rights: may,
			Isolated: config.IsolatedVPC, InUse: config.ProfileInUse,
		}),
		validate: config.Validate,
		dryRun:   config.DryRun,
		verdicts: cache.New[digest, verdict](caching, "a NodeClass's validation"),
		classes:  cache.NewRecent[digest, *memo](maxClasses),
	}
}
