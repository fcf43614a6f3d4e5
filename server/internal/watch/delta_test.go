package watch

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/reply"
)

func TestAPriceChangeIsASmallDelta(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, catalog := &source{}, newCatalog(800)
		cloud.set("a", catalog, nil)
		c := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("a")}})
		whole := only(t, c.receive())
		cloud.set("a", repriced(catalog, 400, 2), nil)
		change := only(t, c.receive())
		require.Nil(t, change.GetCatalog().GetShapes())
		require.Equal(t, whole.GetCatalog().GetOfferingsVersion(), change.GetCatalog().GetOfferings().GetBaseVersion())
		t.Logf("the catalog has %d bytes, and the change %d", proto.Size(whole), proto.Size(change))
		require.Less(t, proto.Size(change), proto.Size(whole)/500)
	})
}

func TestPricesTravelAloneOnlyIfAskedForAndExact(t *testing.T) {
	for name, tc := range map[string]struct {
		asked bool
		price float64
		want  *pb.PriceChanges
	}{
		"asked for":      {asked: true, price: 0.0437, want: &pb.PriceChanges{Skips: []uint32{21, 0, 0}, Microdollars: []uint32{43700, 43700, 43700}}},
		"an older shim":  {price: 0.0437},
		"too fine":       {asked: true, price: 0.0437001},
		"too great":      {asked: true, price: 5000},
		"without charge": {asked: true, price: 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud, catalog := &source{}, newCatalog(10)
				cloud.set("a", catalog, nil)
				c := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("a")}, PriceChanges: tc.asked})
				c.receive()
				cloud.set("a", repriced(catalog, 7, tc.price), nil)
				change := only(t, c.receive()).GetCatalog().GetOfferings()
				require.True(t, proto.Equal(tc.want, change.GetPrices()), change)
				require.Equal(t, tc.want == nil, len(change.GetChanged()) == 1)
			})
		})
	}
}

func TestClassesShareWhatIsEqual(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, catalog := &source{}, newCatalog(50)
		cloud.set("a", catalog, nil)
		cloud.set("b", repriced(catalog, 7, 2), nil)
		received := open(t, &Hub{}, Subscription{Source: cloud, Classes: []Class{named("a"), named("b")}}).receive()
		require.Len(t, received, 2)
		first, second := received[0].GetCatalog(), received[1].GetCatalog()
		require.Nil(t, second.GetShapes())
		require.Equal(t, first.GetOfferingsVersion(), second.GetOfferings().GetBaseVersion())
		require.Len(t, second.GetOfferings().GetChanged(), 1)
	})
}

func TestAReopenedStreamGetsOnlyWhatItLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, cloud := &Hub{}, &source{}
		class := named("a")
		reopen := func(hub *Hub) *pb.CatalogUpdate {
			c := open(t, hub, Subscription{Source: cloud, Classes: []Class{class}})
			defer c.hangUp()
			return only(t, c.receive()).GetCatalog()
		}
		cloud.set("a", newCatalog(50), nil)
		first := reopen(hub)
		class.ShapesVersion, class.OfferingsVersion = first.GetShapesVersion(), first.GetOfferingsVersion()

		cloud.set("a", newCatalog(50), nil)
		afterRestart := reopen(&Hub{})
		require.Nil(t, afterRestart.GetShapes())
		require.Nil(t, afterRestart.GetOfferings())

		cloud.set("a", repriced(newCatalog(50), 7, 2), nil)
		require.Len(t, reopen(hub).GetOfferings().GetChanged(), 1)
		unknownBase := reopen(&Hub{})
		require.Nil(t, unknownBase.GetShapes())
		require.Empty(t, unknownBase.GetOfferings().GetBaseVersion())
		require.Len(t, unknownBase.GetOfferings().GetChanged(), 50)
	})
}

func TestDeltasRebuildEveryCatalog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A seeded walk, so that a failure repeats.
		hub, cloud, names := &Hub{}, &source{}, []string{"a", "b", "c"}
		shapes, offerings := holdings[*pb.InstanceType]{}, holdings[*pb.TypeOfferings]{}
		want := map[string]*providers.Catalog{}
		c, priceChanges := &caller{hangUp: func() {}}, 0
		for step := range 300 {
			for _, name := range names {
				if step == 0 || random.IntN(2) == 0 {
					want[name] = randomCatalog(random)
					cloud.set(name, want[name], nil)
				}
			}
			if step%20 == 0 {
				c.hangUp()
				if step%60 == 0 {
					hub = &Hub{}
				}
				c = open(t, hub, Subscription{Source: cloud, Classes: resume(names, shapes, offerings), PriceChanges: step%80 != 0})
			}
			for _, message := range c.receive() {
				u := message.GetCatalog()
				require.NoError(t, apply(shapes, u.GetName(), u.GetShapesVersion(), u.GetShapes(), (*pb.InstanceType).GetName))
				priceChanges += len(u.GetOfferings().GetPrices().GetSkips())
				require.NoError(t, apply(offerings, u.GetName(), u.GetOfferingsVersion(), spelledOut(offerings, u.GetOfferings()), (*pb.TypeOfferings).GetInstanceType))
			}
			for name, catalog := range want {
				requireHeld(t, catalog, shapes[name].items, offerings[name].items)
			}
		}
		require.Positive(t, priceChanges)
	})
}

func randomCatalog(random *rand.Rand) *providers.Catalog {
	catalog := &providers.Catalog{}
	for i := range 4 {
		if random.IntN(4) > 0 {
			offerings := newOfferings(1)
			offerings[random.IntN(3)].Price = []float64{0, 1, 0.0437, 2.5, 1e-9}[random.IntN(5)]
			catalog.InstanceTypes = append(catalog.InstanceTypes, providers.InstanceType{
				Shape: newShape(i, 1+random.Int64N(2)), Offerings: offerings[:3*random.IntN(2)],
			})
		}
	}
	return catalog
}

func resume(names []string, shapes holdings[*pb.InstanceType], offerings holdings[*pb.TypeOfferings]) []Class {
	var classes []Class
	for _, name := range names {
		class := named(name)
		class.ShapesVersion, class.OfferingsVersion = shapes[name].version, offerings[name].version
		classes = append(classes, class)
	}
	return classes
}

func requireHeld(t *testing.T, want *providers.Catalog, shapes map[string]*pb.InstanceType, offerings map[string]*pb.TypeOfferings) {
	t.Helper()
	require.Len(t, shapes, len(want.InstanceTypes))
	require.Len(t, offerings, len(want.InstanceTypes))
	for _, instanceType := range want.InstanceTypes {
		name := instanceType.Name
		require.True(t, proto.Equal(reply.Shape(instanceType.Shape), shapes[name]))
		require.True(t, proto.Equal(&pb.TypeOfferings{InstanceType: name, Offerings: reply.Offerings(instanceType.Offerings)}, offerings[name]))
	}
}

func TestHistoryKeepsTheMostRecentlyUsed(t *testing.T) {
	var h history
	version := func(number int) *index { return &index{version: fmt.Sprint(number), entries: make([]entry, 1)} }
	for i := range maxVersions {
		h.remember(version(i))
	}
	h.remember(version(0))
	h.remember(version(maxVersions))
	require.Len(t, h.recent, maxVersions)
	require.NotEmpty(t, h.recall("0").entries)
	require.Empty(t, h.recall("1").entries)
}
