package catalog_test

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/shimtest"
	"sawmill.dev/sawmill/internal/storedclaim"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

var (
	first = catalog.Revision{UID: "u", Generation: 1}
	key   = keyOf(shimtest.ClassName)
)

func keyOf(name string) nodeclass.Key { return nodeclass.Key{Kind: shimtest.Kind, Name: name} }

func following(names ...string) *catalog.Store {
	store := catalog.NewStore(shimtest.Provider())
	var classes []*sawmillv1.NodeClass
	for _, name := range names {
		classes = append(classes, &sawmillv1.NodeClass{Kind: shimtest.Kind, Name: name, Uid: first.UID, Generation: first.Generation})
	}
	store.Follow(classes)
	return store
}

func holding(t *testing.T, types ...*sawmillv1.InstanceType) *catalog.Store {
	t.Helper()
	store := following(shimtest.ClassName, "other")
	require.NoError(t, store.Apply(shimtest.Catalog("v1", types...)))
	return store
}

func TestEveryFieldThatKarpenterReadsSurvives(t *testing.T) {
	message := shimtest.Type("small", 0.5)
	message.Labels["empty"] = ""
	message.VolumeAttachmentLimits = map[string]int32{"csi": 26}
	message.Overhead = &sawmillv1.Overhead{
		KubeReserved:      map[string]string{"cpu": "70m", "memory": "1Gi"},
		SystemReserved:    map[string]string{"memory": "2Gi"},
		EvictionThreshold: map[string]string{"memory": "1Gi"},
	}
	message.Offerings[1].Price = nil
	message.Offerings = append(message.Offerings, &sawmillv1.Offering{
		Zone: "a", CapacityType: "reserved", Labels: map[string]string{shimtest.ReservationLabel: "r-1"},
		Price: new(0.01), Available: true, ReservationCapacity: 3,
		CapacityOverride: map[string]string{"cpu": "4"},
		OverheadOverride: &sawmillv1.Overhead{KubeReserved: map[string]string{"cpu": "1"}},
	})
	got := holding(t, message).Last(key)[0]

	require.Equal(t, "small", got.Name)
	require.Equal(t, []string{"small"}, got.Requirements.Get(corev1.LabelInstanceTypeStable).Values())
	require.Equal(t, []string{""}, got.Requirements.Get("empty").Values())
	require.ElementsMatch(t, []string{"a", "b"}, got.Requirements.Get(corev1.LabelTopologyZone).Values())
	require.Equal(t, corev1.NodeSelectorOpDoesNotExist, got.Requirements.Get(shimtest.GPULabel).Operator())
	require.False(t, got.Requirements.Has(karpv1.NodePoolLabelKey))
	require.Equal(t, message.GetCapacity(), storedclaim.Quantities(got.Capacity))
	require.Equal(t, map[string]string{"memory": "2Gi"}, storedclaim.Quantities(got.Overhead.SystemReserved))
	require.Equal(t, map[string]string{"cpu": "1930m", "memory": "4Gi", "pods": "20"}, storedclaim.Quantities(got.Allocatable()))
	require.Equal(t, map[string]int{"csi": 26}, got.VolumeAttachmentLimits)

	onDemand, unpriced, reserved := got.Offerings[0], got.Offerings[1], got.Offerings[2]
	require.Equal(t, []string{"a", "on-demand"}, []string{onDemand.Zone(), onDemand.CapacityType()})
	require.InDelta(t, 0.5, onDemand.Price, 0)
	require.True(t, onDemand.Available)
	require.Nil(t, onDemand.OverheadOverride)
	require.Equal(t, corev1.NodeSelectorOpDoesNotExist, onDemand.Requirements.Get(shimtest.ReservationLabel).Operator())
	require.False(t, unpriced.Available, "an unknown price must not look free")
	require.Equal(t, "r-1", reserved.Requirements.Get(shimtest.ReservationLabel).Any())
	require.Equal(t, 3, reserved.ReservationCapacity)
	overridden := got.AllocatableOfferingsList()[1]
	require.Equal(t, cloudprovider.Offerings{reserved}, overridden.Offerings)
	require.True(t, overridden.Allocatable.Cpu().Equal(resource.MustParse("3")))
}

