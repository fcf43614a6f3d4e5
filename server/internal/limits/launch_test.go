package limits_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/limits"
)

func TestConcurrentLaunchesFillALimitExactly(t *testing.T) {
	for _, limit := range []string{"machines: 50", "vcpus: 100", "hourlyCost: 4.8"} {
		for _, gap := range []time.Duration{0, 100 * time.Millisecond} {
			t.Run(limit+"/"+gap.String(), func(t *testing.T) {
				inWorld(t, limit, func(t *testing.T, w *world) {
					w.cloud.largest, w.cloud.thrifty = 96, true
					require.Equal(t, 50, w.burst("web", 200, gap, false))
					key, _, _ := strings.Cut(limit, ":")
					require.ErrorContains(t, w.create("more"), "limits."+key)
					require.NoError(t, w.create(w.cloud.list()[0].ClaimUID), "a repeat gets its machine")

					w.cloud.edit(func() { w.cloud.machines = w.cloud.machines[1:] })
					time.Sleep(time.Millisecond)
					require.NoError(t, w.create("more"))
				})
			})
		}
	}
}

func TestLaunchesThatTakeTheirWorstCaseStayWithinTheLimit(t *testing.T) {
	inWorld(t, "vcpus: 1000", func(t *testing.T, w *world) {
		w.cloud.largest = 96
		w.burst("web", 600, 0, false)
		require.LessOrEqual(t, w.vCPUs(), 1000)
		require.Greater(t, w.vCPUs(), 998)
	})
}

func TestWorstCasesHoldFewLaunchesBack(t *testing.T) {
	inWorld(t, "vcpus: 1000", func(t *testing.T, w *world) {
		w.cloud.largest, w.cloud.thrifty = 96, true
		began := time.Now()
		require.Equal(t, 250, w.burst("web", 250, 0, false))
		require.Equal(t, 2*launchTime, time.Since(began), "all start at once")
	})
}

func TestReplacementsNeverPassTheOvershoot(t *testing.T) {
	for settings, want := range map[string]int{
		"machines: 4":  5,
		"machines: 50": 55,
		"vcpus: 8":     8,
		"vcpus: 100":   66,
		"machines: 0":  0,
		"{machines: 4, overshoot: {machines: 0}}": 4,
		"{vcpus: 8, overshoot: {vcpus: 20}}":      14,
	} {
		t.Run(settings, func(t *testing.T) {
			inWorld(t, settings, func(t *testing.T, w *world) {
				w.cloud.largest, w.cloud.thrifty = 96, true
				require.Equal(t, want, w.burst("first", 100, 0, true)+w.burst("second", 100, 0, true))
				_, err := w.Create(t.Context(), launch("more", true))
				require.ErrorContains(t, err, "limits.overshoot.")
			})
		})
	}
}

func TestALaunchInDoubtKeepsItsRoom(t *testing.T) {
	inWorld(t, "machines: 1", func(t *testing.T, w *world) {
		w.cloud.failure = providers.Errorf(providers.InsufficientCapacity, "sold out")
		requireReason(t, providers.InsufficientCapacity, w.create("short"))
		w.cloud.failure = providers.Errorf(providers.CloudUnavailable, "no answer")
		requireReason(t, providers.CloudUnavailable, w.create("lost"))
		requireReason(t, providers.CloudUnavailable, w.create("lost"))

		w.cloud.failure = nil
		time.Sleep(lag - time.Second)
		requireReason(t, apierror.ClusterLimitReached, w.create("other"))
		time.Sleep(2 * time.Second)
		require.NoError(t, w.create("other"))
	})
}

func TestAMachineThatShowsLateCountsOnce(t *testing.T) {
	inWorld(t, "machines: 2", func(t *testing.T, w *world) {
		w.cloud.failure, w.cloud.hide = errors.New("no answer"), true
		require.Error(t, w.create("lost"))
		w.cloud.failure, w.cloud.machines = nil, w.cloud.hidden
		require.Equal(t, 1, w.burst("web", 3, 0, false))
	})
}

func TestAfterACrashALimitIsPassedOnlyByWhatTheCloudHides(t *testing.T) {
	inWorld(t, "machines: 3", func(t *testing.T, w *world) {
		w.cloud.machines = []providers.Instance{machine("shown", 2)}
		began := time.Now()
		require.Equal(t, 2, w.burst("web", 5, 0, false))
		require.Equal(t, 2*launchTime, time.Since(began))

		w.cloud.edit(func() { w.cloud.machines = append(w.cloud.machines[1:], machine("hidden", 2)) })
		require.Zero(t, w.burst("api", 5, 0, false))
	})
}

