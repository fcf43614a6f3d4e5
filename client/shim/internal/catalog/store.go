// Package catalog holds the instance types of each NodeClass, as the Watch stream last gave them.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/internal/notify"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// patience is how long callers wait for a catalog, counted from the first of them, so that an
// outage delays Karpenter's loops once and not on every call.
const patience = 5 * time.Second

var errPending = errors.New("the Sawmill server has sent none for its current spec yet")

// Revision is one state of a NodeClass's spec.
type Revision struct {
	UID        string
	Generation int64
}

// RevisionOf returns the revision that a class is at.
func RevisionOf(class nodeclass.Class) Revision {
	return Revision{UID: string(class.UID), Generation: class.Generation}
}

type entry struct {
	// followed is what the stream has asked for.
	followed Revision

	catalog    *catalog
	catalogFor Revision
	views      *views

	failure    *sawmillv1.CatalogFailure
	failureFor Revision
}

type awaited struct {
	revision Revision
	until    time.Time
}

// Store is the snapshot. Follow, Apply and Fail are for one goroutine; any may read.
type Store struct {
	builder  builder
	changed  notify.Signal
	reshaped notify.Signal
	headroom atomic.Pointer[sawmillv1.Headroom]

	mu      sync.RWMutex
	entries map[nodeclass.Key]entry
	awaited map[nodeclass.Key]awaited
}

// NewStore returns an empty Store for a provider's catalogs.
func NewStore(provider *sawmillv1.ProviderInfo) *Store {
	return &Store{
		builder: builder{provider: provider},
		entries: map[nodeclass.Key]entry{},
		awaited: map[nodeclass.Key]awaited{},
	}
}

// Changed returns a channel that the next update, failure or headroom closes.
func (s *Store) Changed() <-chan struct{} { return s.changed.Changed() }

// Reshaped returns a channel that is closed when more than prices and availability next change.
func (s *Store) Reshaped() <-chan struct{} { return s.reshaped.Changed() }

// Follow drops all classes but those of a new stream, and returns these with the versions held.
func (s *Store) Follow(classes []*sawmillv1.NodeClass) []*sawmillv1.WatchedNodeClass {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := make(map[nodeclass.Key]entry, len(classes))
	watched := make([]*sawmillv1.WatchedNodeClass, len(classes))
	for i, class := range classes {
		key := nodeclass.Key{Kind: class.GetKind(), Name: class.GetName()}
		e := s.entries[key]
		e.followed = Revision{UID: class.GetUid(), Generation: class.GetGeneration()}
		entries[key] = e
		watched[i] = &sawmillv1.WatchedNodeClass{NodeClass: class}
		if e.catalog != nil {
			watched[i].ShapesVersion, watched[i].OfferingsVersion = e.catalog.shapes.version, e.catalog.offerings.version
		}
	}
	s.entries = entries
	maps.DeleteFunc(s.awaited, func(key nodeclass.Key, _ awaited) bool {
		_, followed := entries[key]
		return !followed
	})
	return watched
}

// Apply moves a class to a new catalog. After an error nothing has changed.
func (s *Store) Apply(update *sawmillv1.CatalogUpdate) error {
	key := nodeclass.Key{Kind: update.GetKind(), Name: update.GetName()}
	old, followed := s.entries[key]
	if !followed {
		return fmt.Errorf("%s is not watched", key)
	}
	var held []*catalog
	for _, e := range s.entries {
		if e.catalog != nil {
			held = append(held, e.catalog)
		}
	}
	next, err := s.builder.catalog(held, update)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	revision := Revision{UID: old.followed.UID, Generation: update.GetGeneration()}
	s.set(key, entry{followed: old.followed, catalog: next, catalogFor: revision, views: cmp.Or(old.views, &views{})})
	if revision != old.catalogFor || !next.sameIdentities(old.catalog) {
		s.reshaped.Notify()
	}
	return nil
}

// Fail records why a class has no current catalog.
func (s *Store) Fail(failure *sawmillv1.CatalogFailure) {
	key := nodeclass.Key{Kind: failure.GetKind(), Name: failure.GetName()}
	if e, followed := s.entries[key]; followed {
		e.failure, e.failureFor = failure, Revision{UID: e.followed.UID, Generation: failure.GetGeneration()}
		s.set(key, e)
	}
}

