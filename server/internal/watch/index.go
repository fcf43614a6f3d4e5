package watch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
)

// priceChangeSize is about what one price costs to send in PriceChanges.
const priceChangeSize = 4

type hash [16]byte

// index is one version of a catalog's shapes or offerings: enough to diff against, without the content.
type index struct {
	version string
	// entries is in the order of their names.
	entries []entry
	// prices has each offering's microdollars, entry after entry. The entries' hashes leave them out.
	prices []uint32
}

type entry struct {
	name string
	hash hash
	// size is about what the entry costs to send.
	size int32
	// offerings is how many of the index's prices are the entry's.
	offerings int32
}

// newIndex gives each part its own prefix, so that no shapes share a version with any offerings.
func newIndex(prefix string, entries []entry, prices []uint32) *index {
	sum := sha256.New()
	for i := range entries {
		sum.Write(entries[i].hash[:])
	}
	_ = binary.Write(sum, binary.BigEndian, prices) // A hash takes every write.
	return &index{version: prefix + hex.EncodeToString(sum.Sum(nil)[:len(hash{})]), entries: entries, prices: prices}
}

// cursor walks an index.
type cursor struct {
	*index
	// position counts the entries passed, and offset their offerings.
	position, offset int
}

func (c *cursor) done() bool { return c.position == len(c.entries) }

func (c *cursor) entry() *entry { return &c.entries[c.position] }

func (c *cursor) entryPrices() []uint32 { return c.prices[c.offset:][:c.entry().offerings] }

func (c *cursor) advance() {
	c.offset += int(c.entry().offerings)
	c.position++
}

// delta turns the version base into another.
type delta struct {
	base string
	// changed holds positions in the new version.
	changed []int
	removed []string
	// skips and prices are as in PriceChanges, and counted is the offerings that they have passed.
	skips, prices []uint32
	counted       int
	size          int
}

// smallestDelta returns nil if one of held is the wanted version. Ties go to the earlier of held.
// Without priceChanges, an entry whose price moves is sent whole.
func smallestDelta(want *index, held []*index, priceChanges bool) *delta {
	for _, base := range held {
		if base.version == want.version {
			return nil
		}
	}
	best := diff(&index{}, want, math.MaxInt, priceChanges)
	tried := map[string]bool{}
	for _, base := range held {
		// A version that only the caller remembers has no entries, and is no base.
		if len(base.entries) == 0 || tried[base.version] {
			continue
		}
		tried[base.version] = true
		if candidate := diff(base, want, best.size, priceChanges); candidate.size < best.size {
			best = candidate
		}
	}
	return best
}

// diff stops early, with a useless result, once its size reaches limit.
func diff(base, want *index, limit int, priceChanges bool) *delta {
	d := &delta{base: base.version}
	old, next := &cursor{index: base}, &cursor{index: want}
	for d.size < limit && (!old.done() || !next.done()) {
		if next.done() || (!old.done() && old.entry().name < next.entry().name) {
			d.removed = append(d.removed, old.entry().name)
			d.size += len(old.entry().name)
			old.advance()
			continue
		}
		kept := !old.done() && old.entry().name == next.entry().name
		switch alike := kept && old.entry().hash == next.entry().hash; {
		case alike && priceChanges:
			d.reprice(old, next.entryPrices())
		case !alike || !slices.Equal(old.entryPrices(), next.entryPrices()):
			d.changed = append(d.changed, next.position)
			d.size += int(next.entry().size)
		}
		if kept {
			old.advance()
		}
		next.advance()
	}
	return d
}

func (d *delta) reprice(old *cursor, prices []uint32) {
	for i, was := range old.entryPrices() {
		if prices[i] != was {
			d.skips, d.prices = append(d.skips, uint32(old.offset+i-d.counted)), append(d.prices, prices[i])
			d.counted = old.offset + i + 1
			d.size += priceChangeSize
		}
	}
}
