package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/capacity"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/sku"
	"sawmill.dev/sawmill/providers/internal/memo"
	"sawmill.dev/sawmill/providers/internal/prices"
)

// The obstacles that outlast a shortage, in the order in which they are looked for.
const (
	obstacleNotOffered = "not offered in zone"
	obstacleRestricted = "restricted for the subscription"
	obstacleNoSpot     = "not sold as spot"
	obstacleNoImage    = "no image for size"
	obstacleNoPrice    = "no price"
)

const maxCatalogs = 256

var (
	capacityTypes = []string{providers.OnDemand, providers.Spot}
	// quotaCauses numbers the values of capacity.Room.Cause.
	quotaCauses = []capacity.Cause{"", capacity.FamilyQuota, capacity.RegionalQuota, capacity.SpotQuota}
)

// supply is what changes from minute to minute.
type supply struct {
	prices    *prices.Table
	shortages capacity.Snapshot
	// subnetID is empty while there is no shortage, so that classes in different subnets share a catalog.
	subnetID string
	// quotas has one byte for each size and capacity type, an index into quotaCauses. Unlike a count
	// of free vCPUs, it stays the same over most launches.
	quotas string
}

type builder struct {
	catalogs *memo.Memo[catalogKey, built]
	quotas   *memo.Memo[quotaKey, string]
	shapes   memo.Pool[shapeKey, providers.Shape]
	lists    memo.Pool[string, []providers.Offering]
	labels   map[labelsKey]map[string]string
}

type catalogKey struct {
	region *region
	profile
	supply
}

type built struct {
	catalog *providers.Catalog
	// lists keeps the catalog's offerings in the pool.
	lists []*[]providers.Offering
}

type quotaKey struct {
	region *region
	room   *capacity.Room
}

type shapeKey struct {
	size  *sku.Size
	zones string
	settings
}

type labelsKey struct {
	capacityType, scope string
	ultraSSD            bool
}

func newBuilder() *builder {
	b := &builder{catalogs: memo.New[catalogKey, built](maxCatalogs), quotas: memo.New[quotaKey, string](2), labels: map[labelsKey]map[string]string{}}
	for _, capacityType := range capacityTypes {
		priority := keys.PriorityOf(capacityType)
		for _, scope := range []string{keys.ScopeZonal, keys.ScopeRegional} {
			for _, ultraSSD := range []bool{false, true} {
				labels := map[string]string{keys.LabelPriority: priority, keys.LabelScaleSetPriority: priority, keys.LabelPlacementScope: scope}
				if !ultraSSD {
					labels[keys.LabelUltraSSD] = "false"
				}
				b.labels[labelsKey{capacityType, scope, ultraSSD}] = labels
			}
		}
	}
	return b
}

// spent returns supply.quotas.
func (b *builder) spent(r *region, room *capacity.Room) string {
	return b.quotas.Get(quotaKey{r, room}, func() string {
		marks := make([]byte, 0, len(r.sizes)*len(capacityTypes))
		for _, size := range r.sizes {
			for _, capacityType := range capacityTypes {
				marks = append(marks, byte(slices.Index(quotaCauses, room.Cause(size.Size, capacityType))))
			}
		}
		return string(marks)
	})
}

func (b *builder) catalog(cluster string, r *region, p profile, from supply) *providers.Catalog {
	return b.catalogs.GetFor(cluster, catalogKey{r, p, from}, func() built {
		result := built{catalog: &providers.Catalog{}}
		for i, size := range r.sizes {
			if p.rulesOut(size.Size) {
				continue
			}
			zones := size.zoneNames()
			shape := b.shapes.Get(shapeKey{size.Size, strings.Join(zones, ","), p.settings}, func() *providers.Shape { return p.shape(size.Size, zones) })
			var offerings []providers.Offering
			for _, zone := range zones {
				for j, capacityType := range capacityTypes {
					offering := b.offering(size, size.zone(zone), capacityType, p, from.prices)
					if offering.Available() {
						launch := capacity.Attempt{Size: size.Size, Zone: zone, CapacityType: capacityType, SubnetID: from.subnetID}
						offering.Obstacle = string(cmp.Or(from.shortages.Cause(launch), quotaCauses[from.quotas[i*len(capacityTypes)+j]]))
						offering.Short = !offering.Available()
					}
					offerings = append(offerings, offering)
				}
			}
			list := b.lists.Get(contentOf(offerings), func() *[]providers.Offering { return new(slices.Clip(offerings)) })
			result.lists = append(result.lists, list)
			result.catalog.InstanceTypes = append(result.catalog.InstanceTypes, providers.InstanceType{Shape: shape, Offerings: *list})
		}
		return result
	}).catalog
}

// offering knows nothing of shortages and quotas.
func (b *builder) offering(size listing, zone sku.Zone, capacityType string, p profile, table *prices.Table) providers.Offering {
	offering := providers.Offering{
		Zone: zone.Name, CapacityType: capacityType, Labels: b.labels[labelsKey{capacityType, keys.ScopeOf(zone.Name), zone.UltraSSD}],
	}
	offering.Price, offering.Priced = priceOf(table, size.Name, capacityType)
	switch {
	case size.misses[zone.Name] > 0:
		offering.Obstacle = obstacleNotOffered
	case size.Restricted || zone.Restricted:
		offering.Obstacle = obstacleRestricted
	case capacityType == providers.Spot && !size.Spot:
		offering.Obstacle = obstacleNoSpot
	case !p.hasImageFor(size.Size):
		offering.Obstacle = obstacleNoImage
	case !offering.Priced:
		offering.Obstacle = obstacleNoPrice
	}
	return offering
}

func priceOf(table *prices.Table, size, capacityType string) (price float64, known bool) {
	if capacityType == providers.Spot {
		return table.Spot(prices.Market{InstanceType: size})
	}
	return table.OnDemand(size)
}

// contentOf is equal for equal lists. Their capacity types alternate, and Short follows from the obstacle.
func contentOf(offerings []providers.Offering) string {
	var text []byte
	for _, o := range offerings {
		text = append(text, o.Zone+","+o.Obstacle+","+o.Labels[keys.LabelUltraSSD]+","...)
		text = append(strconv.AppendFloat(text, o.Price, 'g', -1, 64), ';')
	}
	return string(text)
}
