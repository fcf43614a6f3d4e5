package aws_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/awssim/awssimtest"
)

// crowd is many clusters of one account.
type crowd struct {
	*world
	clusters []providers.Provider
}

func inCrowd(t *testing.T, size int, extraSettings string, test func(t *testing.T, c crowd)) {
	t.Helper()
	inWorld(t, extraSettings, func(t *testing.T, w *world) {
		c := crowd{world: w}
		for i := range size {
			name := fmt.Sprint("c", i)
			require.NoError(t, w.AddCluster(awssim.Cluster{Name: name}))
			added, err := w.account.AddCluster(name, settingsOf(t, allowEverything+"\ndisableDryRun: true"))
			require.NoError(t, err)
			c.clusters = append(c.clusters, added)
		}
		// This makes the templates, and leaves no pool proven.
		_, errs := c.launchInEach("warm-up", ofType("m5.large"))
		require.Equal(t, make([]error, size), errs)
		time.Sleep(2 * time.Minute)
		test(t, c)
	})
}

func (c crowd) as(cluster int) context.Context {
	return providers.WithCause(c.t.Context(), providers.Cause{Cluster: fmt.Sprint("c", cluster)})
}

func (c crowd) onDemand(name string, requirements ...providers.Requirement) providers.Launch {
	return claim(name, c.class(nil), slices.Concat(requirements, []providers.Requirement{ofCapacity(providers.OnDemand)})...)
}

// launchInEach asks every cluster for a machine at once.
func (c crowd) launchInEach(name string, requirements ...providers.Requirement) (slowest time.Duration, errs []error) {
	began, errs := time.Now(), make([]error, len(c.clusters))
	var calls sync.WaitGroup
	for i, cluster := range c.clusters {
		launch := c.onDemand(name, requirements...)
		calls.Go(func() { _, errs[i] = cluster.Create(c.as(i), launch) })
	}
	calls.Wait()
	return time.Since(began), errs
}

func TestOneFleetFindsAPoolEmptyForAllClusters(t *testing.T) {
	inCrowd(t, 5, "", func(t *testing.T, c crowd) {
		require.NoError(t, c.SetCapacity(awssim.Pool{InstanceType: "m5.large"}, 0))
		before := len(c.Fleets())
		for expiries := range 3 {
			_, errs := c.launchInEach(fmt.Sprint("claim-", expiries), ofType("m5.large"))
			for _, err := range errs {
				requireReason(t, providers.InsufficientCapacity, err)
				require.ErrorContains(t, err, "InsufficientInstanceCapacity")
			}
			require.Len(t, c.Fleets(), before+expiries+1)
			time.Sleep(3*time.Minute + time.Second)
		}
	})
}

func TestOnlyLaunchesWithFewUnprovenPoolsWaitForAProbe(t *testing.T) {
	inCrowd(t, 3, "", func(t *testing.T, c crowd) {
		timeLaunches := func(name string, requirements ...providers.Requirement) time.Duration {
			slowest, errs := c.launchInEach(name, requirements...)
			require.Equal(t, make([]error, len(errs)), errs)
			return slowest
		}
		require.Equal(t, 2*latency, timeLaunches("unproven", ofType("m5.large")))
		require.Equal(t, latency, timeLaunches("proven", ofType("m5.large")))
		timeLaunches("its-templates")
		time.Sleep(2 * time.Minute)
		require.Equal(t, latency, timeLaunches("wide"))
	})
}

