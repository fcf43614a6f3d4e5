package capacity

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/sku"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	defaultReadInterval = 10 * time.Minute
	// earlyPause is the least time between two readings.
	earlyPause  = 5 * time.Second
	retryPause  = time.Minute
	readTimeout = 30 * time.Second
	// readingsKept is how many intervals a reading serves, while later ones fail.
	readingsKept = 3

	regionalKey = "cores"
	spotKey     = "lowprioritycores"
)

// QuotaConfig sets up a Quota.
type QuotaConfig struct {
	Clients *armapi.Clients
	Life    *lifetime.Group
	Logger  *zap.Logger
	// OnChange is called when Room may have a new answer.
	OnChange func()
	// Interval is the time between readings, 10 minutes by default.
	Interval time.Duration
}

// Quota tracks the vCPUs that a subscription may still launch. A quota that is unknown has room.
type Quota struct {
	config QuotaConfig
	start  func()
	// tried closes after the first attempt at a reading.
	tried chan struct{}
	early chan struct{}

	mu sync.Mutex
	// free is the last reading. held is what launches take until Azure accepts them, and taken what machines have
	// taken, less what they have given back, since that reading began.
	free, held, taken map[string]int
	// readings counts those that have begun.
	readings int
	readAt   time.Time
	room     *Room
}

// NewQuota calls no cloud and starts nothing. The first Await does.
func NewQuota(config QuotaConfig) *Quota {
	config.Logger, config.Interval = cmp.Or(config.Logger, zap.NewNop()), cmp.Or(config.Interval, defaultReadInterval)
	q := &Quota{config: config, tried: make(chan struct{}), early: make(chan struct{}, 1), held: map[string]int{}, taken: map[string]int{}}
	q.start = sync.OnceFunc(func() { config.Life.Go(q.run) })
	return q
}

// Await waits until quotas have been asked for once, whatever came of it. A catalog does so.
func (q *Quota) Await(ctx context.Context) error {
	q.start()
	select {
	case <-q.tried:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Hold is one launch's vCPUs. Call Accepted at most once, and then End once.
type Hold struct {
	quota        *Quota
	size         *sku.Size
	capacityType string
	// counts is the quota's held or taken, whichever has the vCPUs.
	counts         map[string]int
	readingsBefore int
}

// Hold sets a machine's vCPUs aside, unless a quota lacks them.
func (q *Quota) Hold(size *sku.Size, capacityType string) (*Hold, bool) {
	q.mu.Lock()
	ok := q.currentRoom().Cause(size, capacityType) == ""
	if ok {
		q.add(q.held, size, capacityType, 1)
	}
	readingsBefore := q.readings
	q.mu.Unlock()
	if !ok {
		q.readSoon()
		return nil, false
	}
	q.config.OnChange()
	return &Hold{quota: q, size: size, capacityType: capacityType, counts: q.held, readingsBefore: readingsBefore}, true
}

// Accepted says that Azure counts the machine from now on, so the next reading includes it.
func (h *Hold) Accepted() {
	q := h.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(h.counts, h.size, h.capacityType, -1)
	h.counts = q.taken
	q.add(h.counts, h.size, h.capacityType, 1)
}

// End gives the vCPUs back, unless a machine came of the launch.
func (h *Hold) End(launched bool) {
	q := h.quota
	q.mu.Lock()
	q.add(h.counts, h.size, h.capacityType, -1)
	if launched {
		q.add(q.taken, h.size, h.capacityType, 1)
	}
	// A reading during the launch may or may not have counted the machine.
	inDoubt := q.readings != h.readingsBefore
	q.mu.Unlock()
	if inDoubt {
		q.readSoon()
	}
	q.config.OnChange()
}

// Gone gives back the vCPUs of a machine that has been deleted. Call it once for a machine, and not
// for one whose launch ended as failed.
func (q *Quota) Gone(size *sku.Size, capacityType string) {
	q.mu.Lock()
	q.add(q.taken, size, capacityType, -1)
	q.mu.Unlock()
	q.config.OnChange()
}

func (q *Quota) add(counts map[string]int, size *sku.Size, capacityType string, machines int) {
	for _, quota := range quotasOf(size, capacityType) {
		counts[quota.key] += machines * size.VCPUs
	}
	q.room = nil
}

// Room returns what is left now.
func (q *Quota) Room() *Room {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.currentRoom()
}

func (q *Quota) currentRoom() *Room {
	if q.room == nil {
		q.room = &Room{free: make(map[string]int, len(q.free))}
		for key, free := range q.free {
			q.room.free[key] = free - q.held[key] - q.taken[key]
		}
	}
	return q.room
}

func (q *Quota) readSoon() {
	select {
	case q.early <- struct{}{}:
	default:
	}
}

func (q *Quota) run(ctx context.Context) {
	markTried := sync.OnceFunc(func() { close(q.tried) })
	for {
		pause := q.config.Interval
		if err := q.read(ctx); err == nil {
			q.mu.Lock()
			q.readAt = time.Now()
			q.mu.Unlock()
		} else if ctx.Err() == nil {
			q.config.Logger.Warn("cannot read vCPU quotas", zap.Error(err))
			if pause = min(pause, retryPause); time.Since(q.ReadAt()) > readingsKept*q.config.Interval {
				q.replace(nil, nil)
			}
		}
		markTried()
		if sleep.For(ctx, min(earlyPause, pause)) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-q.early:
		case <-time.After(pause - earlyPause):
		}
	}
}

func (q *Quota) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	q.mu.Lock()
	q.readings++
	counted := maps.Clone(q.taken)
	q.mu.Unlock()
	clients, free := q.config.Clients, map[string]int{}
	err := armapi.EachPage(ctx, clients.Usage.NewListPager(clients.Region, nil), func(page armcompute.UsageClientListResponse) {
		for _, usage := range page.Value {
			if usage != nil && usage.Name != nil && usage.Limit != nil && usage.CurrentValue != nil {
				free[quotaKey(armapi.Value(usage.Name.Value))] = int(*usage.Limit) - int(*usage.CurrentValue)
			}
		}
	})
	if err == nil {
		q.replace(free, counted)
	}
	return err
}

// replace takes a new reading, which includes the changes in counted.
func (q *Quota) replace(free, counted map[string]int) {
	q.mu.Lock()
	for key, vCPUs := range counted {
		q.taken[key] -= vCPUs
	}
	q.free, q.room = free, nil
	q.mu.Unlock()
	q.config.OnChange()
}
