package catalog

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// table is one version of the shapes or of the offerings, by instance type. It is never edited.
type table[V any] struct {
	version string
	rows    map[string]*V
}

// catalog is a pair of tables, and the instance types that they make. It is never edited.
type catalog struct {
	shapes    *table[shape]
	offerings *table[offeringList]
	types     []*cloudprovider.InstanceType
}

type delta[M any] interface {
	comparable
	GetBaseVersion() string
	GetChanged() []M
	GetRemoved() []string
}

// advance returns a version of a table, from those held and a delta that may be absent.
// amend, if set, first replaces rows in the copy of the base.
func advance[V, M any, D delta[M]](
	held map[string]*table[V], version string, change D, name func(M) string, build func(M) (*V, error), amend func(map[string]*V) error,
) (*table[V], error) {
	var absent D
	if change == absent {
		if known := held[version]; known != nil {
			return known, nil
		}
		return nil, fmt.Errorf("version %q is neither held nor sent", version)
	}
	rows := map[string]*V{}
	if base := change.GetBaseVersion(); base != "" {
		if held[base] == nil {
			return nil, fmt.Errorf("base version %q is not held", base)
		}
		rows = maps.Clone(held[base].rows)
	}
	if amend != nil {
		if err := amend(rows); err != nil {
			return nil, err
		}
	}
	for _, removed := range change.GetRemoved() {
		if rows[removed] == nil {
			return nil, fmt.Errorf("removed type %q is not in base version %q", removed, change.GetBaseVersion())
		}
		delete(rows, removed)
	}
	for _, message := range change.GetChanged() {
		row, err := build(message)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name(message), err)
		}
		rows[name(message)] = row
	}
	if known := held[version]; known != nil && maps.Equal(known.rows, rows) {
		return known, nil
	}
	return &table[V]{version: version, rows: rows}, nil
}

// catalog applies an update to the catalogs that are held.
func (b *builder) catalog(held []*catalog, update *sawmillv1.CatalogUpdate) (*catalog, error) {
	heldShapes, heldOfferings := map[string]*table[shape]{}, map[string]*table[offeringList]{}
	for _, c := range held {
		heldShapes[c.shapes.version], heldOfferings[c.offerings.version] = c.shapes, c.offerings
	}
	shapes, err := advance(heldShapes, update.GetShapesVersion(), update.GetShapes(),
		(*sawmillv1.InstanceType).GetName, b.shape, nil)
	if err != nil {
		return nil, fmt.Errorf("shapes: %w", err)
	}
	offerings, err := advance(heldOfferings, update.GetOfferingsVersion(), update.GetOfferings(),
		(*sawmillv1.TypeOfferings).GetInstanceType, b.offeringList,
		func(rows map[string]*offeringList) error { return b.reprice(rows, update.GetOfferings().GetPrices()) })
	if err != nil {
		return nil, fmt.Errorf("offerings: %w", err)
	}
	for _, c := range held {
		if c.shapes == shapes && c.offerings == offerings {
			return c, nil
		}
	}
	for name := range offerings.rows {
		if shapes.rows[name] == nil {
			return nil, fmt.Errorf("%s has offerings and no shape", name)
		}
	}
	types := make([]*cloudprovider.InstanceType, len(shapes.rows))
	for i, name := range slices.Sorted(maps.Keys(shapes.rows)) {
		types[i] = b.instanceType(shapes.rows[name], offerings.rows[name])
	}
	b.sweep()
	return &catalog{shapes: shapes, offerings: offerings, types: types}, nil
}

// sameIdentities says whether two catalogs differ in prices and availability at most.
func (c *catalog) sameIdentities(other *catalog) bool {
	return other != nil && c.shapes == other.shapes &&
		maps.EqualFunc(c.offerings.rows, other.offerings.rows, func(a, b *offeringList) bool {
			return slices.Equal(a.labels, b.labels)
		})
}