func TestAStuckOrBadProbeHoldsNoOtherClusterForLong(t *testing.T) {
	for name, tc := range map[string]struct {
		fault func(c crowd)
		want  time.Duration
	}{
		"stuck": {want: 3*time.Second + latency, fault: func(c crowd) {
			first := make(chan struct{}, 1)
			c.Intercept(func(call awssim.Call) {
				if call.Action != "CreateFleet" {
					return
				}
				select {
				case first <- struct{}{}:
					<-call.Closed
				default:
				}
			})
		}},
		"refused": {want: 2 * latency, fault: func(c crowd) {
			c.InjectFleetFault(awssim.FleetFault{Code: "InvalidParameterValue", Times: 1})
		}},
		"short for its own cluster": {want: 2 * latency, fault: func(c crowd) {
			c.InjectFleetFault(awssim.FleetFault{Code: "Unsupported", Times: 1})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inCrowd(t, 3, "", func(t *testing.T, c crowd) {
				tc.fault(c)
				c.startAll(c.clusters[0], []providers.Launch{c.onDemand("probe", ofType("m5.large"))})
				synctest.Wait()
				c.clusters = c.clusters[1:]
				slowest, errs := c.launchInEach("behind", ofType("m5.large"))
				require.Equal(t, []error{nil, nil}, errs)
				require.Equal(t, tc.want, slowest)
			})
		})
	}
}

// createAsKarpenter returns once a machine is recorded. It keeps to the shim's deadline and to
// Karpenter's backoff, and replaces a claim that Karpenter would give up.
func (c crowd) createAsKarpenter(cluster int, name string) {
	for ; ; name += "-again" {
		launch := c.onDemand(name, ofType("m5.large"))
		for backoff := time.Second; ; backoff = min(2*backoff, time.Minute) {
			ctx, cancel := context.WithTimeout(c.as(cluster), 90*time.Second)
			_, err := c.clusters[cluster].Create(ctx, launch)
			cancel()
			if err == nil {
				return
			}
			if c.t.Context().Err() != nil {
				c.t.Errorf("%s has no machine at the test's end: %v", name, err)
				return
			}
			if time.Since(launch.Claim.CreatedAt) > 5*time.Minute {
				break
			}
			time.Sleep(backoff)
		}
	}
}

func TestALongBurstSpendsNoTokenOnClaimsThatKarpenterGivesUp(t *testing.T) {
	const clusters, each, size, refill = 4, 25, 50, 0.1
	settings := fmt.Sprintf("apiBudget: {buckets: {EC2.LaunchedInstances: {size: %d, refill: %v}}}", size, refill)
	inCrowd(t, clusters, settings, func(t *testing.T, c crowd) {
		c.SetLaunchBucket(size, refill)
		before, began := len(c.Instances()), time.Now()
		var burst sync.WaitGroup
		for i := range clusters * each {
			burst.Go(func() { c.createAsKarpenter(i%clusters, fmt.Sprint("claim-", i)) })
		}
		burst.Wait()

		require.InEpsilon(t, (clusters*each-size)/refill, time.Since(began).Seconds(), 0.05)
		time.Sleep(5 * time.Minute)
		require.Len(t, c.Instances(), before+clusters*each)
		require.False(t, slices.ContainsFunc(c.Fleets(), func(fleet awssim.Fleet) bool { return len(fleet.Errors) > 0 }))
	})
}

// BenchmarkWarmLaunch chooses among every instance type. Its figures include the simulator's work.
func BenchmarkWarmLaunch(b *testing.B) {
	w := &world{t: b, Sim: awssimtest.StartInProcess(b, awssim.Config{Unthrottled: true})}
	w.extraSettings = "consistencyWindow: 100ms\napiBudget: {scale: 10000}"
	w.Process = w.startOn(aws.NewCloud(aws.CloudConfig{HTTPClient: w}))
	defer w.Kill()
	class, launches := w.class(fields{"kubelet": fields{"maxPods": 110}}), 0
	launch := func() {
		launches++
		next := claim(fmt.Sprint("claim-", launches), class, in("kubernetes.io/os", "linux"), in("kubernetes.io/arch", "amd64"), ofCapacity(providers.OnDemand))
		next.Claim.Requests = providers.Resources{"cpu": resource.MustParse("1"), "memory": resource.MustParse("1Gi")}
		w.create(next)
	}
	launch()
	b.ReportAllocs()
	for b.Loop() {
		launch()
	}
}
