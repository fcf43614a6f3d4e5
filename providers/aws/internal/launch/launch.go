// Package launch turns a claim into exactly one instance.
package launch

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/fleet"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/aws/internal/launchtemplate"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/plan"
	"sawmill.dev/sawmill/providers/aws/internal/recovery"
	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/origin"
	"sawmill.dev/sawmill/providers/internal/selection"
)

const (
	// timeout ends a launch before Karpenter gives its claim up, at 5 minutes.
	timeout = 4 * time.Minute
	// managedWait is how long a NodeClaim's launch waits for the budget, in all. It ends before the shim's
	// call does, since Karpenter may delete the claim whenever Create fails. A launch that stayed
	// in the queue would then spend the scarce tokens on an orphan.
	managedWait = time.Minute
	// leastWait gives a late retry its chance.
	leastWait = 5 * time.Second
	// maxPlans is how many sets of candidates one launch tries. Karpenter then plans anew.
	maxPlans = 4
	// maxRejoins is how often a claim that a fleet left out for a passing cause joins another.
	maxRejoins = 8
	// maxProfileWaits gives EC2 about half a minute to learn of a new instance profile.
	maxProfileWaits = 11
)

// Config sets up a Launcher for one cluster.
type Config struct {
	// Cluster is the cluster's name in AWS.
	Cluster    string
	Life       *lifetime.Group
	Logger     *zap.Logger
	Vocabulary selection.Vocabulary
	Shortages  capacity.Shortages
	Templates  *launchtemplate.Templates
	Fleets     *fleet.Fleets
	Finder     *recovery.Finder
	// Ready returns a class with its instance profile, which it may create. It is called only once a
	// claim is known to be launchable, so that bad input creates nothing.
	Ready func(ctx context.Context, class providers.NodeClass, cluster providers.ClusterInfo) (*nodeclass.Resolved, error)
	// Catalog returns a class's catalog, with the shortages that hold now.
	Catalog func(ctx context.Context, class *nodeclass.Resolved, observed []providers.ObservedMemory) (*providers.Catalog, error)
}

// Launcher launches for one cluster.
type Launcher struct {
	config Config
	claims *lifetime.Flights[string, *instance.Instance]
}

// New returns a Launcher.
func New(config Config) *Launcher {
	return &Launcher{config: config, claims: &lifetime.Flights[string, *instance.Instance]{}}
}

// Succeed makes Create join the launches that an earlier Launcher of the cluster still has open. Call it before any Create.
func (l *Launcher) Succeed(earlier *Launcher) { l.claims = earlier.claims }

// Create returns the claim's live instance, and launches one if it has none. Calls for one claim
// share one launch, which goes on when ctx ends.
func (l *Launcher) Create(ctx context.Context, class *nodeclass.Resolved, launch providers.Launch) (providers.Instance, error) {
	launched, err := l.claims.Do(origin.Urgent(ctx), l.config.Life, launch.Claim.UID, func(ctx context.Context) (*instance.Instance, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		launched, err := l.findOrLaunch(ctx, class, launch)
		return launched, l.withShortfall(ctx, class, launch, err)
	})
	if err != nil {
		return providers.Instance{}, err
	}
	catalog, err := l.config.Catalog(ctx, class, launch.Class.ObservedMemory)
	if err != nil {
		return providers.Instance{}, err
	}
	return answer(launched, class, catalog, launch)
}

// EnsureTemplates returns the templates that Create would launch from.
func (l *Launcher) EnsureTemplates(ctx context.Context, class *nodeclass.Resolved, launch providers.Launch) ([]launchtemplate.Template, error) {
	matching, err := l.matching(ctx, class, launch)
	if err != nil {
		return nil, err
	}
	order, err := l.prepare(ctx, class, launch, matching)
	if err != nil {
		return nil, err
	}
	return order.Templates, nil
}

