// Package fleet holds the clusters' reports, and joins them with what the clouds know.
package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"sawmill.dev/sawmill/internal/suggest"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/promise"
	"sawmill.dev/sawmill/server/internal/tenancy"
)

const (
	// accountPatience is how long one account may hold up a view of several.
	accountPatience = 8 * time.Second
	// cloudPatience is the longest that any view waits for a cloud.
	cloudPatience = 25 * time.Second
)

// Registry is the part of a tenancy.Registry that the views need.
type Registry interface {
	Accounts() []tenancy.Account
	Cluster(name string) (*tenancy.Cluster, error)
	Owner(account string) (grpc.ClientConnInterface, error)
}

// Promises lists a cluster's launches.
type Promises interface {
	List(cluster string) []promise.Promise
}

// Config describes a Fleet.
type Config struct {
	Clusters Registry
	Promises Promises
	Logger   *zap.Logger
}

// Fleet is safe for concurrent use.
type Fleet struct {
	config  Config
	history history
}

// New returns a Fleet, which has no history until Start.
func New(config Config) *Fleet { return &Fleet{config: config} }

// scope is a request that selects a part of the fleet.
type scope interface {
	GetCluster() string
	GetAccount() string
}

// selectAccounts returns the selected accounts, each with only its selected clusters.
func (f *Fleet) selectAccounts(in scope) ([]tenancy.Account, error) {
	accounts := f.config.Clusters.Accounts()
	name := in.GetAccount()
	if in.GetCluster() != "" {
		cluster, err := f.config.Clusters.Cluster(in.GetCluster())
		if err != nil {
			return nil, err
		}
		if name != "" && name != cluster.Account {
			return nil, providers.FieldErrorf(providers.InvalidRequest, "account",
				"the cluster %q is in the account %q, not %q; name only one of the two", cluster.Name, cluster.Account, name)
		}
		name = cluster.Account
	}
	if name == "" {
		return accounts, nil
	}
	var known []string
	for _, account := range accounts {
		if account.Name == name {
			if in.GetCluster() != "" {
				account.Clusters = []string{in.GetCluster()}
			}
			return []tenancy.Account{account}, nil
		}
		known = append(known, account.Name)
	}
	return nil, providers.FieldErrorf(providers.InvalidRequest, "account", "the server's config has no account %q; %s", name, suggest.Fix(name, known))
}

// accountView gets an account's part of a view.
type accountView[T any] struct {
	// here serves an account of this replica.
	here func(context.Context, tenancy.Account) []T
	// there asks another replica.
	there func(ctx context.Context, owner pb.FleetServiceClient, account string) ([]T, error)
	// failed stands in for an account that gave nothing.
	failed func(tenancy.Account, *pb.Fault) []T
}

// gather asks the selected accounts side by side, so that none can hide another.
func gather[T any](ctx context.Context, f *Fleet, in scope, view accountView[T]) ([]T, error) {
	accounts, err := f.selectAccounts(in)
	if err != nil {
		return nil, err
	}
	if len(accounts) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, accountPatience)
		defer cancel()
	}
	parts := make([][]T, len(accounts))
	var asking sync.WaitGroup
	for i, account := range accounts {
		asking.Go(func() {
			var err error
			if parts[i], err = view.ask(ctx, f, in, account); err != nil {
				parts[i] = view.failed(account, faultOf(err))
			}
		})
	}
	asking.Wait()
	return slices.Concat(parts...), nil
}

func (v accountView[T]) ask(ctx context.Context, f *Fleet, in scope, account tenancy.Account) ([]T, error) {
	switch {
	case account.Running != nil:
		ctx, cancel := withCloudPatience(ctx)
		defer cancel()
		return v.here(ctx, account), nil
	case in.GetCluster() != "":
		// The owner's answer would show the account's other clusters.
		return nil, providers.Errorf(apierror.NoOwner, "this replica has just lost the account %q; repeat the call", account.Name)
	}
	owner, err := f.config.Clusters.Owner(account.Name)
	if err != nil {
		return nil, err
	}
	return v.there(ctx, pb.NewFleetServiceClient(owner), account.Name)
}

// withCloudPatience ends before ctx does, which leaves time to answer without the cloud.
func withCloudPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	patience := cloudPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)*3/4)
	}
	return context.WithTimeout(ctx, patience)
}

// faultOf describes an error of this replica, or another's answer.
func faultOf(err error) *pb.Fault {
	answer, remote := status.FromError(err)
	switch reason := providers.ReasonOf(err); {
	case reason != "":
		return &pb.Fault{Reason: string(reason), Message: apierror.Message(err)}
	case errors.Is(err, context.DeadlineExceeded):
		return &pb.Fault{Reason: string(providers.CloudUnavailable), Message: "the cloud did not answer in time: " + apierror.Message(err)}
	case !remote:
		return &pb.Fault{Message: apierror.Message(err)}
	}
	if info := apierror.InfoOf(answer); info != nil {
		return &pb.Fault{Reason: info.GetReason(), Message: answer.Message()}
	}
	return &pb.Fault{Reason: string(apierror.NoOwner), Message: "the replica that serves the account did not answer: " + answer.Message()}
}
