package replica

import (
	"context"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sawmill.dev/sawmill/internal/sleep"
)

// heirPatience is how long a free Lease is left to the replica that should take it.
const heirPatience = time.Second

// Account is what a Lease gives the right to serve.
type Account interface {
	// Name is the account's in the config.
	Name() string
	// Take starts to serve. fence fails once the Lease may have ended, and last tells of the last owner.
	Take(fence func() error, last Predecessor)
	// Yield returns once the account has stopped, with a note for the next owner.
	Yield() (note string)
}

// Predecessor is what is known of an account's last owner.
type Predecessor struct {
	// Note is empty unless it handed the account over.
	Note string
	// FencedAt is the latest that its fence can have closed. It is zero unless its Lease has just expired.
	FencedAt time.Time
}

// Campaign serves an account whenever this replica can get its Lease. When ctx ends, it hands the
// account over and returns.
func (e *Elector) Campaign(ctx context.Context, lease string, account Account) {
	e.mu.Lock()
	e.campaigns[lease] = true
	e.mu.Unlock()
	e.campaignsChanged.Notify()
	withdraw := func() {
		e.mu.Lock()
		delete(e.campaigns, lease)
		e.mu.Unlock()
		e.campaignsChanged.Notify()
	}
	defer withdraw()
	for {
		won, last := e.win(ctx, lease, account.Name())
		if won == nil {
			return
		}
		e.hold(ctx, won, account, last)
	}
}

// win returns nil if ctx ends first.
func (e *Elector) win(ctx context.Context, name, account string) (*term, Predecessor) {
	takenAt := time.Now()
	for ctx.Err() == nil {
		changed := e.Changed()
		switch free, isHeir, last := e.vacancy(name); {
		case free == nil:
			takenAt = time.Now()
		case isHeir || time.Since(takenAt) >= heirPatience:
			won, err := e.acquire(ctx, free, account)
			if err == nil {
				return won, last
			}
			if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
				e.failed("acquire", err)
				_ = sleep.For(ctx, e.period()/4)
			}
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
	return nil, Predecessor{}
}

// vacancy returns a Lease if it may be taken. A stale view does no harm: the write then fails.
func (e *Elector) vacancy(name string) (free *coordinationv1.Lease, isHeir bool, last Predecessor) {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := e.seen[name]
	// A Lease can name this replica after it has lapsed here, or after an answer was lost.
	own := seen != nil && holderOf(seen.lease) == e.identity
	if time.Since(e.listedAt) >= e.config.Duration || (seen != nil && seen.held() && !own) {
		return nil, false, last
	}
	isHeir = own || e.spread().heirs[name] == e.identity
	if seen == nil || seen.deleted {
		return newLease(name), isHeir, last
	}
	// Something that takes no Lease may have served the account since an old note was written.
	if seen.released && time.Since(seen.changedAt) < e.config.Duration {
		last.Note = seen.lease.Annotations[noteKey]
	}
	// The holder sent its last renewal before this replica saw it.
	if duration := durationOf(seen.lease); !own && holderOf(seen.lease) != "" && time.Since(seen.changedAt) < 2*duration {
		last.FencedAt = seen.changedAt.Add(duration - duration/renewalsPerLease)
	}
	return seen.lease, isHeir, last
}

// acquire is not cut short by ctx, which would leave a Lease that nobody releases.
func (e *Elector) acquire(ctx context.Context, free *coordinationv1.Lease, account string) (*term, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.config.Duration/2)
	defer cancel()
	lease := e.signed(free, accountKind)
	lease.Annotations[accountKey] = account
	delete(lease.Annotations, noteKey)
	sentAt := time.Now()
	lease, err := e.put(ctx, lease)
	if err != nil {
		return nil, err
	}
	won := &term{elector: e, lease: lease}
	won.renewedAt.Store(&sentAt)
	return won, nil
}

// hold serves the account for one term. The Lease is renewed until the account has stopped.
func (e *Elector) hold(ctx context.Context, t *term, account Account, last Predecessor) {
	name := t.lease.Name
	logger := e.config.Logger.With(zap.String("account", account.Name()), zap.String("lease", name))
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	var lost error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		lost = t.keep(renewing)
	}()
	logger.Info("taking an account over", zap.Bool("handedOver", last.Note != ""))
	account.Take(t.fence, last)
	for serving := true; serving; {
		select {
		case <-ctx.Done():
			serving = false
		case <-ended:
			serving = false
		case <-time.After(e.period()):
			serving = !e.shouldShed(name)
		}
	}
	note := account.Yield()
	stopRenewing()
	<-ended
	if lost != nil {
		logger.Warn("lost an account's Lease", zap.Error(lost))
		return
	}
	if err := t.release(ctx, note); err != nil {
		e.failed("release", err)
		return
	}
	logger.Info("handed an account over")
}
