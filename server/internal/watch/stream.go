package watch

import (
	"cmp"
	"context"
	"sync/atomic"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/reply"
)

// stream is the sending half of one subscription. Followers call only its offer methods.
type stream struct {
	source  Source
	logger  *zap.Logger
	history *history
	send    func(*pb.WatchResponse) error

	priceChanges bool

	wake       chan struct{}
	classes    []*watched
	eventsDue  atomic.Bool
	sentEvents map[string]bool

	headroom     atomic.Pointer[pb.Headroom]
	sentHeadroom *pb.Headroom
}

// watched is a class, and what the caller knows of it.
type watched struct {
	Class
	newest atomic.Pointer[state]

	shapes, offerings *index
	// current means that the last message about the class was a catalog.
	current bool
	failure *pb.CatalogFailure
}

func newStream(history *history, subscription Subscription, send func(*pb.WatchResponse) error) *stream {
	s := &stream{
		source: subscription.Source, logger: subscription.Logger, history: history, send: send, wake: make(chan struct{}, 1),
		priceChanges: subscription.PriceChanges,
	}
	for _, class := range subscription.Classes {
		s.classes = append(s.classes, &watched{
			Class: class, shapes: history.recall(class.ShapesVersion), offerings: history.recall(class.OfferingsVersion),
		})
	}
	return s
}

func (s *stream) offer(class *watched, newest *state) {
	class.newest.Store(newest)
	s.wakeUp()
}

func (s *stream) offerEvents() {
	s.eventsDue.Store(true)
	s.wakeUp()
}

func (s *stream) offerHeadroom(newest *pb.Headroom) {
	s.headroom.Store(newest)
	s.wakeUp()
}

func (s *stream) wakeUp() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.wake:
		}
		if err := s.sendUrgent(); err != nil {
			return err
		}
		for _, class := range s.classes {
			if err := s.sendNewest(class); err != nil {
				return err
			}
			if err := s.sendUrgent(); err != nil {
				return err
			}
		}
	}
}

// sendUrgent sends what cannot wait for all the catalogs.
func (s *stream) sendUrgent() error {
	if err := s.sendEvents(); err != nil {
		return err
	}
	newest := s.headroom.Swap(nil)
	if newest == nil || proto.Equal(newest, s.sentHeadroom) {
		return nil
	}
	s.sentHeadroom = newest
	return s.send(&pb.WatchResponse{Change: &pb.WatchResponse_Headroom{Headroom: newest}})
}

func (s *stream) sendEvents() error {
	if !s.eventsDue.Swap(false) {
		return nil
	}
	open := map[string]bool{}
	for _, event := range s.source.Events() {
		if !s.sentEvents[event.ID] && !open[event.ID] {
			if err := s.send(&pb.WatchResponse{Change: &pb.WatchResponse_Event{Event: reply.Event(event)}}); err != nil {
				return err
			}
		}
		open[event.ID] = true
	}
	s.sentEvents = open
	return nil
}

func (s *stream) sendNewest(class *watched) error {
	switch newest := class.newest.Swap(nil); {
	case newest == nil:
		return nil
	case newest.err != nil:
		return s.sendFailure(class, newest.err)
	default:
		return s.sendCatalog(class, newest)
	}
}

func (s *stream) sendFailure(class *watched, err error) error {
	failure := &pb.CatalogFailure{
		Kind:       class.Kind,
		Name:       class.Name,
		Generation: class.Generation,
		Reason:     string(cmp.Or(providers.ReasonOf(err), providers.InstanceTypeResolutionFailed)),
		Message:    apierror.Message(err),
	}
	if proto.Equal(failure, class.failure) {
		return nil
	}
	s.logger.With(zap.String("nodeClass", class.Name)).Info("a NodeClass has no catalog", apierror.LogFields(apierror.Status(err))...)
	class.current, class.failure = false, failure
	return s.send(&pb.WatchResponse{Change: &pb.WatchResponse_Failure{Failure: failure}})
}

func (s *stream) sendCatalog(class *watched, newest *state) error {
	want := newest.digest
	if class.current && class.shapes.version == want.shapes.version && class.offerings.version == want.offerings.version {
		return nil
	}
	heldShapes, heldOfferings := []*index{class.shapes}, []*index{class.offerings}
	for _, other := range s.classes {
		heldShapes, heldOfferings = append(heldShapes, other.shapes), append(heldOfferings, other.offerings)
	}
	update := &pb.CatalogUpdate{
		Kind:             class.Kind,
		Name:             class.Name,
		Generation:       class.Generation,
		ShapesVersion:    want.shapes.version,
		OfferingsVersion: want.offerings.version,
		Shapes:           newest.shapesMessage(smallestDelta(want.shapes, heldShapes, false)),
		Offerings:        newest.offeringsMessage(smallestDelta(want.offerings, heldOfferings, s.priceChanges)),
	}
	// The caller may reconnect with either: this message can be lost.
	for _, version := range []*index{class.shapes, class.offerings, want.shapes, want.offerings} {
		s.history.remember(version)
	}
	class.shapes, class.offerings, class.current, class.failure = want.shapes, want.offerings, true, nil
	return s.send(&pb.WatchResponse{Change: &pb.WatchResponse_Catalog{Catalog: update}})
}

// rememberHeld keeps the versions that the caller's next stream will name, however long ago they were sent.
func (s *stream) rememberHeld() {
	for _, class := range s.classes {
		s.history.remember(class.shapes)
		s.history.remember(class.offerings)
	}
}

func (s *state) shapesMessage(d *delta) *pb.ShapesDelta {
	if d == nil {
		return nil
	}
	message := &pb.ShapesDelta{BaseVersion: d.base, Removed: d.removed}
	for _, i := range d.changed {
		message.Changed = append(message.Changed, s.digest.shapeMessages[i])
	}
	return message
}

func (s *state) offeringsMessage(d *delta) *pb.OfferingsDelta {
	if d == nil {
		return nil
	}
	message := &pb.OfferingsDelta{BaseVersion: d.base, Removed: d.removed}
	if len(d.prices) > 0 {
		message.Prices = &pb.PriceChanges{Skips: d.skips, Microdollars: d.prices}
	}
	for _, i := range d.changed {
		instanceType := s.catalog.InstanceTypes[i]
		message.Changed = append(message.Changed, &pb.TypeOfferings{
			InstanceType: instanceType.Name, Offerings: reply.Offerings(instanceType.Offerings),
		})
	}
	return message
}
