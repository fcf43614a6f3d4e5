// Package fleet launches instances with CreateFleet. Identical orders share one call.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go/middleware"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/internal/batch"
	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/tally"
)

const (
	// maxBatch is half of EC2's bucket of instance launches.
	maxBatch = 500
	// sendTimeout bounds one call with its retries, so that an order always gets its outcome.
	sendTimeout = 90 * time.Second
)

// Failures that the caller can do something about. An order's error may wrap one.
var (
	// ErrShort means that EC2 lacked capacity. The shortage is recorded, so a new plan avoids it.
	ErrShort = errors.New("no capacity")
	// ErrStaleTemplate means that one of the order's templates does not exist.
	ErrStaleTemplate = errors.New("a launch template is missing")
	// ErrPassing means that EC2 answered, but was throttling or failing for the moment.
	ErrPassing = errors.New("EC2 launched no instance for the claim")
	// ErrNewProfile means that IAM has the instance profile, and EC2 is late to learn of it.
	ErrNewProfile = errors.New("EC2 does not know the NodeClass's instance profile yet")
	// ErrInDoubt means that EC2 may have launched the instance all the same.
	ErrInDoubt = errors.New("the launch's outcome is unknown")
)

// Config sets up Fleets.
type Config struct {
	Clients   *awsapi.Clients
	Life      *lifetime.Group
	Instances *instance.Store
	// OnChange is called when the room in a reservation has changed.
	OnChange func()
}

// Fleets launches for all the clusters of one account and region.
type Fleets struct {
	config  Config
	batcher *batch.Batcher[sizedOrder, *instance.Instance]
	probes  *probes
	// used is the addresses taken from subnets, and the places taken in reservations.
	used tally.Tally
}

type sizedOrder struct {
	*Order
	limit int
}

// New returns Fleets.
func New(config Config) *Fleets {
	f := &Fleets{config: config, probes: newProbes()}
	f.batcher = batch.New(batch.Config[sizedOrder, *instance.Instance]{
		Life:       config.Life,
		Limit:      func(order sizedOrder) int { return order.limit },
		Budget:     config.Clients.Budget,
		Bucket:     awsapi.BucketCreateFleet,
		ItemBucket: awsapi.BucketLaunchedInstances,
		Binding:    true,
		Send:       f.send,
	})
	return f
}

// Launch returns the order's instance, which is in the store by then. Once the order is sent, it waits
// for the outcome even if ctx ends: an instance must never appear behind its back.
func (f *Fleets) Launch(ctx context.Context, order *Order) (*instance.Instance, error) {
	end := f.probes.await(ctx, order)
	defer end()
	return f.batcher.Do(ctx, order.batchKey(), sizedOrder{order, order.batchLimit()})
}

func (f *Fleets) send(ctx context.Context, sized []sizedOrder) ([]batch.Result[*instance.Instance], error) {
	orders := make([]*Order, len(sized))
	for i := range sized {
		orders[i] = sized[i].Order
	}
	began := time.Now()
	options, addresses := f.place(orders[0], len(orders), began)
	if len(options) == 0 {
		f.settle(len(orders), nil)
		f.config.Clients.Budget.Refund(awsapi.BucketCreateFleet, 1)
		return nil, fmt.Errorf("%w: it ran out while the launch waited", ErrShort)
	}
	var launched []*instance.Instance
	defer func() { f.account(launched, addresses, began) }()

	out, err := f.createFleet(ctx, orders[0], request(orders, options))
	if err != nil {
		if !errors.Is(err, ErrInDoubt) {
			f.settle(len(orders), nil)
		}
		return nil, err
	}
	if launched, err = instancesOf(out, orders, options); err != nil {
		return nil, providers.Errorf(providers.CloudUnavailable, "%w: %w", ErrInDoubt, err)
	}
	f.settle(len(orders)-len(launched), out.Errors)
	unfilled := f.learn(orders[0], options, out.Errors)
	results := make([]batch.Result[*instance.Instance], len(orders))
	for i := range results {
		if i < len(launched) {
			f.config.Instances.Add(launched[i])
			f.probes.prove(launched[i])
			results[i].Value = launched[i]
		} else {
			results[i].Err = unfilled
		}
	}
	return results, nil
}

// settle tells the budget of the orders that got no instance. EC2 charges only for those that it launches.
func (f *Fleets) settle(unfilled int, failures []types.CreateFleetError) {
	if slices.ContainsFunc(failures, func(e types.CreateFleetError) bool { return awsapi.IsThrottleCode(aws.ToString(e.ErrorCode)) }) {
		f.config.Clients.Budget.Throttled(awsapi.BucketLaunchedInstances)
		return
	}
	f.config.Clients.Budget.Refund(awsapi.BucketLaunchedInstances, unfilled)
}

// createFleet fails with ErrInDoubt unless EC2 turned every attempt down.
func (f *Fleets) createFleet(ctx context.Context, order *Order, input *ec2.CreateFleetInput) (*ec2.CreateFleetOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	inDoubt := false
	watch := middleware.DeserializeMiddlewareFunc("SawmillDoubt", func(
		ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		inDoubt = inDoubt || (err != nil && !awsapi.Rejected(err))
		return out, metadata, err
	})
	out, err := f.config.Clients.EC2.CreateFleet(ctx, input, ec2.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(watch, middleware.Before)
	}))
	switch failures := order.asFleetErrors(err); {
	case err == nil:
		return out, nil
	case inDoubt:
		return nil, fmt.Errorf("%w: %w", ErrInDoubt, err)
	case failures != nil:
		return &ec2.CreateFleetOutput{Errors: failures}, nil
	default:
		return nil, err
	}
}
