package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/client/internal/pace"
	"sawmill.dev/sawmill/internal/sleep"
)

const (
	// RenewInterval is how often a runner renews its Lease, and so how soon it learns of an order.
	RenewInterval = 2 * time.Second
	// renewDeadline is when a runner that cannot renew stops work: well before another may take over.
	renewDeadline = 10 * time.Second
	leaseDuration = 15 * time.Second
)

// The causes with which Guard interrupts work, besides a *HeldError and ErrNone.
var (
	ErrNewOrder = errors.New("the rollout has a new order")
	ErrLapsed   = errors.New("the rollout's Lease could not be renewed")
)

// HeldError means that another process runs the rollout.
type HeldError struct{ Pool, Runner string }

func (e *HeldError) Error() string {
	return fmt.Sprintf("pool %s has a rollout that %s is running; a pool has one at a time, so wait for it, or pause or abort it", e.Pool, e.Runner)
}

// Hold is the right to run a rollout.
type Hold struct {
	store  Store
	runner string
}

// Acquire makes the caller the runner. It takes over from one whose Lease it has seen stand still
// for the Lease's duration, and returns a *HeldError as soon as it sees the Lease renewed.
func (s Store) Acquire(ctx context.Context, runner string, report pace.Reporter) (*Hold, error) {
	first, err := s.Get(ctx)
	if err != nil {
		return nil, err
	}
	if first.Runner != "" {
		report.Sayf("checking whether %s is still running the rollout, for up to %s", first.Runner, leaseDuration)
	}
	errEarly := errors.New("the Lease has not expired")
	expiry := time.Now().Add(leaseDuration)
	err = pace.Until(ctx, RenewInterval/2, func() (bool, error) {
		_, err := s.Update(ctx, func(r *Record) error {
			switch {
			case r.Runner == "" || r.Runner == runner:
			case r.Runner != first.Runner || !r.Renewed.Equal(first.Renewed):
				return &HeldError{Pool: s.Pool, Runner: r.Runner}
			case time.Now().Before(expiry):
				return errEarly
			}
			r.Runner, r.Renewed = runner, time.Now()
			return nil
		})
		if errors.Is(err, errEarly) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return &Hold{store: s, runner: runner}, nil
}

// Update renews the Lease and changes the record, unless another runner has taken over.
func (h *Hold) Update(ctx context.Context, change func(*Record)) (Record, error) {
	return h.store.Update(ctx, func(r *Record) error {
		if r.Runner != h.runner {
			return &HeldError{Pool: r.Pool, Runner: r.Runner}
		}
		r.Renewed = time.Now()
		change(r)
		return nil
	})
}

// Renew renews the Lease, and returns the record.
func (h *Hold) Renew(ctx context.Context) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	return h.Update(ctx, func(*Record) {})
}

// Guard renews the Lease during work, which follows the given renewal. It interrupts the work once the
// order is another or the Lease is in doubt, and then returns the cause.
func (h *Hold) Guard(ctx context.Context, renewal Record, work func(context.Context) error) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	// Others count from the write, however late its answer came.
	lapse := time.AfterFunc(renewDeadline-time.Since(renewal.Renewed), func() { interrupt(ErrLapsed) })
	defer lapse.Stop()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep.For(ctx, RenewInterval) == nil {
			r, err := h.Renew(ctx)
			switch _, held := errors.AsType[*HeldError](err); {
			case held || errors.Is(err, ErrNone):
				interrupt(err)
			case err == nil && r.Order != renewal.Order:
				interrupt(ErrNewOrder)
			case err == nil:
				lapse.Reset(renewDeadline - time.Since(r.Renewed))
			}
		}
	}()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	interrupt(nil)
	<-stopped
	return err
}

// Finish removes the record.
func (h *Hold) Finish(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, r, err := h.store.read(ctx)
		switch {
		case errors.Is(err, ErrNone):
			return nil
		case err != nil:
			return err
		case r.Runner != h.runner:
			return &HeldError{Pool: r.Pool, Runner: r.Runner}
		}
		return h.store.explain(client.IgnoreNotFound(h.store.Kube.Delete(ctx, lease, client.Preconditions{ResourceVersion: &lease.ResourceVersion})))
	})
}
