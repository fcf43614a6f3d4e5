package machine

import (
	"context"
	"sync"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/internal/origin"
)

// pollsPerSecond is what all of an account's polling may take of ARM's 25 reads a second.
const pollsPerSecond = 15

// Pace spaces an account's polls. It is ready to use when zero.
type Pace struct {
	mu sync.Mutex
	// waiting counts the pauses under way, and byCluster divides them.
	waiting   int
	byCluster map[string]int
}

// count adds to a cluster's pauses, and returns how long they must be. Each cluster has an equal
// share of the polls, so a flood's launches do not hide the end of its neighbour's.
func (p *Pace) count(cluster string, added int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byCluster == nil {
		p.byCluster = map[string]int{}
	}
	p.waiting += added
	if p.byCluster[cluster] += added; p.byCluster[cluster] == 0 {
		delete(p.byCluster, cluster)
	}
	return time.Duration(min(p.waiting, p.byCluster[cluster]*len(p.byCluster))) * time.Second / pollsPerSecond
}

// Pause waits before the next poll of something that began at since.
func (p *Pace) Pause(ctx context.Context, since time.Time) error {
	return p.pauseFrom(ctx, time.Now(), since, 0)
}

// pauseFrom is Pause, counted from the last poll.
func (p *Pace) pauseFrom(ctx context.Context, last, since time.Time, atLeast time.Duration) error {
	var crowd time.Duration
	// A Create waits for these polls, so only the budget holds them back.
	if !origin.IsUrgent(ctx) {
		crowd = p.count(origin.Cluster(ctx), 1)
		defer p.count(origin.Cluster(ctx), -1)
	}
	return sleep.For(ctx, time.Until(last.Add(max(pauseAt(time.Since(since)), crowd, atLeast))))
}

// pauseAt stays within the smallest bucket that a poll draws on, that of one VM's reads: 36, and 12 more a minute.
func pauseAt(age time.Duration) time.Duration {
	switch {
	case age < time.Minute:
		return min(max(age/2, 250*time.Millisecond), 3*time.Second)
	case age < 10*time.Minute:
		return 6 * time.Second
	default:
		return 30 * time.Second
	}
}
