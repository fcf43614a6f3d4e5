// Package rollout replaces, scales and removes the nodes of a pool, and drains nodes. It makes every
// Kubernetes call itself, and every cloud call through the server. It serves sawmillctl, and is not a supported API.
package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/rollout/internal/autoscaling"
	"sawmill.dev/sawmill/client/rollout/internal/drain"
	"sawmill.dev/sawmill/client/rollout/internal/karpenter"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/record"
	"sawmill.dev/sawmill/client/rollout/internal/settings"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

type (
	// Node is a machine of a pool, and its Node.
	Node = pool.Node
	// Blocker is something that keeps a node from being replaced.
	Blocker = drain.Blocker
	// Goal is what a rollout is for.
	Goal = record.Goal
	// Strategy says who replaces the nodes.
	Strategy = record.Strategy
)

// The goals and the strategies.
const (
	Update       = record.Update
	Scale        = record.Scale
	Decommission = record.Decommission

	Rolling = record.Rolling
	Mark    = record.Mark
)

// Config says which cluster to work on.
type Config struct {
	// Cluster is its name in the server's config.
	Cluster string
	Kube    client.Client
	Groups  sawmillv1.NodeGroupServiceClient
	// Runner names this process to other operators. No two processes may share it.
	Runner string
	// Progress receives a line for each step of long work. It may be nil.
	Progress func(line string)
	// SkipClusterCheck goes on although nothing shows that Kube reaches Cluster.
	SkipClusterCheck bool
}

// Manager works on a cluster's pools.
type Manager struct{ cfg Config }

// New returns a Manager.
func New(cfg Config) *Manager { return &Manager{cfg: cfg} }

// Flags returns a flag for each setting of a rollout.
func Flags() *pflag.FlagSet { return new(settings.Settings).Flags() }

// DrainFlags returns a flag for each setting of a drain.
func DrainFlags() *pflag.FlagSet { return new(settings.Drain).Flags() }

var errAborted = errors.New("the rollout was aborted")

// IsRefusal says whether an error is an answer, not a failure to get one: the work is blocked,
// unsafe to continue, in other hands, or called off.
func IsRefusal(err error) bool {
	return is[*pool.StoppedError](err) || is[*drain.GuardedError](err) || is[*record.HeldError](err) ||
		errors.Is(err, errAborted) || errors.Is(err, record.ErrNone) || sawmill.ReasonOf(err) == sawmillv1.ErrorReason_ERROR_REASON_POOL_LOCKED
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (m *Manager) store(name string) record.Store { return record.Store{Kube: m.cfg.Kube, Pool: name} }

// unfinished returns the pool's rollout, or record.ErrNone.
func (m *Manager) unfinished(ctx context.Context, name string) (record.Record, error) {
	r, err := m.store(name).Get(ctx)
	if err == nil && r.Cluster != m.cfg.Cluster {
		return r, fmt.Errorf("the kubeconfig reaches cluster %q, not %q, going by the rollout of pool %s; check --cluster, --kubeconfig and --context", r.Cluster, m.cfg.Cluster, name)
	}
	return r, err
}

func (m *Manager) karpenter(name string, change karpenter.Change) karpenter.Backend {
	return karpenter.Backend{Kube: m.cfg.Kube, Groups: m.cfg.Groups, Cluster: m.cfg.Cluster, Pool: name, Change: change}
}

func (m *Manager) backend(r record.Record, change karpenter.Change) pool.Backend {
	if r.Profile == pool.Karpenter {
		return m.karpenter(r.Pool, change)
	}
	return autoscaling.Backend{Kube: m.cfg.Kube, Groups: m.cfg.Groups, Cluster: m.cfg.Cluster, Pool: r.Pool}
}
