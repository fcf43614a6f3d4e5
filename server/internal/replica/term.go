package replica

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
)

// minRenewTimeout lets a slow API server answer. Beyond it, a hung call is better sent again.
const minRenewTimeout = time.Second

var (
	errFenced = providers.Errorf(apierror.NoOwner, "this replica no longer holds the account's Lease; repeat the call")
	errLapsed = errors.New("it was not renewed in time")
	errTaken  = errors.New("another has taken or deleted it")
)

// term is one unbroken holding of a Lease.
type term struct {
	elector *Elector
	lease   *coordinationv1.Lease
	// renewedAt is when the last good write was sent, which is before any replica saw it. It is nil after the term.
	renewedAt atomic.Pointer[time.Time]
}

// left is how long no other replica will take the Lease, less the safety margin.
func (t *term) left() time.Duration {
	renewedAt := t.renewedAt.Load()
	if renewedAt == nil {
		return 0
	}
	return t.elector.config.Duration - t.elector.period() - elapsed(*renewedAt)
}

func (t *term) fence() error {
	if t.left() <= 0 {
		return errFenced
	}
	return nil
}

// keep renews the Lease until ctx ends, or returns why it was lost. Either ends the term.
func (t *term) keep(ctx context.Context) error {
	defer t.renewedAt.Store(nil)
	e := t.elector
	for pause := e.period(); sleep.For(ctx, min(pause, t.left())) == nil; {
		left := t.left()
		if left <= 0 {
			return errLapsed
		}
		sentAt := time.Now()
		switch err := t.write(ctx, min(left, max(e.period(), minRenewTimeout)), func(*coordinationv1.Lease) {}); {
		case err == nil:
			t.renewedAt.Store(&sentAt)
			pause = e.period() - time.Since(sentAt)
		case errors.Is(err, errTaken):
			return err
		default:
			e.failed("renew", err)
			pause = e.period() / 4
		}
	}
	return nil
}

func (t *term) release(ctx context.Context, note string) error {
	return t.write(context.WithoutCancel(ctx), farewellTimeout, func(lease *coordinationv1.Lease) {
		lease.Spec.HolderIdentity = nil
		delete(lease.Annotations, addressKey)
		if note != "" {
			lease.Annotations[noteKey] = note
		}
	})
}

// write outlasts a conflict that leaves the Lease this replica's, as after a write whose answer was lost.
func (t *term) write(ctx context.Context, timeout time.Duration, edit func(*coordinationv1.Lease)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := t.elector
	for {
		lease := e.signed(t.lease, accountKind)
		edit(lease)
		written, err := e.put(ctx, lease)
		if err == nil {
			t.lease = written
			return nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		switch lease, err = e.config.Leases.Get(ctx, lease.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err), err == nil && holderOf(lease) != e.identity:
			return errTaken
		case err != nil:
			return err
		}
		t.lease = lease
	}
}
