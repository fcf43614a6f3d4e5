package inventory

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	sweepTimeout = 5 * time.Minute
	// maxLookups bounds the lookups that one sweep has open. The cloud's batcher joins them.
	maxLookups = 1000
)

// List returns all of a cluster's machines, or fails.
func (inv *Inventory[M]) List(ctx context.Context, owner string) ([]M, error) {
	inv.sweepAhead()
	now, settled := time.Now(), inv.settledAt()
	notBefore := now.Add(-inv.config.MaxAge)
	if now.Before(settled) {
		// Machines of an earlier process may still be appearing.
		notBefore = later(notBefore, now.Add(-inv.config.Window/10))
	} else {
		notBefore = later(notBefore, settled)
	}
	if err := inv.Sync(ctx, notBefore); err != nil {
		return nil, err
	}
	return inv.Select(owner, func(M) bool { return true }), nil
}

// Sync returns once a sweep that began at or after notBefore, which has passed, is complete.
func (inv *Inventory[M]) Sync(ctx context.Context, notBefore time.Time) error {
	for inv.SweptAt().Before(notBefore) {
		if _, err := inv.sweeps.Do(ctx, inv.config.Life, struct{}{}, inv.sweep); err != nil {
			return fmt.Errorf("listing the account's machines: %w", err)
		}
	}
	return nil
}

// sweepAhead tries once for each sweep. If it fails, readers ask the cloud themselves once MaxAge is over.
func (inv *Inventory[M]) sweepAhead() {
	last := inv.SweptAt()
	left := inv.config.MaxAge - time.Since(last)
	if last.IsZero() || left <= 0 || left > inv.config.Lead || inv.ledFrom.Swap(last.UnixNano()) == last.UnixNano() {
		return
	}
	inv.config.Life.Go(func(ctx context.Context) { _ = inv.Sync(ctx, last.Add(1)) })
}

// Observe takes in one page of a sweep, which was asked for at askedAt. The first pages of a long
// sweep then serve while the last are read.
func (inv *Inventory[M]) Observe(machines []M, askedAt time.Time) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, machine := range machines {
		inv.observe(machine, askedAt)
	}
}

// SweptAt is when the last complete sweep began.
func (inv *Inventory[M]) SweptAt() time.Time {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return inv.sweptAt
}

func (inv *Inventory[M]) sweep(ctx context.Context) (struct{}, error) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	began := time.Now()
	machines, err := inv.config.Sweep(ctx)
	if err != nil {
		return struct{}{}, err
	}
	inv.Observe(machines, began)
	// A page can skip a machine while others come and go, so absence alone removes nothing.
	lookups, lookupCtx := errgroup.WithContext(ctx)
	lookups.SetLimit(maxLookups)
	for _, key := range inv.missedSince(began) {
		lookups.Go(func() error {
			_, _, err := inv.Look(lookupCtx, key)
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		return struct{}{}, err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.sweptAt = began
	return struct{}{}, nil
}

// missedSince returns the known machines that a sweep should have shown and did not.
func (inv *Inventory[M]) missedSince(began time.Time) (missing []string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.prune(began)
	for key, known := range inv.entries {
		if !known.machine.Gone() && known.seenAt.Before(began) {
			missing = append(missing, key)
		}
	}
	return missing
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