func TestAHandoverKeepsTheCountExact(t *testing.T) {
	for _, handovers := range []int{1, 3} {
		inWorld(t, "machines: 5", func(t *testing.T, w *world) {
			require.Equal(t, 3, w.burst("web", 3, 0, false))
			w.cloud.edit(func() { w.cloud.machines = w.cloud.machines[1:] })
			time.Sleep(2 * time.Second)
			require.NoError(t, w.create("last"))
			// Of three machines the cloud hides two, and does not name the other's claim.
			w.cloud.edit(func() {
				w.cloud.machines = w.cloud.machines[:1]
				w.cloud.machines[0].ClaimUID = ""
			})
			last := &w.guards
			for range handovers {
				next := &limits.Guards{}
				next.Inherit(last.Bequeath([]string{"blue"}))
				w.Guard = next.Start(t.Context(), limits.Cluster{
					Name: "blue", Provider: w.cloud, Settings: func() limits.Settings { return *w.settings.Load() },
				})
				last = next
			}
			began := time.Now()
			require.Equal(t, 2, w.burst("api", 5, 0, false))
			require.Equal(t, 2*launchTime, time.Since(began))

			time.Sleep(lag)
			require.Equal(t, 2, w.burst("late", 5, 0, false), "machines that never show are gone")
		})
	}
}

func TestANewGuardCountsTheLaunchesOfTheLast(t *testing.T) {
	inWorld(t, "machines: 1", func(t *testing.T, w *world) {
		first := w.Guard
		go func() {
			_, err := first.Create(t.Context(), launch("first", false))
			assert.NoError(t, err)
		}()
		synctest.Wait()
		w.end()
		w.startGuard()
		requireReason(t, apierror.ClusterLimitReached, w.create("second"))
		time.Sleep(2 * launchTime)
	})
}

func TestAGuardThatStartsAfterItsEndLeavesTheNextAlone(t *testing.T) {
	inWorld(t, "machines: 5", func(t *testing.T, w *world) {
		ended, end := context.WithCancel(t.Context())
		end()
		late := w.guards.Start(ended, limits.Cluster{Name: "blue", Provider: w.cloud, Settings: func() limits.Settings { return *w.settings.Load() }})
		require.NoError(t, w.create("a"))
		_, err := late.Create(t.Context(), launch("b", false))
		require.ErrorContains(t, err, "given up")
	})
}

func TestWhatIsUnknownIsNotFree(t *testing.T) {
	inWorld(t, "hourlyCost: 2", func(t *testing.T, w *world) {
		w.cloud.machines, w.cloud.unpriced = []providers.Instance{machine("old", 2)}, true
		require.ErrorContains(t, w.create("web"), "limits.hourlyCost is 2, with 2 in use and 0.096 needed")

		time.Sleep(time.Minute)
		w.cloud.unpriced, w.cloud.uncounted = false, providers.Errorf(providers.CloudUnavailable, "down")
		requireReason(t, providers.CloudUnavailable, w.create("web"))
		require.NoError(t, w.create("old"), "a repeat needs no census")
	})
}

func TestHeadroomFollowsLaunchesAndSettings(t *testing.T) {
	inWorld(t, "{machines: 2, hourlyCost: 1}", func(t *testing.T, w *world) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var last *pb.Headroom
		go w.FollowHeadroom(ctx, func(headroom *pb.Headroom) { w.cloud.edit(func() { last = headroom }) })
		after := func(wait time.Duration) (headroom *pb.Headroom) {
			time.Sleep(wait)
			w.cloud.edit(func() { headroom = last })
			return headroom
		}
		require.EqualValues(t, 2, after(time.Second).GetLaunches().GetMachines())

		go func() { assert.NoError(t, w.create("web")) }()
		underWay := after(200 * time.Millisecond)
		require.EqualValues(t, 1, underWay.GetLaunches().GetMachines())
		require.EqualValues(t, 2, underWay.GetReplacements().GetMachines())
		require.InDelta(t, 0.904, underWay.GetLaunches().GetHourlyCost(), 0)
		require.Nil(t, underWay.GetLaunches().Vcpus)
		require.EqualValues(t, 1, after(time.Minute).GetLaunches().GetMachines())

		w.configure("{}")
		require.Nil(t, after(3*time.Second).GetLaunches())
	})
}

func TestMetricsGoWithTheirCluster(t *testing.T) {
	inWorld(t, "vcpus: 3", func(t *testing.T, w *world) {
		w.burst("web", 3, 0, false)
		require.NoError(t, testutil.CollectAndCompare(&w.guards, strings.NewReader(`
# HELP sawmill_limit A limit on a cluster's machines, vCPUs or hourly cost.
# TYPE sawmill_limit gauge
sawmill_limit{cluster="blue",limit="vcpus"} 3
# HELP sawmill_limit_used What counts against a cluster's limit, launches under way included.
# TYPE sawmill_limit_used gauge
sawmill_limit_used{cluster="blue",limit="vcpus"} 2
# HELP sawmill_limit_refusals_total Calls that a cluster's limit has refused.
# TYPE sawmill_limit_refusals_total counter
sawmill_limit_refusals_total{cluster="blue",limit="vcpus"} 2
`)))
		w.end()
		synctest.Wait()
		require.Zero(t, testutil.CollectAndCount(&w.guards))
	})
}