func (s *Store) set(key nodeclass.Key, e entry) {
	s.mu.Lock()
	s.entries[key] = e
	s.mu.Unlock()
	s.changed.Notify()
}

// Last returns a class's latest instance types, whatever spec they are for, or nil.
func (s *Store) Last(key nodeclass.Key) []*cloudprovider.InstanceType {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if c := s.entries[key].catalog; c != nil {
		return c.types
	}
	return nil
}

// Get returns a revision's complete catalog, sorted by name, after a short wait if it must.
// All callers share the slice. Karpenter sorts only the copies that its filters make.
// No error is context.DeadlineExceeded, on which Karpenter would abandon a whole scheduling round.
func (s *Store) Get(ctx context.Context, key nodeclass.Key, revision Revision) ([]*cloudprovider.InstanceType, error) {
	types, err := s.find(key, revision)
	if errors.Is(err, errPending) {
		types, err = s.await(ctx, key, revision)
	}
	if err != nil {
		return nil, fmt.Errorf("no instance types for %s: %w", key, err)
	}
	return types, nil
}

func (s *Store) find(key nodeclass.Key, revision Revision) ([]*cloudprovider.InstanceType, error) {
	s.mu.RLock()
	e := s.entries[key]
	s.mu.RUnlock()
	current := e.catalog != nil && e.catalogFor.covers(revision)
	failed := e.failure != nil && e.failureFor.covers(revision)
	switch {
	case failed && (!current || blamesClass(e.failure)):
		return nil, errors.New(e.failure.GetMessage())
	case !current:
		return nil, errPending
	case len(e.catalog.types) == 0:
		// Karpenter would drift every node of the class.
		return nil, errors.New("the Sawmill server's catalog is empty")
	}
	return e.catalog.types, nil
}

// covers allows for a caller that read the class just before the stream moved on.
func (r Revision) covers(wanted Revision) bool {
	return r.UID == wanted.UID && r.Generation >= wanted.Generation
}

// blamesClass says whether a failure is the class's own, and not a passing one of the cloud.
func blamesClass(failure *sawmillv1.CatalogFailure) bool {
	reason := sawmillv1.ErrorReason(sawmillv1.ErrorReason_value["ERROR_REASON_"+failure.GetReason()])
	return reason == sawmillv1.ErrorReason_ERROR_REASON_INVALID_NODE_CLASS ||
		reason == sawmillv1.ErrorReason_ERROR_REASON_NODE_CLASS_NOT_READY
}

func (s *Store) await(ctx context.Context, key nodeclass.Key, revision Revision) ([]*cloudprovider.InstanceType, error) {
	ctx, cancel := context.WithDeadline(ctx, s.deadline(key, revision))
	defer cancel()
	return s.answer(ctx, key, revision)
}

// deadline starts the wait for every class that lacks its catalog, as Karpenter asks for one after another.
func (s *Store) deadline(key nodeclass.Key, revision Revision) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	begin := func(key nodeclass.Key, revision Revision) {
		if wait, begun := s.awaited[key]; !begun || !wait.revision.covers(revision) {
			s.awaited[key] = awaited{revision: revision, until: time.Now().Add(patience)}
		}
	}
	begin(key, revision)
	for other, e := range s.entries {
		if other != key && !e.catalogFor.covers(e.followed) {
			begin(other, e.followed)
		}
	}
	return s.awaited[key].until
}

// Await returns once the stream has brought a revision's catalog or a failure in its place, or the context ends.
func (s *Store) Await(ctx context.Context, key nodeclass.Key, revision Revision) {
	_, _ = s.answer(ctx, key, revision) // Get reports a failure.
}

// Failed says whether the stream's last word on a class was a failure.
func (s *Store) Failed(key nodeclass.Key) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[key].failure != nil
}

func (s *Store) answer(ctx context.Context, key nodeclass.Key, revision Revision) ([]*cloudprovider.InstanceType, error) {
	for {
		changed := s.Changed()
		types, err := s.find(key, revision)
		if !errors.Is(err, errPending) {
			return types, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errPending
		}
	}
}
