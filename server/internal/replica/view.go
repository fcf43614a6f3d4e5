package replica

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"sawmill.dev/sawmill/internal/sleep"
)

// sighting is a Lease as this replica last saw it. Its times are this process's own, so that no
// two machines' clocks need to agree.
type sighting struct {
	lease *coordinationv1.Lease
	// firstAt is when the Lease was first seen, and changedAt when this version of it was.
	firstAt, changedAt time.Time
	// released means that this version was seen to follow one that was held.
	released bool
	// deleted is set for an account's Lease that is gone. Its holder may not know yet.
	deleted bool
	// owner is made at first use.
	owner *Owner
}

func (s *sighting) held() bool {
	return holderOf(s.lease) != "" && time.Since(s.changedAt) < durationOf(s.lease)
}

func (s *sighting) isReplica() bool { return s.lease.Labels[kindLabel] == replicaKind }

// keepWatching lists afresh several times in a Lease's duration, so that a watch which has
// silently stopped cannot make a live holder look dead.
func (e *Elector) keepWatching(ctx context.Context) {
	for {
		pause := tick
		if err := e.listAndWatch(ctx); err != nil {
			e.failed("watch", err)
			pause = max(tick, e.period()/4)
		}
		if sleep.For(ctx, pause) != nil {
			return
		}
	}
}

func (e *Elector) listAndWatch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, e.config.Duration/2)
	defer cancel()
	list, err := e.config.Leases.List(ctx, metav1.ListOptions{LabelSelector: kindLabel})
	if err != nil {
		return err
	}
	e.seeAll(list.Items)
	watcher, err := e.config.Leases.Watch(ctx, metav1.ListOptions{LabelSelector: kindLabel, ResourceVersion: list.ResourceVersion})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case event, open := <-watcher.ResultChan():
			if !open || ctx.Err() != nil {
				return nil
			}
			lease, ok := event.Object.(*coordinationv1.Lease)
			if !ok {
				return apierrors.FromObject(event.Object)
			}
			e.seeEvent(event.Type, lease)
		}
	}
}

func (e *Elector) seeAll(leases []coordinationv1.Lease) {
	defer e.changed.Notify()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listedAt = time.Now()
	listed := map[string]bool{}
	for i := range leases {
		listed[leases[i].Name] = true
		e.see(&leases[i])
	}
	for name := range e.seen {
		if !listed[name] {
			e.miss(name)
		}
	}
}

func (e *Elector) seeEvent(kind watch.EventType, lease *coordinationv1.Lease) {
	defer e.changed.Notify()
	e.mu.Lock()
	defer e.mu.Unlock()
	if kind == watch.Deleted {
		e.miss(lease.Name)
	} else {
		e.see(lease)
	}
}

// see needs the lock.
func (e *Elector) see(lease *coordinationv1.Lease) {
	now, seen := time.Now(), e.seen[lease.Name]
	switch {
	case seen == nil:
		e.seen[lease.Name] = &sighting{lease: lease, firstAt: now, changedAt: now}
		return
	case seen.lease.ResourceVersion == lease.ResourceVersion:
		return
	case holderOf(seen.lease) != holderOf(lease):
		seen.dropOwner(lastAnswers)
	}
	seen.released = seen.held() && holderOf(lease) == ""
	seen.lease, seen.changedAt, seen.deleted = lease, now, false
}

// miss needs the lock.
func (e *Elector) miss(name string) {
	switch seen := e.seen[name]; {
	case seen == nil:
	case seen.isReplica() || holderOf(seen.lease) == "" || (seen.deleted && !seen.held()):
		seen.dropOwner(0)
		delete(e.seen, name)
	case !seen.deleted:
		seen.deleted, seen.changedAt = true, time.Now()
	}
}
