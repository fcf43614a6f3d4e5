// Package watch streams catalogs and events, as watch.proto describes.
package watch

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
)

const (
	// pollInterval finds the changes that only the cloud knows of.
	pollInterval = 15 * time.Second
	// quietTime follows each read, so that a burst of changes costs few and a lone one waits for nothing.
	quietTime = 100 * time.Millisecond
	// catalogTimeout turns a read that hangs into a failure.
	catalogTimeout = 2 * time.Minute
)

// Source is the part of a provider that a stream reads.
type Source interface {
	Catalog(ctx context.Context, class providers.NodeClass, cluster providers.ClusterInfo) (*providers.Catalog, error)
	Changed() <-chan struct{}
	Events() []providers.Event
}

// Subscription is what one stream follows.
type Subscription struct {
	Source  Source
	Cluster providers.ClusterInfo
	Classes []Class
	Events  bool
	// PriceChanges says that the caller reads OfferingsDelta.prices.
	PriceChanges bool
	// Headroom, if set, offers the cluster's headroom until ctx ends.
	Headroom func(ctx context.Context, offer func(*pb.Headroom))
	Logger   *zap.Logger
}

// Class is one NodeClass of a subscription.
type Class struct {
	providers.NodeClass
	Generation int64
	// ShapesVersion and OfferingsVersion are what the caller holds. They may be empty.
	ShapesVersion    string
	OfferingsVersion string
	// Invalid, if set, is the class's lasting failure.
	Invalid error
}

// Hub holds what all streams share. It is ready to use when zero.
type Hub struct {
	digests digests
	history history
}

// Serve sends changes until ctx ends or send fails. While send blocks, only the newest state is kept.
func (h *Hub) Serve(ctx context.Context, subscription Subscription, send func(*pb.WatchResponse) error) (err error) {
	s := newStream(&h.history, subscription, send)
	defer s.rememberHeld()
	ctx, cancel := context.WithCancel(ctx)
	followers, ctx := errgroup.WithContext(ctx)
	defer func() {
		cancel()
		err = cmp.Or(followers.Wait(), err)
	}()
	// The interceptors do not see these goroutines, and a panic in one must end only its stream.
	start := func(follower func()) {
		followers.Go(func() (fault error) {
			defer func() {
				if panicked := recover(); panicked != nil {
					fault = apierror.Recovered(subscription.Logger, panicked)
				}
			}()
			follower()
			return nil
		})
	}

	for _, class := range s.classes {
		if class.Invalid != nil {
			s.offer(class, &state{err: class.Invalid})
			continue
		}
		start(func() {
			follow(ctx, subscription.Source, func() {
				if read := h.read(ctx, subscription, class.NodeClass); ctx.Err() == nil {
					s.offer(class, read)
				}
			})
		})
	}
	if subscription.Events {
		start(func() { follow(ctx, subscription.Source, s.offerEvents) })
	}
	if subscription.Headroom != nil {
		start(func() { subscription.Headroom(ctx, s.offerHeadroom) })
	}
	return s.run(ctx)
}

// follow calls read now, and again whenever the source may have changed.
func follow(ctx context.Context, source Source, read func()) {
	for {
		changed := source.Changed()
		read()
		poll := time.After(pollInterval)
		select {
		case <-ctx.Done():
			return
		case <-time.After(quietTime):
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-poll:
		}
	}
}

// state is a class's catalog, or why it has none.
type state struct {
	catalog *providers.Catalog
	digest  *digest
	err     error
}

func (h *Hub) read(ctx context.Context, subscription Subscription, class providers.NodeClass) (read *state) {
	defer func() {
		if panicked := recover(); panicked != nil {
			read = &state{err: apierror.Recovered(subscription.Logger, panicked)}
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	catalog, err := subscription.Source.Catalog(ctx, class, subscription.Cluster)
	if err != nil {
		return &state{err: err}
	}
	digest, err := h.digests.of(catalog)
	return &state{catalog: catalog, digest: digest, err: err}
}
