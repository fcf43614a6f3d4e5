// Package replica elects one owner for each account among a server's replicas, with Kubernetes Leases.
package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"sawmill.dev/sawmill/internal/notify"
	"sawmill.dev/sawmill/internal/sleep"
)

const (
	// renewalsPerLease is how often a Lease is renewed within its duration. The last of those periods is the safety margin.
	renewalsPerLease = 5
	// tick is how often expiries are looked for, and the least pause after a failed call.
	tick = 100 * time.Millisecond
	// minStall is the least gap between ticks that counts as a pause of the process.
	minStall = time.Second
	// stallEcho is how long the requests that queued during a pause may take to be read.
	stallEcho = 3 * time.Second
)

// Leases is the Lease API of one namespace.
type Leases interface {
	Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error)
	Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
	Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error)
	List(ctx context.Context, options metav1.ListOptions) (*coordinationv1.LeaseList, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Config describes one replica.
type Config struct {
	Leases Leases
	// Address is where the other replicas reach this one.
	Address string
	// Duration is how long a Lease lasts without renewal, in whole seconds.
	Duration time.Duration
	// DialOptions returns those for a connection to another replica.
	DialOptions func() []grpc.DialOption
	Logger      *zap.Logger
	Metrics     prometheus.Registerer
}

// Elector is one replica's part in the elections.
type Elector struct {
	config Config
	// identity is new in each process, since an earlier one at the same address may only be paused.
	identity string
	failures *prometheus.CounterVec
	changed  notify.Signal
	// campaignsChanged makes the heartbeat come early.
	campaignsChanged notify.Signal
	leave            func()
	background       sync.WaitGroup

	mu sync.Mutex
	// seen is by the Lease's name.
	seen      map[string]*sighting
	campaigns map[string]bool
	// listedAt and beatAt are when Leases were last read and written.
	listedAt, beatAt time.Time
	warnedAt         time.Time
	shedAt           time.Time
	tickedAt         time.Time
	stall            time.Duration
	stallEndedAt     time.Time
}

// New starts nothing.
func New(config Config) (*Elector, error) {
	e := &Elector{
		config: config, identity: strings.ToLower(rand.Text()[:16]),
		seen: map[string]*sighting{}, campaigns: map[string]bool{}, tickedAt: time.Now(),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sawmill_lease_errors_total", Help: "Failed calls to the Lease API. A lost race for a Lease is none.",
		}, []string{"operation"}),
	}
	return e, config.Metrics.Register(e.failures)
}

// Start follows the Leases and announces this replica, until stop. End the campaigns before that.
func (e *Elector) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	beating, stopBeating := context.WithCancel(ctx)
	var heart sync.WaitGroup
	e.tickedAt = time.Now()
	heart.Go(func() { e.keepBeating(beating) })
	e.background.Go(func() { e.keepWatching(ctx) })
	e.background.Go(func() {
		for sleep.For(ctx, tick) == nil {
			e.tick()
		}
	})
	e.leave = func() {
		stopBeating()
		heart.Wait()
	}
	return func() {
		e.leave()
		cancel()
		e.background.Wait()
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, seen := range e.seen {
			seen.dropOwner(0)
		}
	}
}

// Leave tells the other replicas to count on this one no more. It still follows who owns what.
func (e *Elector) Leave() { e.leave() }

// Changed returns a channel that closes when an Owner may have changed.
func (e *Elector) Changed() <-chan struct{} { return e.changed.Changed() }

// Address is this replica's.
func (e *Elector) Address() string { return e.config.Address }

// Ready reports whether this replica has lately both read and written Leases.
func (e *Elector) Ready() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.listedAt) < e.config.Duration && time.Since(e.beatAt) < e.config.Duration
}

// Stall is how long a request that is read now may have waited for this process to wake from a pause.
func (e *Elector) Stall() time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteStall()
	if time.Since(e.stallEndedAt) > stallEcho {
		return 0
	}
	return e.stall + time.Since(e.stallEndedAt)
}

// PausedSince reports whether this process has woken from a pause at or after a time.
func (e *Elector) PausedSince(since time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteStall()
	return !e.stallEndedAt.Before(since)
}

// noteStall needs the lock.
func (e *Elector) noteStall() {
	if gap := elapsed(e.tickedAt); gap >= minStall {
		if time.Since(e.stallEndedAt) > gap+stallEcho {
			e.stall = 0
		}
		e.stall, e.stallEndedAt = e.stall+gap, time.Now()
	}
	e.tickedAt = time.Now()
}

func (e *Elector) tick() {
	defer e.changed.Notify()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteStall()
	for _, seen := range e.seen {
		if !seen.held() {
			seen.dropOwner(0)
		}
	}
}

func (e *Elector) period() time.Duration { return e.config.Duration / renewalsPerLease }

// failed counts a call's failure, and logs one in each Lease duration.
func (e *Elector) failed(operation string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	e.failures.WithLabelValues(operation).Inc()
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.warnedAt) >= e.config.Duration {
		e.warnedAt = time.Now()
		e.config.Logger.Warn("a call to the Lease API failed", zap.String("operation", operation), zap.Error(err))
	}
}

// elapsed reads the wall clock too, because the monotonic one stands still while a machine is suspended.
func elapsed(since time.Time) time.Duration {
	now := time.Now()
	return max(now.Sub(since), now.Round(0).Sub(since))
}
