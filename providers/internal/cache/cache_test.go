package cache_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errDown = errors.New("down")

// counter is a cache whose value is the number of the load that gave it.
type counter struct {
	cache   *cache.Cache[string, int64]
	loads   atomic.Int64
	down    atomic.Bool
	latency atomic.Int64
	found   func(int64) cache.Found
}

func newCounter(t *testing.T) *counter {
	t.Helper()
	life := lifetime.New()
	t.Cleanup(life.Stop)
	config := cache.Config{Life: life, Logger: zap.NewNop(), Refresh: time.Minute, Grace: 10 * time.Minute}
	c := &counter{cache: cache.New[string, int64](config, "numbers")}
	c.latency.Store(int64(time.Second))
	return c
}

func (c *counter) get(ctx context.Context, mode cache.Mode) (int64, error) {
	return c.cache.Get(ctx, "key", cache.Lookup[int64]{Mode: mode, Judge: c.found, Load: func(ctx context.Context) (cache.Answer[int64], error) {
		number := c.loads.Add(1)
		err := sleep.For(ctx, time.Duration(c.latency.Load()))
		if c.down.Load() {
			err = errDown
		}
		return cache.Answer[int64]{Value: number}, err
	}})
}

func (c *counter) expect(t *testing.T, mode cache.Mode, want int64) {
	t.Helper()
	got, err := c.get(t.Context(), mode)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestCallersShareALoadThatOutlivesTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := c.get(impatient, cache.Quick)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				got, err := c.get(t.Context(), cache.Quick)
				if assert.NoError(t, err) {
					assert.EqualValues(t, 1, got)
				}
			})
		}
		callers.Wait()
		assert.EqualValues(t, 1, c.loads.Load())
	})
}

func TestAPanicFailsOnlyItsLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		_, err := c.cache.Get(t.Context(), "key", cache.Lookup[int64]{Load: func(context.Context) (cache.Answer[int64], error) {
			panic("odd answer")
		}})
		require.ErrorContains(t, err, "odd answer")
		c.expect(t, cache.Quick, 1)
	})
}

func TestOnlyThoroughCallersWaitForARefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		c.expect(t, cache.Quick, 1)
		time.Sleep(time.Minute - time.Nanosecond)
		c.expect(t, cache.Thorough, 1)
		time.Sleep(time.Nanosecond)
		c.expect(t, cache.Quick, 1)
		time.Sleep(2 * time.Second)
		c.expect(t, cache.Quick, 2)
		time.Sleep(time.Minute)
		c.expect(t, cache.Thorough, 3)

		c.latency.Store(int64(time.Minute))
		time.Sleep(time.Minute)
		c.expect(t, cache.Thorough, 3)
	})
}

func TestLastAnswerServesOnlyThroughItsGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		c.expect(t, cache.Quick, 1)
		c.down.Store(true)
		time.Sleep(10 * time.Minute)
		c.expect(t, cache.Thorough, 1)
		time.Sleep(time.Minute)
		_, err := c.get(t.Context(), cache.Quick)
		require.ErrorIs(t, err, errDown)

		c.down.Store(false)
		c.expect(t, cache.Quick, 4)
	})
}

func TestFailingLoadsAreRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		c.down.Store(true)
		c.latency.Store(0)
		for range 100 {
			_, err := c.get(t.Context(), cache.Quick)
			require.ErrorIs(t, err, errDown)
		}
		assert.EqualValues(t, 6, c.loads.Load())
	})
}

func TestMissLooksAgainWithinLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		c.latency.Store(0)
		c.found = func(int64) cache.Found { return cache.Nothing }
		for _, want := range []int64{1, 2, 3, 4, 5, 6, 6, 6} {
			c.expect(t, cache.Quick, want)
		}
		time.Sleep(5 * time.Second)
		c.expect(t, cache.Quick, 7)

		c.down.Store(true)
		time.Sleep(5 * time.Second)
		_, err := c.get(t.Context(), cache.Quick)
		require.ErrorIs(t, err, errDown, "a miss that cannot be confirmed is no answer")
	})
}

func TestPartialMissHoldsUpOnlyThoroughCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounter(t)
		c.found = func(int64) cache.Found { return cache.Some }
		c.expect(t, cache.Quick, 1)
		c.expect(t, cache.Quick, 1)
		c.expect(t, cache.Thorough, 2)
	})
}

func TestRecentDropsTheLongestUnused(t *testing.T) {
	recent, made := cache.NewRecent[string, int](2), 0
	var got []int
	for _, key := range []string{"a", "b", "a", "c", "a", "b"} {
		got = append(got, recent.At(key, func() int { made++; return made }))
	}
	assert.Equal(t, []int{1, 2, 1, 3, 1, 4}, got)
}
