package capacity

import (
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/sku"
)

// Room is the free vCPUs of each known quota at one moment. It never changes.
type Room struct {
	free map[string]int
}

// Cause returns the quota that has no room for one more machine, or "".
func (r *Room) Cause(size *sku.Size, capacityType string) Cause {
	for _, quota := range quotasOf(size, capacityType) {
		if free, known := r.free[quota.key]; known && free < size.VCPUs {
			return quota.spent
		}
	}
	return ""
}

type quotaName struct {
	key   string
	spent Cause
}

// quotasOf returns the quotas that a machine counts against. Spot has one for all families.
func quotasOf(size *sku.Size, capacityType string) []quotaName {
	if capacityType == providers.Spot {
		return []quotaName{{spotKey, SpotQuota}}
	}
	return []quotaName{{familyOf(size), FamilyQuota}, {regionalKey, RegionalQuota}}
}

// quotaKey evens out the spellings of a family, which vary in letter case and spaces.
func quotaKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "")) }
