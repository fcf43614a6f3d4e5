package watch

import (
	"slices"
	"sync"
)

// maxVersions bounds the history at 35 MB for catalogs of 1,000 types and 7,000 offerings.
const maxVersions = 512

// history keeps recent versions, so that a stream that is opened again gets deltas.
type history struct {
	mu sync.Mutex
	// recent has the least recently used first.
	recent []*index
}

func (h *history) remember(used *index) {
	if len(used.entries) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := h.position(used.version); i >= 0 {
		h.recent = slices.Delete(h.recent, i, i+1)
	} else if len(h.recent) == maxVersions {
		h.recent = slices.Delete(h.recent, 0, 1)
	}
	h.recent = append(h.recent, used)
}

// recall returns an index without entries for a version that it does not know.
func (h *history) recall(version string) *index {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := h.position(version); i >= 0 {
		return h.recent[i]
	}
	return &index{version: version}
}

func (h *history) position(version string) int {
	return slices.IndexFunc(h.recent, func(known *index) bool { return known.version == version })
}
