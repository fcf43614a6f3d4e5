package budget_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/internal/budget"
	"sawmill.dev/sawmill/providers/internal/origin"
)

const name = "calls"

// account is a budget of one bucket, and the floods that draw on it.
type account struct {
	*budget.Budget
	t     *testing.T
	flood sync.WaitGroup
}

func withBucket(t *testing.T, bucket budget.Bucket, test func(t *testing.T, a *account)) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{t: t, Budget: budget.New(budget.Config{BucketOf: func(string) budget.Bucket { return bucket }})}
		t.Cleanup(a.flood.Wait)
		test(t, a)
	})
}

func (a *account) as(cluster string) context.Context {
	return providers.WithCause(a.t.Context(), providers.Cause{Cluster: cluster})
}

func (a *account) ask(ctx context.Context, count int) {
	for range count {
		a.flood.Go(func() { _ = a.Take(ctx, name) })
	}
	synctest.Wait()
}

func (a *account) timeTake(ctx context.Context) time.Duration {
	began := time.Now()
	require.NoError(a.t, a.Take(ctx, name))
	return time.Since(began)
}

func (a *account) takenDuring(d time.Duration) map[string]uint64 {
	before := a.Use()[0].TakenBy
	time.Sleep(d)
	after := a.Use()[0].TakenBy
	for cluster := range after {
		after[cluster] -= before[cluster]
	}
	return after
}

func TestOneClusterGetsAllButTwoSecondsOfTheBucket(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 100, Refill: 2}, func(t *testing.T, a *account) {
		began := time.Now()
		a.ask(a.as("blue"), 120)
		a.flood.Wait()
		require.InDelta(t, 10+2, time.Since(began).Seconds(), 0.001)

		hurried, cancel := context.WithTimeout(a.as("blue"), time.Millisecond)
		defer cancel()
		require.Equal(t, providers.Throttled, providers.ReasonOf(a.Take(hurried, name)))
		require.Zero(t, a.Use()[0].Waiting)
		require.EqualValues(t, 120, a.Use()[0].Taken)
	})
}

func TestCallsThatReachTheCloudLateGetNoLaterOneThrottled(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 50, Refill: 5}, func(t *testing.T, a *account) {
		cloud, began := rate.NewLimiter(5, 50), time.Now()
		for i := range 100 {
			a.flood.Go(func() {
				err := a.Take(a.as(strconv.Itoa(i)), name)
				time.Sleep(time.Until(began.Add(900 * time.Millisecond)))
				assert.True(t, cloud.Allow())
				assert.NoError(t, err)
			})
		}
		a.flood.Wait()
	})
}

func TestAFloodsNeighbourDoesNotWait(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 100, Refill: 2}, func(t *testing.T, a *account) {
		a.ask(origin.Urgent(a.as("blue")), 1000)
		for range 20 {
			require.Zero(t, a.timeTake(a.as("green")))
			time.Sleep(3 * time.Second)
		}
	})
}

func TestFloodsShareEquallyWhateverTheirSize(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 100, Refill: 9}, func(t *testing.T, a *account) {
		a.ask(a.as("blue"), 3000)
		a.ask(a.as("green"), 500)
		a.ask(a.as("red"), 200)
		time.Sleep(10 * time.Second)
		for cluster, taken := range a.takenDuring(10 * time.Second) {
			assert.InDelta(t, 30, taken, 1, cluster)
		}
	})
}

func TestLaunchesGoFirstButDoNotStarveRefreshes(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 10, Refill: 10}, func(t *testing.T, a *account) {
		a.ask(a.as("refreshing"), 500)
		a.ask(origin.Urgent(a.as("launching")), 500)
		time.Sleep(time.Second)
		taken := a.takenDuring(10 * time.Second)
		assert.InDelta(t, 75, taken["launching"], 1)
		assert.InDelta(t, 25, taken["refreshing"], 1)
	})
}

func TestManyLightClustersDoNotStarveAHeavyOne(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 20, Refill: 2}, func(t *testing.T, a *account) {
		a.ask(a.as("blue"), 500)
		for i := range 100 {
			a.ask(a.as(strings.Repeat("x", i+1)), 1)
		}
		assert.InDelta(t, 20, a.takenDuring(20 * time.Second)["blue"], 2)
	})
}

func TestAClustersOldestLaunchGoesFirst(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 1, Refill: 1}, func(t *testing.T, a *account) {
		oldest := origin.Urgent(a.as("blue"))
		a.ask(origin.Urgent(a.as("blue")), 100)
		require.Equal(t, time.Second, a.timeTake(oldest))
	})
}

func TestSharedWorkTakesTheTurnOfAClusterThatJoinsIt(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 1, Refill: 1}, func(t *testing.T, a *account) {
		a.ask(a.as("blue"), 100)
		shared := origin.Of(a.as("blue"))
		time.AfterFunc(5500*time.Millisecond, func() { shared.Join(a.as("green")) })
		require.Equal(t, 6*time.Second, a.timeTake(shared.Into(t.Context())))
	})
}

func TestThrottlesSlowABucketUntilItRecovers(t *testing.T) {
	withBucket(t, budget.Bucket{Size: 100, Refill: 20}, func(t *testing.T, a *account) {
		for range 5 {
			a.Throttled(name)
		}
		use := a.Use()[0]
		require.InDelta(t, 10, use.Tokens, 0.001, "only the headroom is left")
		require.InDelta(t, 10, use.Refill, 0.001, "one burst of throttles halves it once")
		a.ask(a.as("blue"), 2000)
		time.Sleep(2 * time.Second)
		require.InDelta(t, 24, a.takenDuring(2 * time.Second)["blue"], 1)
		time.Sleep(15 * time.Second)
		require.InDelta(t, 40, a.takenDuring(2 * time.Second)["blue"], 1)
	})
	withBucket(t, budget.Bucket{Size: 1000, Refill: 2}, func(t *testing.T, a *account) {
		a.Throttled(name)
		require.InDelta(t, 250, a.Use()[0].Tokens, 0.001, "a stray throttle leaves some")
	})
}

func TestSettingsRaiseAndScaleBuckets(t *testing.T) {
	calls := budget.New(budget.Config{
		BucketOf: func(string) budget.Bucket { return budget.Bucket{Size: 10, Refill: 2} },
		Settings: budget.Settings{Scale: new(0.5), Buckets: map[string]budget.Bucket{"raised": {Size: 100, Refill: 8}}},
	})
	var got []budget.Bucket
	require.NoError(t, calls.Take(t.Context(), "plain"))
	require.NoError(t, calls.Take(t.Context(), "raised"))
	for _, use := range calls.Use() {
		got = append(got, budget.Bucket{Size: use.Size, Refill: use.Refill})
	}
	require.Equal(t, []budget.Bucket{{Size: 5, Refill: 1}, {Size: 50, Refill: 4}}, got)
}
