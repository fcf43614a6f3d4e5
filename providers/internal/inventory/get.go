package inventory

import (
	"context"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
)

// Get returns a machine of any owner, from memory if that is fresh. It fails as Refresh does.
func (inv *Inventory[M]) Get(ctx context.Context, key string) (M, error) {
	inv.sweepAhead()
	if known, ok := inv.entry(key); ok && time.Since(known.seenAt) < inv.config.MaxAge {
		return unlessGone(known.machine)
	}
	return inv.Refresh(ctx, key)
}

// Refresh asks the cloud for a machine of any owner. It fails with InstanceNotFound only if the
// cloud shows the machine as gone, or still does not show it when lag can no longer be the cause.
func (inv *Inventory[M]) Refresh(ctx context.Context, key string) (M, error) {
	var none M
	if known, ok := inv.Peek(key); ok && known.Gone() {
		return none, notFound(key)
	}
	for {
		askedAt := time.Now()
		machine, exists, err := inv.Look(ctx, key)
		if err != nil {
			return none, err
		}
		if exists {
			return unlessGone(machine)
		}
		settled := inv.settledAt()
		if !askedAt.Before(settled) {
			return none, notFound(key)
		}
		if deadline, ok := ctx.Deadline(); ok && deadline.Before(settled) {
			return none, providers.Errorf(providers.CloudUnavailable,
				"the cloud does not show %s, but may still be hiding machines launched before this server started; retry in %s",
				key, time.Until(settled).Round(time.Second))
		}
		if err := sleep.For(ctx, min(time.Until(settled), inv.config.Window/4)); err != nil {
			return none, err
		}
	}
}

// Look asks the cloud once, and returns the record that stands, which may be of a machine that is
// gone. False means that neither the cloud nor recent memory has one, and proves nothing.
func (inv *Inventory[M]) Look(ctx context.Context, key string) (M, bool, error) {
	var none M
	askedAt := time.Now()
	read, shown, err := inv.config.Lookup(ctx, key)
	if err != nil {
		return none, false, err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if shown {
		return inv.observe(read, askedAt), true, nil
	}
	if known, ok := inv.entries[key]; ok && askedAt.Sub(known.seenAt) < inv.config.Patience {
		return known.machine, true, nil
	}
	inv.drop(key)
	return none, false, nil
}

func (inv *Inventory[M]) settledAt() time.Time {
	return inv.TakenOver().Add(inv.config.Window)
}

func unlessGone[M Machine](machine M) (M, error) {
	if machine.Gone() {
		var none M
		return none, notFound(machine.Key())
	}
	return machine, nil
}

func notFound(key string) error {
	return providers.Errorf(providers.InstanceNotFound, "the cloud has no machine %s", key)
}