func TestOnlyChangedTypesAreBuiltAnew(t *testing.T) {
	store := holding(t, shimtest.Type("large", 2), shimtest.Type("small", 1))
	before, reshaped := store.Last(key), store.Reshaped()
	soldOut := shimtest.Type("small", 1)
	soldOut.Offerings[0].Available = false
	update := shimtest.Catalog("v2", soldOut)
	update.Shapes, update.ShapesVersion, update.Offerings.BaseVersion = nil, "v1", "v1"
	require.NoError(t, store.Apply(update))

	after := store.Last(key)
	require.Same(t, before[0], after[0])
	require.Len(t, before[1].Offerings.Available(), 2, "a type that Karpenter has seen is never edited")
	require.Len(t, after[1].Offerings.Available(), 1)
	require.False(t, closed(reshaped), "a shortage needs no new look at overlays")

	soldOut.Offerings[0].Zone = "c"
	update = shimtest.Catalog("v3", soldOut)
	update.Shapes, update.ShapesVersion, update.Offerings.BaseVersion = nil, "v1", "v2"
	require.NoError(t, store.Apply(update))
	require.True(t, closed(reshaped))
}

func TestPriceChangesCountThroughTheBaseVersion(t *testing.T) {
	store := holding(t, shimtest.Type("d", 4), shimtest.Type("c", 3), shimtest.Type("b", 2), shimtest.Type("a", 1))
	before := store.Last(key)
	update := shimtest.Catalog("v2", shimtest.Type("aa", 5))
	update.Shapes.BaseVersion, update.Shapes.Removed = "v1", []string{"a"}
	update.Offerings.BaseVersion, update.Offerings.Removed = "v1", []string{"a"}
	update.Offerings.Prices = &sawmillv1.PriceChanges{Skips: []uint32{3, 2, 0}, Microdollars: []uint32{43_700, 1, 7_000_000}}
	require.NoError(t, store.Apply(update))

	pricesOf := func(types []*cloudprovider.InstanceType) (prices []float64) {
		for _, instanceType := range types {
			for _, offering := range instanceType.AllocatableOfferingsList()[0].Offerings {
				prices = append(prices, offering.Price)
			}
		}
		return prices
	}
	after := store.Last(key)
	require.Equal(t, []float64{5, 5, 2, 0.0437, 3, 3, 0.000001, 7}, pricesOf(after))
	require.Equal(t, []float64{1, 1, 2, 2, 3, 3, 4, 4}, pricesOf(before), "a type that Karpenter has seen is never edited")
	require.Same(t, before[2], after[2])
	require.Equal(t, "b", after[1].Offerings[1].Zone())
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func TestEqualValuesAreShared(t *testing.T) {
	store := holding(t, shimtest.Type("large", 2), shimtest.Type("small", 1))
	require.NoError(t, store.Apply(&sawmillv1.CatalogUpdate{Kind: shimtest.Kind, Name: "other", ShapesVersion: "v1", OfferingsVersion: "v1"}))
	mine := store.Last(key)
	require.Same(t, &mine[0], &store.Last(keyOf("other"))[0], "equal catalogs are one slice")
	require.Same(t, mine[0].Requirements[shimtest.GPULabel], mine[1].Requirements[shimtest.GPULabel])
	require.Equal(t, reflect.ValueOf(mine[0].Capacity).Pointer(), reflect.ValueOf(mine[1].Capacity).Pointer())
	require.Equal(t, reflect.ValueOf(mine[0].VolumeAttachmentLimits).Pointer(), reflect.ValueOf(mine[1].VolumeAttachmentLimits).Pointer())

	roomier := shimtest.Type("small", 1)
	roomier.Capacity["pods"] = "110"
	update := shimtest.Catalog("v2", shimtest.Type("large", 2), roomier)
	update.Name = "other"
	require.NoError(t, store.Apply(update))
	others := store.Last(keyOf("other"))
	require.Same(t, mine[0], others[0])
	require.NotSame(t, mine[1], others[1])
	require.Same(t, mine[1].Offerings[0], others[1].Offerings[0])
}

func TestGetWaitsOnceAndBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := following(shimtest.ClassName)
		time.AfterFunc(time.Second, func() { _ = store.Apply(shimtest.Catalog("v1", shimtest.Type("small", 1))) })
		types, err := store.Get(t.Context(), key, first)
		require.NoError(t, err)
		require.Len(t, types, 1)

		start := time.Now()
		for range 3 {
			types, err = store.Get(t.Context(), key, catalog.Revision{UID: first.UID, Generation: 2})
			require.ErrorContains(t, err, "sent none for its current spec")
			require.NotErrorIs(t, err, context.DeadlineExceeded)
			require.Empty(t, types)
		}
		require.Equal(t, 5*time.Second, time.Since(start))

		_, err = store.Get(t.Context(), key, catalog.Revision{UID: "recreated", Generation: 1})
		require.Error(t, err, "a new object of the same name has another spec")
	})
}

func TestClassesWithoutCatalogsShareOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		names, start := []string{"a", "b", "c"}, time.Now()
		store := following(names...)
		for _, name := range names {
			_, err := store.Get(t.Context(), keyOf(name), first)
			require.Error(t, err)
		}
		require.Equal(t, 5*time.Second, time.Since(start))
	})
}

func TestOnlyTheClassesOwnFailureStopsItsCatalog(t *testing.T) {
	for _, reason := range append(shimtest.Reasons(), "NEWER_THAN_THIS_SHIM") {
		store := holding(t, shimtest.Type("small", 1))
		store.Fail(&sawmillv1.CatalogFailure{Kind: shimtest.Kind, Name: shimtest.ClassName, Generation: 1, Reason: reason, Message: "why"})
		types, err := store.Get(t.Context(), key, first)
		if reason == "INVALID_NODE_CLASS" || reason == "NODE_CLASS_NOT_READY" {
			require.ErrorContains(t, err, "why")
			require.NoError(t, store.Apply(&sawmillv1.CatalogUpdate{
				Kind: shimtest.Kind, Name: shimtest.ClassName, Generation: 1, ShapesVersion: "v1", OfferingsVersion: "v1",
			}))
			types, err = store.Get(t.Context(), key, first)
		}
		require.NoError(t, err, reason)
		require.Len(t, types, 1)
	}
}

func TestAnEmptyCatalogIsAnError(t *testing.T) {
	_, err := holding(t).Get(t.Context(), key, first)
	require.ErrorContains(t, err, "empty")
}

func TestABrokenUpdateChangesNothing(t *testing.T) {
	for name, spoil := range map[string]func(*sawmillv1.CatalogUpdate){
		"unknown base":        func(u *sawmillv1.CatalogUpdate) { u.Offerings.BaseVersion = "v0" },
		"missing delta":       func(u *sawmillv1.CatalogUpdate) { u.Shapes = nil },
		"removes a stranger":  func(u *sawmillv1.CatalogUpdate) { u.Shapes.Removed = []string{"huge"} },
		"offerings, no shape": func(u *sawmillv1.CatalogUpdate) { u.Shapes.Changed = nil },
		"bad quantity":        func(u *sawmillv1.CatalogUpdate) { u.Shapes.Changed[0].Capacity["cpu"] = "two" },
		"a price too far": func(u *sawmillv1.CatalogUpdate) {
			u.Offerings.Prices = &sawmillv1.PriceChanges{Skips: []uint32{0}, Microdollars: []uint32{1}}
		},
		"a price too few": func(u *sawmillv1.CatalogUpdate) { u.Offerings.Prices = &sawmillv1.PriceChanges{Skips: []uint32{0}} },
		"unwatched class": func(u *sawmillv1.CatalogUpdate) { u.Name = "stranger" },
	} {
		t.Run(name, func(t *testing.T) {
			store := holding(t, shimtest.Type("small", 1))
			update := shimtest.Catalog("v2", shimtest.Type("large", 2))
			spoil(update)
			require.Error(t, store.Apply(update))
			require.Len(t, store.Last(key), 1)
			require.Equal(t, "small", store.Last(key)[0].Name)
		})
	}
}
