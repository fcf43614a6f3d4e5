// Package route takes each call to the replica that serves its cluster or account.
package route

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"sawmill.dev/sawmill/internal/trailer"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/auth"
	"sawmill.dev/sawmill/server/internal/replica"
	"sawmill.dev/sawmill/server/internal/tenancy"
)

// retryPause lies between two tries at an owner that is still opening its account, or is handing it over.
const retryPause = 50 * time.Millisecond

// errUnserved means that a call surely has not run, and so may be sent again.
var errUnserved = errors.New("the owner has not taken the call")

// Config describes a Router.
type Config struct {
	Clusters *tenancy.Registry
	// Elector is nil for a server that runs alone.
	Elector *replica.Elector
	// Patience is how long a call waits for an owner.
	Patience time.Duration
	Metrics  prometheus.Registerer
}

// Router holds the interceptors. A request is routed by its field "cluster", or else by "account".
// One with neither, or with a name that the config lacks, is left to its handler.
type Router struct {
	config    Config
	forwarded *prometheus.CounterVec
	unowned   *prometheus.CounterVec
}

// New returns a Router.
func New(config Config) (*Router, error) {
	r := &Router{
		config: config,
		forwarded: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sawmill_forwarded_calls_total", Help: "Calls and streams sent on to the account's owner, by result: answered, or cut by the owner's loss.",
		}, []string{"account", "result"}),
		unowned: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sawmill_unowned_calls_total", Help: "Calls that gave up waiting for the account to have an owner.",
		}, []string{"account"}),
	}
	return r, errors.Join(config.Metrics.Register(r.forwarded), config.Metrics.Register(r.unowned))
}

// call is a request, and the two ways to serve it.
type call struct {
	request proto.Message
	// here takes a nil tenure for a request that belongs to no account.
	here func(tenure *tenancy.Tenure) error
	// there returns errUnserved if the owner has done nothing. reach bounds its wait for a connection.
	there func(reach context.Context, owner *replica.Owner) error
}

func (r *Router) route(ctx context.Context, c call) error {
	cluster, account := namesOf(c.request)
	if cluster == "" && account == "" {
		return c.here(nil)
	}
	growOlder := aging(ctx, r.config.Elector, c.request)
	switch place := r.config.Clusters.Place(cluster, account); {
	case place.Here != nil || place.Account == "":
		growOlder()
		return c.here(place.Here)
	case auth.CallerOf(ctx).Forwarded:
		markUnserved(ctx)
		return providers.Errorf(apierror.NoOwner, "the replica that was asked does not serve the account %q; repeat the call", place.Account)
	}
	waiting, cancel := context.WithTimeout(ctx, r.patience(ctx))
	defer cancel()
	for {
		place := r.config.Clusters.AwaitPlace(waiting, cluster, account)
		growOlder()
		if place.Here != nil || place.Account == "" {
			return c.here(place.Here)
		}
		if place.Owner != nil {
			if err := c.there(waiting, place.Owner); !errors.Is(err, errUnserved) {
				return r.relay(ctx, place, err)
			}
		}
		select {
		case <-time.After(retryPause):
		case <-waiting.Done():
			return r.giveUp(ctx, place)
		}
	}
}

// patience ends before the caller's deadline, so that the caller learns why.
func (r *Router) patience(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(r.config.Patience, time.Until(deadline)/10*9)
	}
	return r.config.Patience
}

func (r *Router) giveUp(ctx context.Context, place tenancy.Place) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	markUnserved(ctx)
	r.unowned.WithLabelValues(place.Account).Inc()
	if place.Owner != nil {
		return providers.Errorf(apierror.NoOwner, "the replica at %s owns the account %q, but takes no calls from this one; repeat the call, or check its address and certificate",
			place.Owner.Address, place.Account)
	}
	return providers.Errorf(apierror.NoOwner, "no replica serves the account %q just now; repeat the call, or see the server's log", place.Account)
}

func markUnserved(ctx context.Context) {
	_ = grpc.SetTrailer(ctx, metadata.Pairs(trailer.Unserved, "true")) // Without it the caller only assumes less.
}

func namesOf(request proto.Message) (cluster, account string) {
	if named, ok := request.(interface{ GetCluster() string }); ok {
		cluster = named.GetCluster()
	}
	if named, ok := request.(interface{ GetAccount() string }); ok {
		account = named.GetAccount()
	}
	return cluster, account
}
