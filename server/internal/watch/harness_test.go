package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/api/resource"

	"sawmill.dev/sawmill/internal/notify"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

func newShape(number int, memory int64) *providers.Shape {
	name := fmt.Sprintf("type-%04d", number)
	return &providers.Shape{
		Name:     name,
		Labels:   map[string]string{providers.LabelInstanceType: name, providers.LabelArchitecture: "arm64"},
		Choices:  map[string][]string{providers.LabelZone: {"a", "b", "c"}, providers.LabelCapacityType: {"spot"}},
		Capacity: providers.Resources{"cpu": resource.MustParse("2"), "memory": *resource.NewQuantity(memory<<30, resource.BinarySI)},
	}
}

func newOfferings(price float64) []providers.Offering {
	var offerings []providers.Offering
	for _, zone := range []string{"a", "b", "c"} {
		offerings = append(offerings, providers.Offering{
			Zone: zone, CapacityType: "spot", Labels: map[string]string{"zone-id": zone, "tier": "1"}, Price: price, Priced: true,
		})
	}
	return offerings
}

func newCatalog(types int) *providers.Catalog {
	catalog := &providers.Catalog{}
	for i := range types {
		catalog.InstanceTypes = append(catalog.InstanceTypes, providers.InstanceType{Shape: newShape(i, 8), Offerings: newOfferings(1)})
	}
	return catalog
}

func repriced(catalog *providers.Catalog, position int, price float64) *providers.Catalog {
	types := slices.Clone(catalog.InstanceTypes)
	types[position].Offerings = newOfferings(price)
	return &providers.Catalog{InstanceTypes: types}
}

type answer func(context.Context) (*providers.Catalog, error)

func always(catalog *providers.Catalog, err error) answer {
	return func(context.Context) (*providers.Catalog, error) { return catalog, err }
}

type source struct {
	notify.Signal
	mu      sync.Mutex
	answers map[string]answer
	events  []providers.Event
	reads   int
}

func (s *source) Catalog(ctx context.Context, class providers.NodeClass, _ providers.ClusterInfo) (*providers.Catalog, error) {
	s.mu.Lock()
	s.reads++
	answer := s.answers[class.Name]
	s.mu.Unlock()
	return answer(ctx)
}

func (s *source) Events() []providers.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events
}

func (s *source) setQuietly(class string, next answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answers == nil {
		s.answers = map[string]answer{}
	}
	s.answers[class] = next
}

func (s *source) set(class string, catalog *providers.Catalog, err error) {
	s.setQuietly(class, always(catalog, err))
	s.Notify()
}

func (s *source) setEvents(ids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = nil
	for _, id := range ids {
		s.events = append(s.events, providers.Event{ID: id})
	}
	s.Notify()
}

func named(name string) Class { return Class{NodeClass: providers.NodeClass{Name: name}} }

// caller is the far end of a stream. It takes nothing until it is asked to receive.
type caller struct {
	messages chan *pb.WatchResponse
	hangUp   func()
}

func open(t *testing.T, hub *Hub, subscription Subscription) *caller {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	c := &caller{messages: make(chan *pb.WatchResponse), hangUp: func() { cancel(); serving.Wait() }}
	t.Cleanup(c.hangUp)
	subscription.Logger = zap.NewNop()
	serving.Go(func() {
		assert.ErrorIs(t, hub.Serve(ctx, subscription, func(message *pb.WatchResponse) error {
			select {
			case c.messages <- message:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}), context.Canceled)
	})
	return c
}

// receive returns all that is due within a second.
func (c *caller) receive() []*pb.WatchResponse {
	time.Sleep(time.Second)
	var received []*pb.WatchResponse
	for {
		synctest.Wait()
		select {
		case message := <-c.messages:
			received = append(received, message)
		default:
			return received
		}
	}
}

// holdings is one part of a caller's catalogs, kept as watch.proto says.
type holdings[T any] map[string]held[T]

type held[T any] struct {
	version string
	items   map[string]T
}

type deltaMessage[T any] interface {
	comparable
	GetBaseVersion() string
	GetChanged() []T
	GetRemoved() []string
}

func apply[T any, Delta deltaMessage[T]](h holdings[T], class, version string, delta Delta, name func(T) string) error {
	var absent Delta
	base := delta.GetBaseVersion()
	if delta == absent {
		base = version
	}
	items, found := map[string]T{}, base == ""
	for _, other := range h {
		if other.version == base {
			items, found = maps.Clone(other.items), true
		}
	}
	if !found {
		return fmt.Errorf("the caller does not hold %s", base)
	}
	for _, item := range delta.GetChanged() {
		items[name(item)] = item
	}
	for _, gone := range delta.GetRemoved() {
		delete(items, gone)
	}
	h[class] = held[T]{version, items}
	return nil
}

// spelledOut turns a delta's price changes into changed types.
func spelledOut(h holdings[*pb.TypeOfferings], delta *pb.OfferingsDelta) *pb.OfferingsDelta {
	prices, position := map[uint32]float64{}, uint32(0)
	for i, skip := range delta.GetPrices().GetSkips() {
		position += skip + 1
		prices[position] = float64(delta.GetPrices().GetMicrodollars()[i]) / 1e6
	}
	var base map[string]*pb.TypeOfferings
	for _, other := range h {
		if other.version == delta.GetBaseVersion() {
			base = other.items
		}
	}
	delta, position = proto.CloneOf(delta), 0
	for _, name := range slices.Sorted(maps.Keys(base)) {
		item := proto.CloneOf(base[name])
		for _, offering := range item.GetOfferings() {
			position++
			if price, changes := prices[position]; changes {
				offering.Price = &price
			}
		}
		if !proto.Equal(item, base[name]) {
			delta.Changed = append(delta.Changed, item)
		}
	}
	return delta
}