func (l *Launcher) findOrLaunch(ctx context.Context, class *nodeclass.Resolved, launch providers.Launch) (*instance.Instance, error) {
	if known := l.config.Finder.Known(ctx, l.config.Cluster, launch.Claim); known != nil {
		return known, nil
	}
	// Before the search, which may wait, so that a claim that nothing meets is refused at once.
	matching, err := l.matching(ctx, class, launch)
	if err != nil {
		return nil, err
	}
	if found, err := l.config.Finder.Find(ctx, l.config.Cluster, launch.Claim); found != nil || err != nil {
		return found, err
	}
	var setbacks setbacks
	began := time.Now()
	for {
		order, err := l.prepare(ctx, class, launch, matching)
		if err != nil {
			return nil, err
		}
		launched, err := l.send(ctx, order, began)
		if err == nil {
			l.config.Logger.Info("launched an instance", zap.String("claim", launch.Claim.Name),
				zap.String("providerID", launched.ProviderID()), zap.String("type", launched.Type), zap.String("capacityType", launched.CapacityType))
			return launched, nil
		}
		if err := l.prepareRetry(ctx, order, err, &setbacks); err != nil {
			return nil, err
		}
		if matching, err = l.matching(ctx, class, launch); err != nil {
			return nil, err
		}
	}
}

func (l *Launcher) send(ctx context.Context, order *fleet.Order, began time.Time) (*instance.Instance, error) {
	if order.Claim.Managed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(managedWait-time.Since(began), leastWait))
		defer cancel()
	}
	return l.config.Fleets.Launch(ctx, order)
}

// setbacks counts the failures that one launch has gone on from.
type setbacks struct{ shortages, staleTemplates, rejoins, profileWaits int }

// prepareRetry returns nil if another fleet is worth trying and cannot launch a second instance.
func (l *Launcher) prepareRetry(ctx context.Context, order *fleet.Order, failure error, count *setbacks) error {
	switch {
	case errors.Is(failure, fleet.ErrInDoubt):
		l.config.Finder.Doubt(l.config.Cluster, order.Claim.UID)
	case errors.Is(failure, fleet.ErrShort):
		if count.shortages++; count.shortages < maxPlans {
			return nil
		}
		return providers.Errorf(providers.InsufficientCapacity,
			"EC2 had none of the cheapest instance types that meet the claim (%w); allow other types or zones, or retry later", failure)
	case errors.Is(failure, fleet.ErrStaleTemplate):
		l.invalidate(order)
		if count.staleTemplates++; count.staleTemplates == 1 {
			return nil
		}
	case errors.Is(failure, fleet.ErrPassing):
		if count.rejoins++; count.rejoins <= maxRejoins && sleep.For(ctx, awsapi.Backoff(count.rejoins)) == nil {
			return nil
		}
	case errors.Is(failure, fleet.ErrNewProfile):
		if count.profileWaits++; count.profileWaits <= maxProfileWaits && sleep.For(ctx, awsapi.Backoff(count.profileWaits)) == nil {
			return nil
		}
	}
	return failure
}

// invalidate forgets all of an order's templates, since EC2 does not say reliably which one is missing.
func (l *Launcher) invalidate(order *fleet.Order) {
	for _, template := range order.Templates {
		l.config.Templates.Invalidate(template.Name)
	}
}

func (l *Launcher) matching(ctx context.Context, class *nodeclass.Resolved, launch providers.Launch) ([]providers.InstanceType, error) {
	catalog, err := l.config.Catalog(ctx, class, launch.Class.ObservedMemory)
	if err != nil {
		return nil, err
	}
	return l.config.Vocabulary.Matching(catalog, launch)
}

func (l *Launcher) prepare(
	ctx context.Context, class *nodeclass.Resolved, launch providers.Launch, matching []providers.InstanceType,
) (*fleet.Order, error) {
	made, err := l.affordablePlan(ctx, class, launch, matching)
	if err != nil {
		return nil, err
	}
	class, err = l.config.Ready(ctx, launch.Class, launch.Cluster)
	if err != nil {
		return nil, err
	}
	return l.order(ctx, class, launch, made)
}

func (l *Launcher) order(ctx context.Context, class *nodeclass.Resolved, launch providers.Launch, made plan.Plan) (*fleet.Order, error) {
	templates, err := l.config.Templates.Ensure(ctx, launchtemplate.Request{
		Class:         class,
		Claim:         launch.Claim,
		InstanceTypes: made.Types,
		CapacityType:  made.CapacityType,
		Tenancy:       made.Tenancy,
		Partition:     made.Partition,
	})
	if err != nil {
		return nil, err
	}
	return &fleet.Order{
		Claim:     launch.Claim,
		Class:     class,
		Plan:      made,
		Templates: templates,
		Repriced:  slices.ContainsFunc(launch.Overlays, func(o providers.Overlay) bool { return len(o.Prices) > 0 }),
		Shortages: l.config.Shortages,
	}, nil
}
