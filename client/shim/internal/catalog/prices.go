package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// reprice replaces the lists in which a price changes.
func (b *builder) reprice(rows map[string]*offeringList, changes *sawmillv1.PriceChanges) error {
	skips, prices := changes.GetSkips(), changes.GetMicrodollars()
	if len(skips) != len(prices) {
		return fmt.Errorf("%d prices come for %d offerings", len(prices), len(skips))
	}
	if len(skips) == 0 {
		return nil
	}
	// start is the number of the list's first offering, and counted that of the one after the last change.
	start, counted := 0, 0
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		list := rows[name]
		offerings := slices.Clone(list.offerings)
		for len(skips) > 0 && counted+int(skips[0]) < start+len(offerings) {
			counted += int(skips[0])
			offering := new(*offerings[counted-start])
			offering.Price = float64(prices[0]) / 1e6
			offerings[counted-start] = offering
			skips, prices, counted = skips[1:], prices[1:], counted+1
		}
		if counted > start {
			rows[name] = b.repriced(&offeringList{digest: list.digest, offerings: offerings, labels: list.labels})
		}
		start += len(offerings)
	}
	if len(skips) > 0 {
		return fmt.Errorf("a price is for offering %d, and the base version has %d", counted+int(skips[0]), start)
	}
	return nil
}

// repriced gives a list with new prices, and the digest of the one that it came from, a digest of its own.
func (b *builder) repriced(list *offeringList) *offeringList {
	content := slices.Clone(list.digest[:])
	for _, offering := range list.offerings {
		content = binary.BigEndian.AppendUint64(content, math.Float64bits(offering.Price))
	}
	sum := sha256.Sum256(content)
	list.digest = digest(sum[:len(digest{})])
	if known := b.offeringLists.find(list.digest); known != nil {
		return known
	}
	return b.offeringLists.keep(list.digest, list)
}
