// Package origin carries whom a piece of work is for into the goroutines that do it: its causes for
// the audit log, its clusters for the budget, and its trace.
package origin

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"sawmill.dev/sawmill/providers"
)

// Server is the caller of what no request has asked for.
const Server = "server"

// Seat is one of the queues in which calls wait for the budget.
type Seat struct {
	Cluster string
	// Urgent is for launches and terminations.
	Urgent bool
}

// Rank orders work by when it began. A clock would not tell the launches of one burst apart.
type Rank uint64

var lastRank atomic.Uint64

func nextRank() Rank { return Rank(lastRank.Add(1)) }

// Origin is those who wait for one piece of work. More may join while it runs.
type Origin struct {
	// causes is never empty, and its first is the one that providers.CauseOf gives.
	causes []providers.Cause
	span   trace.Span
	links  []trace.Link

	mu sync.Mutex
	// seats has the rank of the work of each.
	seats    map[Seat]Rank
	watchers map[*func(Seat, Rank)]struct{}
}

type key struct{}

// carried returns nil if ctx has no origin, or has been given another cause since.
func carried(ctx context.Context) *Origin {
	if o, ok := ctx.Value(key{}).(*Origin); ok && o.causes[0] == providers.CauseOf(ctx) {
		return o
	}
	return nil
}

// Of returns a new origin, for work that is done for the callers. The first gives its cause.
func Of(callers ...context.Context) *Origin {
	o := &Origin{span: trace.SpanFromContext(callers[0]), seats: map[Seat]Rank{}}
	seen := map[providers.Cause]bool{}
	for _, ctx := range callers {
		for _, cause := range Causes(ctx) {
			if !seen[cause] {
				seen[cause], o.causes = true, append(o.causes, cause)
			}
		}
		o.links = append(o.links, links(ctx)...)
		if span := trace.SpanFromContext(ctx); len(callers) > 1 && span.SpanContext().IsSampled() {
			o.links = append(o.links, trace.Link{SpanContext: span.SpanContext()})
			if !o.span.SpanContext().IsSampled() {
				o.span = span
			}
		}
		o.Join(ctx)
	}
	return o
}

// Into returns a context that ends with ctx, for work of this origin.
func (o *Origin) Into(ctx context.Context) context.Context {
	return context.WithValue(trace.ContextWithSpan(providers.WithCause(ctx, o.causes[0]), o.span), key{}, o)
}

// Join lets the work use a further caller's turns in the budget, so that the caller never waits in
// another cluster's queue.
func (o *Origin) Join(caller context.Context) {
	for seat, rank := range seats(caller) {
		o.mu.Lock()
		var watchers []*func(Seat, Rank)
		if _, has := o.seats[seat]; !has {
			o.seats[seat], watchers = rank, slices.Collect(maps.Keys(o.watchers))
		}
		o.mu.Unlock()
		for _, watcher := range watchers {
			(*watcher)(seat, rank)
		}
	}
}

// Watch calls seated with each seat of ctx's work, and then with each that joins. A last call may overlap stop.
func Watch(ctx context.Context, seated func(seat Seat, rank Rank)) (stop func()) {
	stop = func() {}
	if o := carried(ctx); o != nil {
		o.mu.Lock()
		if o.watchers == nil {
			o.watchers = map[*func(Seat, Rank)]struct{}{}
		}
		o.watchers[&seated] = struct{}{}
		o.mu.Unlock()
		stop = func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			delete(o.watchers, &seated)
		}
	}
	for seat, rank := range seats(ctx) {
		seated(seat, rank)
	}
	return stop
}

func seats(ctx context.Context) map[Seat]Rank {
	o := carried(ctx)
	if o == nil {
		return map[Seat]Rank{{Cluster: providers.CauseOf(ctx).Cluster}: nextRank()}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.seats)
}

// Urgent marks work as a launch or a termination that begins now.
func Urgent(ctx context.Context) context.Context { return withUrgency(ctx, true) }

// Routine undoes Urgent.
func Routine(ctx context.Context) context.Context { return withUrgency(ctx, false) }

func withUrgency(ctx context.Context, urgent bool) context.Context {
	o := Of(ctx)
	clear(o.seats)
	for _, cause := range o.causes {
		o.seats[Seat{Cluster: cause.Cluster, Urgent: urgent}] = nextRank()
	}
	return o.Into(ctx)
}

// IsUrgent reports whether a launch or a termination waits for ctx's work.
func IsUrgent(ctx context.Context) bool {
	for seat := range seats(ctx) {
		if seat.Urgent {
			return true
		}
	}
	return false
}

// SeatOf returns the one seat that best stands for ctx's work.
func SeatOf(ctx context.Context) Seat { return Seat{Cluster: Cluster(ctx), Urgent: IsUrgent(ctx)} }

// Causes returns every request that ctx's work serves. The server's own work has one too, which may be zero.
func Causes(ctx context.Context) []providers.Cause {
	if o := carried(ctx); o != nil {
		return o.causes
	}
	return []providers.Cause{providers.CauseOf(ctx)}
}

// Cluster returns the cluster that ctx's work is for, or "" if it is for none or several.
func Cluster(ctx context.Context) string {
	causes := Causes(ctx)
	if slices.ContainsFunc(causes, func(c providers.Cause) bool { return c.Cluster != causes[0].Cluster }) {
		return ""
	}
	return causes[0].Cluster
}

// Own marks work that the server does of its own accord. It names the request that led to it, if ctx has one.
func Own(ctx context.Context, why string) context.Context {
	cause := providers.CauseOf(ctx)
	if cause.Why != "" {
		why += ", after " + cause.Why
	}
	return providers.WithCause(ctx, providers.Cause{Cluster: cause.Cluster, Who: Server, Why: why})
}
