package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/instancetype"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/memo"
	"sawmill.dev/sawmill/providers/internal/prices"
)

// The limits hold against a caller who sends ever new classes. Sweeps keep far fewer.
const (
	maxViews  = 512
	maxStocks = 1024
)

// builder puts catalogs together, and shares every part that two have in common. The memos save
// work. The pools keep addresses the same for whoever still holds a catalog, however old.
type builder struct {
	views  *memo.Memo[viewKey, viewResult]
	stocks *memo.Memo[stockKey, *stock]
	// classViews spares working out a view's key.
	classViews *memo.Memo[classKey, viewResult]

	shapes      memo.Pool[shapeKey, providers.Shape]
	corrected   memo.Pool[correction, providers.Shape]
	lists       memo.Pool[digest, offeringList]
	equalViews  memo.Pool[viewKey, view]
	equalStocks memo.Pool[stockContent, stock]
}

type digest [sha256.Size]byte

type viewKey struct {
	region  *region
	profile string
}

// classKey is all that a profile is made from.
type classKey struct {
	region           *region
	class            *nodeclass.Resolved
	vmMemoryOverhead float64
	reservedENIs     int
}

type viewResult struct {
	view *view
	err  error
}

type stockKey struct {
	view      *view
	prices    *prices.Table
	shortages capacity.Snapshot
	supply    string
}

type stockContent struct {
	view      *view
	offerings digest
}

// stock is a view's offerings under one supply.
type stock struct {
	// lists is in step with the view's types.
	lists []*offeringList
	// catalogs is by observed memory.
	catalogs memo.Pool[string, assembled]
}

// assembled keeps a catalog's parts in their pools for as long as anybody holds the catalog.
type assembled struct {
	catalog providers.Catalog
	parts   *stock
}

type offeringList struct{ offerings []providers.Offering }

type correction struct {
	estimate *providers.Shape
	memory   int64
}

func newBuilder() *builder {
	return &builder{
		views: memo.New[viewKey, viewResult](maxViews), stocks: memo.New[stockKey, *stock](maxStocks),
		classViews: memo.New[classKey, viewResult](maxViews),
	}
}

func (b *builder) sweep() {
	b.views.Sweep()
	b.stocks.Sweep()
	b.classViews.Sweep()
}

func (b *builder) catalog(cluster string, r *region, table *prices.Table, input Input) (*providers.Catalog, error) {
	v, err := b.view(cluster, r, profileOf(input))
	if err != nil {
		return nil, err
	}
	current, err := b.stock(cluster, v, supplyOf(table, input))
	if err != nil {
		return nil, err
	}
	memory := v.observedMemory(input)
	return &current.catalogs.Get(memoryKey(memory), func() *assembled {
		types := make([]providers.InstanceType, len(v.types))
		for i, t := range v.types {
			types[i] = providers.InstanceType{Shape: t.shape, Offerings: current.lists[i].offerings}
		}
		for i, bytes := range memory {
			estimate := types[i].Shape
			types[i].Shape = b.corrected.Get(correction{estimate, bytes}, func() *providers.Shape {
				return instancetype.WithMemory(estimate, bytes)
			})
		}
		return &assembled{catalog: providers.Catalog{InstanceTypes: types}, parts: current}
	}).catalog, nil
}

func (b *builder) viewOfClass(cluster string, r *region, input Input) (*view, error) {
	result := b.classViews.GetFor(cluster, classKey{r, input.Class, input.VMMemoryOverhead, input.ReservedENIs}, func() viewResult {
		v, err := b.view(cluster, r, profileOf(input))
		return viewResult{v, err}
	})
	return result.view, result.err
}

func (b *builder) view(cluster string, r *region, p profile) (*view, error) {
	encoded, err := json.Marshal(&p)
	if err != nil {
		return nil, err
	}
	key := viewKey{r, string(encoded)}
	result := b.views.GetFor(cluster, key, func() viewResult {
		v, err := b.newView(r, p)
		if err != nil {
			return viewResult{err: err}
		}
		return viewResult{view: b.equalViews.Get(key, func() *view { return v })}
	})
	return result.view, result.err
}

func (b *builder) stock(cluster string, v *view, s supply) (*stock, error) {
	key, err := json.Marshal(&s)
	if err != nil {
		return nil, err
	}
	return b.stocks.GetFor(cluster, stockKey{v, s.prices, s.shortages, string(key)}, func() *stock { return b.newStock(v, s) }), nil
}

// newStock returns an earlier stock if the supply differs only in what the view does not sell.
func (b *builder) newStock(v *view, s supply) *stock {
	lists, whole := make([]*offeringList, len(v.types)), sha256.New()
	var offerings []providers.Offering
	var encoded []byte
	for i := range v.types {
		offerings = v.appendOfferings(offerings[:0], i, s)
		encoded = appendEncoded(encoded[:0], offerings)
		sum := digest(sha256.Sum256(encoded))
		lists[i] = b.lists.Get(sum, func() *offeringList { return &offeringList{slices.Clip(slices.Clone(offerings))} })
		whole.Write(sum[:])
	}
	return b.equalStocks.Get(stockContent{v, digest(whole.Sum(nil))}, func() *stock {
		return &stock{lists: lists}
	})
}

// appendEncoded writes offerings so that only equal ones give equal bytes. Priced follows from the
// price, which is never zero, and Short from the obstacle.
func appendEncoded(encoded []byte, offerings []providers.Offering) []byte {
	for _, o := range offerings {
		for _, text := range [...]string{
			o.Zone, o.CapacityType, o.Obstacle, o.Labels[keys.LabelZoneID], o.Labels[keys.LabelPlacementGroupPartition],
			o.Labels[keys.LabelReservationID], o.Labels[keys.LabelReservationType], o.Labels[keys.LabelReservationInterruptible],
		} {
			encoded = append(append(encoded, text...), 0)
		}
		encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(o.Price))
		encoded = binary.AppendVarint(encoded, int64(o.ReservationCapacity))
	}
	return encoded
}

// observedMemory returns, by a type's place in the view, the least believable figure that was seen
// with the image that the type boots now.
func (v *view) observedMemory(input Input) map[int]int64 {
	least := make(map[int]int64, min(len(input.Observed), len(v.types)))
	for _, seen := range input.Observed {
		i, known := v.region.byName[seen.InstanceType]
		// Value wraps round for a huge quantity, which the float shows.
		if !known || math.Abs(seen.Memory.AsApproximateFloat64()) > 1<<62 {
			continue
		}
		bytes := seen.Memory.Value()
		image, ok := input.Class.AMIFor(v.types[i].shape.Labels)
		if ok && image.ID == seen.ImageID && v.region.types[i].CanHaveMemory(bytes) && (least[i] == 0 || bytes < least[i]) {
			least[i] = bytes
		}
	}
	return least
}

func memoryKey(memory map[int]int64) string {
	var key []byte
	for _, i := range slices.Sorted(maps.Keys(memory)) {
		key = binary.AppendVarint(binary.AppendVarint(key, int64(i)), memory[i])
	}
	return string(key)
}
