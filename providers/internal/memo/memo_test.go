package memo

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFullMemoDropsTheLeastRecentlyUsed(t *testing.T) {
	m := New[rune, bool](2)
	var built []rune
	for _, key := range "abacab" {
		m.Get(key, func() bool {
			built = append(built, key)
			return true
		})
	}
	require.Equal(t, "abcb", string(built))
}

func TestAClusterEvictsOnlyItsOwnKeys(t *testing.T) {
	m := New[int, string](8)
	get := func(cluster string, key int) string { return m.GetFor(cluster, key, func() string { return cluster }) }
	get("green", -1)
	for key := range 100 {
		get("blue", key)
	}
	require.Equal(t, "green", get("teal", -1))
	require.Equal(t, "teal", get("teal", 0))
}

func TestSweepDropsWhatWasNotUsedSinceTheLast(t *testing.T) {
	m := New[string, int](2)
	builds := 0
	get := func() int { return m.Get("a", func() int { builds++; return builds }) }
	for range 3 {
		require.Equal(t, 1, get())
		m.Sweep()
	}
	m.Sweep()
	require.Equal(t, 2, get())
}

func TestPoolForgetsWhatNobodyHolds(t *testing.T) {
	var p Pool[string, []int]
	build := func() *[]int { return &[]int{1} }
	held := p.Get("a", build)
	require.Same(t, held, p.Get("a", build))
	require.Eventually(t, func() bool {
		runtime.GC()
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.values) == 0
	}, time.Minute, 10*time.Millisecond)
}

func TestAPanicLeavesNoZeroValueBehind(t *testing.T) {
	m := New[string, int](1)
	require.Panics(t, func() { m.Get("key", func() int { panic("odd input") }) })
	require.Equal(t, 7, m.Get("key", func() int { return 7 }))
}
