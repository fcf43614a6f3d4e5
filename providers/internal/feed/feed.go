// Package feed keeps a cloud's slow-changing answer fresh in the background.
package feed

import (
	"context"
	"errors"
	"sync"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	// The pause after a failure doubles from firstRetry up to one of the two limits.
	firstRetry     = time.Second
	coldRetryLimit = time.Minute
	warmRetryLimit = 10 * time.Minute
	loadTimeout    = 10 * time.Minute
)

// Feed repeats one load in the background. Until it first succeeds, callers can wait for it.
type Feed struct {
	// load says how long its result stays fresh.
	load          func(ctx context.Context) (time.Duration, error)
	tried, loaded chan struct{}
	// wanted cuts a pause short for a caller who has nothing to serve.
	wanted chan struct{}

	mu      sync.Mutex
	pending *attempt
}

type attempt struct {
	done chan struct{}
	err  error
}

// New starts nothing.
func New(load func(ctx context.Context) (time.Duration, error)) *Feed {
	first := &attempt{done: make(chan struct{})}
	return &Feed{load: load, tried: first.done, loaded: make(chan struct{}), wanted: make(chan struct{}, 1), pending: first}
}

// Tried closes after the first attempt.
func (f *Feed) Tried() <-chan struct{} { return f.tried }

// Loaded closes after the first success.
func (f *Feed) Loaded() <-chan struct{} { return f.loaded }

// Await returns nil once any load has succeeded, and before that the outcome of the next attempt.
func (f *Feed) Await(ctx context.Context) error {
	f.mu.Lock()
	next := f.pending
	select {
	case f.wanted <- struct{}{}:
	default:
	}
	f.mu.Unlock()
	if err := AwaitClosed(ctx, next.done); err != nil {
		return err
	}
	return next.err
}

// Run loads until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	pause, err := f.loadFirst(ctx)
	f.finish(err, nil)
	if err != nil {
		return
	}
	close(f.loaded)
	for retry := firstRetry; sleep.For(ctx, pause) == nil; {
		if pause, err = f.loadOnce(ctx); err == nil {
			retry = firstRetry
		} else {
			pause, retry = retry, min(2*retry, warmRetryLimit)
		}
	}
}

// loadFirst tries until a load succeeds or ctx ends.
func (f *Feed) loadFirst(ctx context.Context) (time.Duration, error) {
	for retry := firstRetry; ; retry = min(2*retry, coldRetryLimit) {
		fresh, err := f.loadOnce(ctx)
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if err == nil {
			return fresh, nil
		}
		f.finish(err, &attempt{done: make(chan struct{})})
		if err := sleep.For(ctx, firstRetry); err != nil {
			return 0, err
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-f.wanted:
		case <-time.After(retry - firstRetry):
		}
	}
}

func (f *Feed) loadOnce(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	return lifetime.Guard(func() (time.Duration, error) { return f.load(ctx) })
}

// finish answers those who wait. Without a next attempt, later callers get the same answer.
func (f *Feed) finish(err error, next *attempt) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pending.err = err
	close(f.pending.done)
	if next != nil {
		f.pending = next
	}
	select {
	case <-f.wanted:
	default:
	}
}

// AwaitClosed prefers a closed channel to a context that has ended.
func AwaitClosed(ctx context.Context, channel <-chan struct{}) error {
	select {
	case <-channel:
		return nil
	default:
	}
	select {
	case <-channel:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stopped tells a shutdown, which is no outage, from a load that ran out of time.
func Stopped(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }
