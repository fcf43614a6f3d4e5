package server

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"time"

	"google.golang.org/grpc"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"sawmill.dev/sawmill/internal/tracing"
	"sawmill.dev/sawmill/server/internal/auth"
	"sawmill.dev/sawmill/server/internal/replica"
	"sawmill.dev/sawmill/server/internal/route"
)

// DefaultLeaseDuration lets launches resume within 20 seconds of an owner's death.
const DefaultLeaseDuration = 15 * time.Second

// ownerPatience is how long a call waits for an owner, beyond the time that a dead one's Lease lasts.
const ownerPatience = 5 * time.Second

// Replicas makes a server one of several, which elect an owner for each account.
type Replicas struct {
	// Leases is those of the namespace that the replicas share.
	Leases coordinationv1.LeaseInterface
	// Address is the host and port at which the others reach this one.
	Address string
	// LeaseDuration is in whole seconds. Zero means DefaultLeaseDuration.
	LeaseDuration time.Duration
}

func (r *Replicas) leaseDuration() time.Duration {
	return cmp.Or(r.LeaseDuration, DefaultLeaseDuration)
}

// patience is how long a call waits for its account to be served.
func (r *Replicas) patience() time.Duration {
	if r == nil {
		return ownerPatience
	}
	return r.leaseDuration() + ownerPatience
}

// check takes a server that runs alone too.
func (r *Replicas) check(secured bool) error {
	if r == nil || secured {
		return nil
	}
	if host, _, _ := net.SplitHostPort(r.Address); !auth.IsLoopback(host) {
		return fmt.Errorf(`the advertised address %q is not loopback, and the config has no TLS or authentication under "security"; set those up`, r.Address)
	}
	return nil
}

// newElector returns nil for a server that runs alone.
func (s *Server) newElector(config Config) (*replica.Elector, error) {
	if config.Replicas == nil {
		return nil, nil
	}
	return replica.New(replica.Config{
		Leases: config.Replicas.Leases, Address: config.Replicas.Address, Duration: config.Replicas.leaseDuration(),
		DialOptions: func() []grpc.DialOption {
			return slices.Concat(route.DialOptions(), s.gate.ReplicaDialOptions(), tracing.DialOptions(config.Traces))
		},
		Logger: s.logger, Metrics: config.Metrics,
	})
}
