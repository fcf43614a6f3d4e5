package machine

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
)

// Operation is a request that ARM has accepted.
type Operation struct {
	pace   *Pace
	change *armapi.Change
	began  time.Time
	last   *http.Response
	done   func() bool
	poll   func(context.Context) (*http.Response, error)
	result func(context.Context) error
}

// begin makes a request that starts an operation. names is what it touches, if its URL does not say.
func begin[T any](ctx context.Context, pace *Pace, request func(context.Context) (*runtime.Poller[T], error), names ...string) (*Operation, error) {
	ctx, change := armapi.Track(ctx, names...)
	var answer *http.Response
	poller, err := request(policy.WithCaptureResponse(ctx, &answer))
	if err != nil {
		return nil, armapi.Classify(err)
	}
	return &Operation{pace: pace, change: change, began: time.Now(), last: answer, done: poller.Done, poll: poller.Poll, result: func(ctx context.Context) error {
		_, err := poller.Result(ctx)
		return err
	}}, nil
}

// Wait returns the failure that the operation ended with. Its own error means that the end is not known.
func (o *Operation) Wait(ctx context.Context) (failure, err error) {
	defer func() { o.change.Ended(failure, err) }()
	for polledAt := o.began; !o.done(); polledAt = time.Now() {
		if err := o.pace.pauseFrom(ctx, polledAt, o.began, min(o.retryAfter(), time.Minute)); err != nil {
			return nil, armapi.Classify(err)
		}
		answer, err := o.poll(ctx) //nolint:bodyclose // The poller has read and closed it.
		if err != nil {
			return nil, armapi.Classify(err)
		}
		o.last = answer
	}
	// After a success the SDK would read the resource once more.
	var outcome struct {
		Status     *string
		Properties struct{ ProvisioningState *string }
	}
	if runtime.UnmarshalAsJSON(o.last, &outcome) == nil && stateOf(cmp.Or(outcome.Status, outcome.Properties.ProvisioningState)) == Succeeded {
		return nil, nil
	}
	err = armapi.Classify(o.result(ctx))
	if status := armapi.Status(err); status >= http.StatusOK && status < http.StatusMultipleChoices {
		return err, nil
	}
	return nil, err
}

// succeeded takes the place of Wait, for an operation whose success its machine has shown.
func (o *Operation) succeeded() { o.change.Ended(nil, nil) }

func (o *Operation) retryAfter() time.Duration {
	seconds, _ := strconv.Atoi(o.last.Header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second
}

// complete makes a request and waits for the success of its operation.
func complete[T any](ctx context.Context, pace *Pace, request func(context.Context) (*runtime.Poller[T], error)) error {
	operation, err := begin(ctx, pace, request)
	if err != nil {
		return err
	}
	return cmp.Or(operation.Wait(ctx))
}
