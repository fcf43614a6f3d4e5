// Package tenancy runs the accounts and clusters that a config file lists, as the file and their owners change.
package tenancy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"sawmill.dev/sawmill/internal/notify"
	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/auth"
	"sawmill.dev/sawmill/server/internal/limits"
	"sawmill.dev/sawmill/server/internal/promise"
	"sawmill.dev/sawmill/server/internal/replica"
)

// Config says what to load. All but File and Clouds may be nil.
type Config struct {
	File   string
	Clouds []providers.Cloud
	// Elector is nil for a server that runs alone, and so owns every account.
	Elector *replica.Elector
	// Promises gets a book for each cluster while it is served.
	Promises *promise.Shelf
	// Guards passes its counts on with an account.
	Guards  *limits.Guards
	Logger  *zap.Logger
	Audit   *zap.Logger
	Metrics prometheus.Registerer
}

func (c Config) checking() CheckConfig {
	return CheckConfig{File: c.File, Clouds: c.Clouds, Replicated: c.Elector != nil}
}

// Registry is the config's accounts and clusters, and those of them that this replica serves.
type Registry struct {
	config  Config
	metrics *metrics
	spec    atomic.Pointer[spec]
	changed notify.Signal
	// firstLeases is the accounts of the file at loadedAt, and warmed has the leases whose slow data has been asked for.
	firstLeases map[string]*accountSpec
	loadedAt    time.Time
	warmed      sync.Map
	// asked holds a request to reload.
	asked chan struct{}
	// Only the goroutine that follows the file uses these, once it has started. keepers is by lease.
	file    fileState
	keepers map[string]*keeper
	pruning sync.RWMutex

	mu sync.RWMutex
	// served is by lease.
	served map[string]*opening
}

// Load reads a config file, and reports all its faults at once. It calls no cloud and starts nothing.
func Load(config Config) (*Registry, error) {
	config.Logger, config.Promises = cmp.Or(config.Logger, zap.NewNop()), cmp.Or(config.Promises, &promise.Shelf{})
	config.Guards = cmp.Or(config.Guards, &limits.Guards{})
	text, err := yamlfile.ReadBytes(config.File)
	if err != nil {
		return nil, err
	}
	loaded, err := parse(config.checking(), text)
	if err != nil {
		return nil, err
	}
	r := &Registry{
		config: config, asked: make(chan struct{}, 1), file: fileState{loaded: string(text)},
		keepers: map[string]*keeper{}, served: map[string]*opening{}, firstLeases: loaded.accounts, loadedAt: time.Now(),
	}
	r.spec.Store(loaded)
	if r.metrics = newMetrics(r); config.Metrics != nil {
		err = config.Metrics.Register(r.metrics)
	}
	return r, err
}

// Start runs the accounts and follows the file until stop, which hands the accounts over and waits
// for them. The end of ctx ends only the reloads, because open launches still need their accounts then.
func (r *Registry) Start(ctx context.Context) (stop func()) {
	r.apply(r.spec.Load())
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() { r.follow(ctx) })
	return sync.OnceFunc(func() {
		cancel()
		following.Wait()
		var retiring sync.WaitGroup
		for _, k := range r.keepers {
			retiring.Go(k.retire)
		}
		retiring.Wait()
	})
}

// Cluster finds a cluster that this replica serves.
func (r *Registry) Cluster(name string) (*Cluster, error) {
	current := r.spec.Load()
	spec, ok := current.clusters[name]
	if !ok {
		return nil, providers.FieldErrorf(apierror.UnknownCluster, "cluster",
			"the server's config has no cluster %q; %s", name, suggest.Fix(name, current.clusterNames()))
	}
	if _, cluster := r.running(spec.account.lease, name); cluster != nil {
		return cluster, nil
	}
	return nil, providers.Errorf(apierror.NoOwner, "this replica does not serve the cluster %q just now; repeat the call", name)
}

// running returns what this replica serves of an account and one of its clusters.
func (r *Registry) running(lease, cluster string) (*opening, *Cluster) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	account := r.served[lease]
	if account == nil || account.tenure.Fence() != nil {
		return nil, nil
	}
	return account, account.clusters[cluster]
}

// Account is one account and region of the config, at one moment.
type Account struct {
	Name  string
	Cloud string
	// Clusters are the names of its clusters, in order.
	Clusters []string
	// Owner is the address of the replica that serves it. It is empty if none does, or if the server runs alone.
	Owner string
	// Running is nil unless this replica serves it.
	Running providers.Account
}

// Accounts lists the config's accounts, whoever serves them, in the order of their names.
func (r *Registry) Accounts() []Account {
	current := r.spec.Load()
	var accounts []Account
	for lease, spec := range current.accounts {
		account := Account{Name: spec.name, Cloud: spec.cloud.Name(), Clusters: current.clustersOf(lease)}
		if running, _ := r.running(lease, ""); running != nil {
			if account.Running = running.Account; r.config.Elector != nil {
				account.Owner = r.config.Elector.Address()
			}
		} else if owner := r.owner(lease); owner != nil {
			account.Owner = owner.Address
		}
		accounts = append(accounts, account)
	}
	slices.SortFunc(accounts, func(a, b Account) int { return cmp.Compare(a.Name, b.Name) })
	return accounts
}

// Owner returns a connection to the other replica that serves an account. Calls on it are made in
// the name of the caller in their context, and are not forwarded again.
func (r *Registry) Owner(account string) (grpc.ClientConnInterface, error) {
	if spec := r.spec.Load().account(account); spec != nil {
		if owner := r.owner(spec.lease); owner != nil {
			return owner.Conn, nil
		}
	}
	return nil, providers.Errorf(apierror.NoOwner, "no other replica serves the account %q", account)
}

func (r *Registry) owner(lease string) *replica.Owner {
	if r.config.Elector == nil {
		return nil
	}
	return r.config.Elector.Owner(lease)
}

// Policy says who may call.
func (r *Registry) Policy() *auth.Policy { return r.spec.Load().policy }

// ClusterNames returns the names of the config's clusters, in order.
func (r *Registry) ClusterNames() []string { return r.spec.Load().clusterNames() }
