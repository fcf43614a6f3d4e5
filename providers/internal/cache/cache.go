// Package cache shares a cloud's answers between callers, and refreshes them when they are asked for.
package cache

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/origin"
	"sawmill.dev/sawmill/providers/internal/shares"
)

const (
	maxKeys     = 1024
	loadTimeout = 3 * time.Minute
	// patience is how long a caller waits for a better answer than the one at hand.
	patience = 5 * time.Second
	// A key may be loaded early, or again after a failure, earlyBurst times and then once a pause.
	earlyBurst = 5
	earlyPause = 5 * time.Second
)

// Config is what the caches of one account have in common.
type Config struct {
	// Life runs the loads, so that a caller who gives up fails nobody else.
	Life   *lifetime.Group
	Logger *zap.Logger
	// Refresh is how long an ordinary answer is fresh.
	Refresh time.Duration
	// Grace is how long an answer still serves after that, while its refresh runs or fails.
	Grace time.Duration
}

// Lasting returns the config with a day's grace, for answers that seldom change and come from a
// service whose outage need not stop launches.
func (c Config) Lasting() Config {
	c.Grace = max(c.Grace, 24*time.Hour)
	return c
}

// Mode is how much a caller will wait for a newer answer.
type Mode int

const (
	// Quick takes an answer in its grace period, and refreshes it in the background.
	Quick Mode = iota
	// Thorough waits briefly for a refresh that is due, and looks again for what it partly found.
	Thorough
)

// Found is how much of what a caller wants an answer holds.
type Found int

// Nothing makes any caller look again at once, and Some makes a Thorough one.
const (
	Nothing Found = iota
	Some
	Everything
)

// Answer is the whole result of a load.
type Answer[V any] struct {
	Value V
	// Fresh replaces Config.Refresh, unless it is zero.
	Fresh time.Duration
	// NoGrace keeps the answer from serving once it is no longer fresh.
	NoGrace bool
}

// Lookup is one caller's request.
type Lookup[V any] struct {
	Mode Mode
	// Load asks the cloud. Callers with the same key share one load, which may outlive them.
	Load func(ctx context.Context) (Answer[V], error)
	// Judge may be nil, if every answer will do.
	Judge func(V) Found
}

// Cache holds the last answer for each of a bounded number of keys.
type Cache[K comparable, V any] struct {
	config  Config
	subject string
	entries *shares.Map[K, *entry[V]]
}

type entry[V any] struct {
	early *rate.Limiter

	mu      sync.Mutex
	last    *result[V]
	begun   int
	loading chan struct{}
	// loadFor is those who want the load that is running.
	loadFor *origin.Origin
}

// result is what an entry knows between two loads. It is replaced, never changed.
type result[V any] struct {
	value V
	// load numbers the load that gave value, from 1.
	load                    int
	freshUntil, servesUntil time.Time
	// err is the latest load's, if it failed.
	err error
}

// New returns an empty cache. subject names its content in logs, such as "subnets".
func New[K comparable, V any](config Config, subject string) *Cache[K, V] {
	return &Cache[K, V]{config: config, subject: subject, entries: shares.New[K, *entry[V]](maxKeys)}
}

// Get returns the key's value. It fails if loads fail and the last answer is too old, or holds Nothing.
func (c *Cache[K, V]) Get(ctx context.Context, key K, lookup Lookup[V]) (V, error) {
	var none V
	e := c.entries.At(origin.Cluster(ctx), key, c.newEntry)
	known, begunBefore := e.read()
	if now := time.Now(); !now.Before(known.freshUntil) {
		serves, old := now.Before(known.servesUntil), known
		done := c.load(ctx, e, known, known.err != nil, lookup)
		if !serves || (lookup.Mode == Thorough && known.err == nil) {
			known = e.await(ctx, done, serves)
		}
		if !serves && known.load == old.load {
			return none, known.failure(ctx)
		}
	}
	// The first turn may only join a load that began before the caller came.
	for range 2 {
		if known.load > begunBefore || lookup.satisfiedBy(known.value) {
			break
		}
		old := known
		if known = e.await(ctx, c.load(ctx, e, known, true, lookup), true); known.load == old.load {
			break
		}
	}
	if known.err != nil && lookup.Judge != nil && lookup.Judge(known.value) == Nothing {
		return none, known.err
	}
	return known.value, nil
}

// Forget makes the next Get of a key load it.
func (c *Cache[K, V]) Forget(key K) {
	c.entries.Remove(key)
}

func (c *Cache[K, V]) newEntry() *entry[V] {
	return &entry[V]{last: &result[V]{}, early: rate.NewLimiter(rate.Every(min(earlyPause, c.config.Refresh)), earlyBurst)}
}

// load starts or joins a load, and returns a channel that closes at its end. It returns nil if
// there is nothing to wait for: the entry has moved on from known, or an early load is not allowed.
func (c *Cache[K, V]) load(caller context.Context, e *entry[V], known *result[V], early bool, lookup Lookup[V]) <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.last != known:
		return nil
	case e.loading != nil:
		e.loadFor.Join(caller)
		return e.loading
	case early && !e.early.Allow():
		return nil
	}
	e.begun++
	done, number, from := make(chan struct{}), e.begun, origin.Of(caller)
	e.loading, e.loadFor = done, from
	c.config.Life.Go(func(ctx context.Context) {
		defer close(done)
		next := c.run(from.Into(ctx), known, number, lookup)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.last, e.loading, e.loadFor = next, nil, nil
	})
	return done
}

func (c *Cache[K, V]) run(life context.Context, known *result[V], number int, lookup Lookup[V]) *result[V] {
	ctx, cancel := context.WithTimeout(life, loadTimeout)
	defer cancel()
	answer, err := lifetime.Guard(func() (Answer[V], error) { return lookup.Load(ctx) })
	if err != nil {
		if known.err == nil && life.Err() == nil && time.Now().Before(known.servesUntil) {
			c.config.Logger.Warn("refresh failed; serving the last answer",
				zap.String("subject", c.subject), zap.Time("until", known.servesUntil), zap.Error(err))
		}
		failed := *known
		failed.err = err
		return &failed
	}
	if answer.Fresh == 0 {
		answer.Fresh = c.config.Refresh
	}
	next := &result[V]{value: answer.Value, load: number, freshUntil: time.Now().Add(answer.Fresh)}
	if next.servesUntil = next.freshUntil; !answer.NoGrace {
		next.servesUntil = next.freshUntil.Add(c.config.Grace)
	}
	return next
}

func (e *entry[V]) read() (last *result[V], begun int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.last, e.begun
}

func (e *entry[V]) await(ctx context.Context, done <-chan struct{}, briefly bool) *result[V] {
	if done != nil {
		var enough <-chan time.Time
		if briefly {
			enough = time.After(patience)
		}
		select {
		case <-done:
		case <-enough:
		case <-ctx.Done():
		}
	}
	last, _ := e.read()
	return last
}

// failure says why a wait brought no answer.
func (r *result[V]) failure(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.err
}

func (l Lookup[V]) satisfiedBy(value V) bool {
	if l.Judge == nil {
		return true
	}
	found := l.Judge(value)
	return found == Everything || (found == Some && l.Mode == Quick)
}
