package machine

import (
	"maps"
	"sync"
	"time"
)

// departures remembers the names whose deletion a direct read has seen end. Karpenter asks about a
// machine that is gone once for its Node and once for its claim.
type departures struct {
	// maxAge is how long that read is served.
	maxAge time.Duration

	mu       sync.Mutex
	at       map[Name]time.Time
	prunedAt time.Time
}

func (d *departures) add(name Name) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if now.Sub(d.prunedAt) >= d.maxAge {
		d.prunedAt = now
		maps.DeleteFunc(d.at, func(_ Name, at time.Time) bool { return now.Sub(at) >= d.maxAge })
	}
	d.at[name] = now
}

func (d *departures) has(name Name) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	at, ok := d.at[name]
	return ok && time.Since(at) < d.maxAge
}

// forget comes before any request that may bring the name back.
func (d *departures) forget(name Name) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.at, name)
}
