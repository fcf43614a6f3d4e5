package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
)

const (
	// maxProbed is the most pools of an order that takes part. A fleet with more seldom finds them all empty.
	maxProbed = 12
	// probeLife is the longest that one launch holds others up.
	probeLife = 3 * time.Second
	// provenFor is shorter than a shortage holds, so a pool whose shortage has ended is probed again.
	provenFor = time.Minute
)

// probes lets one cluster find out whether EC2 has a pool, before every cluster that wants it sends a fleet.
// It only delays orders. What they then learn comes from the shortages that EC2 has reported.
type probes struct {
	mu   sync.Mutex
	open map[probedPool]*probe
	// provenAt is when each pool last gave an instance. The region's offerings bound its size.
	provenAt map[probedPool]time.Time
}

type probedPool struct{ instanceType, zone, capacityType string }

// probe is an order under way, for pools that have given no instance lately.
type probe struct {
	cluster string
	ended   chan struct{}
}

func newProbes() *probes {
	return &probes{open: map[probedPool]*probe{}, provenAt: map[probedPool]time.Time{}}
}

// await holds an order while other clusters' orders try all its pools. Otherwise the order may
// become a probe itself, so call end once its fleet's shortages are recorded.
func (p *probes) await(ctx context.Context, order *Order) (end func()) {
	ahead, end := p.join(order.Class.Cluster.Name, order.probedPools())
	for _, other := range ahead {
		select {
		case <-other.ended:
		case <-ctx.Done():
		}
	}
	return end
}

func (p *probes) join(cluster string, pools []probedPool) (ahead []*probe, end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(pools, func(pool probedPool) bool { return time.Since(p.provenAt[pool]) < provenFor }) {
		return nil, func() {}
	}
	var untried []probedPool
	for _, pool := range pools {
		if other := p.open[pool]; other != nil {
			ahead = append(ahead, other)
		} else {
			untried = append(untried, pool)
		}
	}
	switch {
	case len(untried) > 0:
		return nil, p.begin(cluster, untried)
	case slices.ContainsFunc(ahead, func(other *probe) bool { return other.cluster == cluster }):
		// The batcher joins a cluster's own orders, which is quicker.
		return nil, func() {}
	default:
		return ahead, func() {}
	}
}

func (p *probes) begin(cluster string, pools []probedPool) (end func()) {
	own := &probe{cluster: cluster, ended: make(chan struct{})}
	for _, pool := range pools {
		p.open[pool] = own
	}
	release := sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, pool := range pools {
			delete(p.open, pool)
		}
		close(own.ended)
	})
	expiry := time.AfterFunc(probeLife, release)
	return func() {
		expiry.Stop()
		release()
	}
}

func (p *probes) prove(launched *instance.Instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.provenAt[probedPool{launched.Type, launched.Zone, launched.CapacityType}] = time.Now()
}

// probedPools is empty for an order that is unlikely to fail: a wide one, or one for reservations, whose room is known.
func (o *Order) probedPools() []probedPool {
	var pools []probedPool
	for _, candidate := range o.Plan.Types {
		for _, offering := range candidate.Offerings {
			pools = append(pools, probedPool{candidate.Name, offering.Zone, o.Plan.CapacityType})
		}
		if len(pools) > maxProbed || o.Plan.CapacityType == providers.Reserved {
			return nil
		}
	}
	return pools
}
