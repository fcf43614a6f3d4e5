package prices_test

import (
	"errors"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sawmill.dev/sawmill/providers/internal/prices"
)

var errOutage = errors.New("outage")

// sourcesInUse returns the metric's label values where it is 1.
func sourcesInUse(t *testing.T, registry *prometheus.Registry) []string {
	t.Helper()
	families, err := registry.Gather()
	require.NoError(t, err)
	var inUse []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if labels := metric.GetLabel(); family.GetName() == "sawmill_price_source" && metric.GetGauge().GetValue() == 1 {
				inUse = append(inUse, labels[0].GetValue()+" "+labels[1].GetValue())
			}
		}
	}
	return inUse
}

func TestOnDemandFallsBackOnLastKnownThenFile(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	registry, changes := prometheus.NewRegistry(), 0
	book := prices.New(prices.Config{
		File:   &prices.File{OnDemand: map[string]float64{"a": 10, "b": 20}},
		Logger: zap.New(core), Metrics: registry, OnChange: func() { changes++ },
	})
	for i, step := range []struct {
		fetched           map[string]float64
		err               error
		want              map[string]float64
		source            string
		changes, warnings int
	}{
		{nil, errOutage, map[string]float64{"a": 10, "b": 20}, "file", 0, 1},
		{nil, errOutage, map[string]float64{"a": 10, "b": 20}, "file", 0, 1},
		{map[string]float64{"a": 1}, nil, map[string]float64{"a": 1, "b": 20}, "cloud", 1, 1},
		{map[string]float64{"a": 1}, nil, map[string]float64{"a": 1, "b": 20}, "cloud", 1, 1},
		{map[string]float64{"a": 5}, errOutage, map[string]float64{"a": 1, "b": 20}, "last_known", 1, 2},
		{map[string]float64{"c": 3}, nil, map[string]float64{"a": 1, "b": 20, "c": 3}, "cloud", 2, 2},
	} {
		before, changesBefore := book.Table(), changes
		book.RecordOnDemand(step.fetched, step.err)
		got := map[string]float64{}
		for _, name := range []string{"a", "b", "c"} {
			if price, known := book.Table().OnDemand(name); known {
				got[name] = price
			}
		}
		require.Equal(t, step.want, got, "step %d", i)
		require.Equal(t, []string{"on-demand " + step.source}, sourcesInUse(t, registry), "step %d", i)
		require.Equal(t, step.changes, changes, "step %d", i)
		require.Equal(t, changes == changesBefore, before == book.Table(), "step %d", i)
		require.Equal(t, step.warnings, logs.Len(), "step %d", i)
	}
}

func TestFileSpotPricesHoldUntilTheCloudAnswers(t *testing.T) {
	book := prices.New(prices.Config{File: &prices.File{Spot: map[string]float64{"a": 4}}, Logger: zap.NewNop(), OnChange: func() {}})
	east, west := prices.Market{InstanceType: "a", Zone: "east"}, prices.Market{InstanceType: "a", Zone: "west"}
	price, _ := book.Table().Spot(west)
	require.InDelta(t, 4, price, 0)
	require.False(t, book.Table().HasOnDemand())

	book.RecordSpot(map[prices.Market]float64{east: 2}, nil)
	price, _ = book.Table().Spot(east)
	require.InDelta(t, 2, price, 0)
	_, known := book.Table().Spot(west)
	require.False(t, known)
}
