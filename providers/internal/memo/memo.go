// Package memo lets callers with equal inputs share one result.
package memo

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"sawmill.dev/sawmill/providers/internal/shares"
)

// Memo works out each key's value once, and keeps those that were used last.
type Memo[K comparable, V any] struct {
	entries *shares.Map[K, *memoEntry[V]]
}

type memoEntry[V any] struct {
	// idle means unused since the last sweep.
	idle  atomic.Bool
	once  sync.Once
	value V
	// built stays false if the first build panicked.
	built bool
}

// New returns a memo whose limit is that of a shares.Map.
func New[K comparable, V any](limit int) *Memo[K, V] {
	return &Memo[K, V]{entries: shares.New[K, *memoEntry[V]](limit)}
}

// Get is GetFor, for keys that no cluster chooses or for a memo of one cluster.
func (m *Memo[K, V]) Get(key K, build func() V) V { return m.GetFor("", key, build) }

// GetFor counts the key as the cluster's. It holds up only the callers of the same key while it builds.
func (m *Memo[K, V]) GetFor(cluster string, key K, build func() V) V {
	entry := m.entries.At(cluster, key, func() *memoEntry[V] { return &memoEntry[V]{} })
	entry.idle.Store(false)
	entry.once.Do(func() { entry.value, entry.built = build(), true })
	if !entry.built {
		return build()
	}
	return entry.value
}

// Sweep drops what has not been used since the last sweep.
func (m *Memo[K, V]) Sweep() {
	m.entries.RemoveFunc(func(entry *memoEntry[V]) bool { return entry.idle.Swap(true) })
}

// Pool gives one address for each key for as long as anybody holds it, and keeps no value alive
// itself. The zero value is ready to use.
type Pool[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

// Get builds under the pool's lock, so build must be quick.
func (p *Pool[K, V]) Get(key K, build func() *V) *V {
	p.mu.Lock()
	defer p.mu.Unlock()
	if value := p.values[key].Value(); value != nil {
		return value
	}
	if p.values == nil {
		p.values = map[K]weak.Pointer[V]{}
	}
	value := build()
	p.values[key] = weak.Make(value)
	runtime.AddCleanup(value, p.forget, key)
	return value
}

func (p *Pool[K, V]) forget(key K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.values[key].Value() == nil {
		delete(p.values, key)
	}
}
