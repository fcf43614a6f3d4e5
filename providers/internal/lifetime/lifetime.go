// Package lifetime ties work that many callers share to an account, not to the caller that began it.
package lifetime

import (
	"context"
	"sync"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/internal/origin"
)

// Group is the background work of one account.
type Group struct {
	ctx    context.Context //nolint:containedctx // It is the lifetime that the type stands for.
	cancel context.CancelFunc

	mu      sync.Mutex
	running sync.WaitGroup
	// waiting is non-nil while the group is held.
	waiting []func(ctx context.Context)
}

// New returns a group that runs until Stop.
func New() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

// Held returns a group whose work waits for Start.
func Held() *Group {
	g := New()
	g.waiting = []func(context.Context){}
	return g
}

// Start runs the work that a held group has been given.
func (g *Group) Start() {
	g.mu.Lock()
	waiting := g.waiting
	g.waiting = nil
	g.mu.Unlock()
	for _, work := range waiting {
		g.Go(work)
	}
}

// Go runs work in the background, with a context that Stop ends. After Stop the work still runs,
// so that those who wait for it get an answer, but its context has already ended.
func (g *Group) Go(work func(ctx context.Context)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.waiting != nil:
		g.waiting = append(g.waiting, work)
	case g.ctx.Err() != nil:
		go work(g.ctx)
	default:
		g.running.Go(func() { work(g.ctx) })
	}
}

// GoFor is Go for work that a request leads to. The work has the request's cause and trace, but does not end with it.
func (g *Group) GoFor(request context.Context, work func(ctx context.Context)) {
	from := origin.Of(request)
	g.Go(func(ctx context.Context) { work(from.Into(ctx)) })
}

// Every runs work in the background after each interval, until Stop.
func (g *Group) Every(interval time.Duration, work func(ctx context.Context)) {
	g.Go(func(ctx context.Context) {
		for sleep.For(ctx, interval) == nil {
			work(ctx)
		}
	})
}

// Stop ends the group's work and waits for it.
func (g *Group) Stop() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}
