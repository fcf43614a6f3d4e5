package azure_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure"
	"sawmill.dev/sawmill/providers/internal/floodtest"
	"sawmill.dev/sawmill/sim/azuresim"
)

func (w *world) launching(provider providers.Provider) floodtest.Work {
	return func(ctx context.Context, name string) error {
		launch := claim(name, ofSize(smallSize), onDemand())
		launch.Claim.Managed = false // It waits longest for the budget.
		_, err := provider.Create(ctx, launch)
		return err
	}
}

func because(ctx context.Context, why string) context.Context {
	return providers.WithCause(ctx, providers.Cause{Cluster: "teal", Who: "cluster:teal", Why: why})
}

// inAccount runs a test against an account that has config's audit log and fence.
func inAccount(t *testing.T, mode string, config providers.AccountConfig, extraSettings string, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, mode)
		config.Logger = w.logger
		config.Settings = settingsOf(t, w.accountSettings("type: clientSecret, clientSecret: "+azuresim.ClientSecret)+"\n"+extraSettings)
		account, err := azure.NewCloud(azure.CloudConfig{HTTPClient: w.Client}).OpenAccount(config)
		require.NoError(t, err)
		w.serve(account)
		defer w.Kill()
		time.Sleep(2 * window)
		test(t, w)
	})
}

func measureFlood(t *testing.T, mode, settings string, size int, probes ...time.Duration) (result floodtest.Result) {
	inAccount(t, mode, providers.AccountConfig{}, settings, func(t *testing.T, w *world) {
		result = floodtest.Measure(t, floodtest.Scene{Flood: w.launching(w.Blue), Neighbour: w.launching(w.Green), Size: size, Probes: probes})
		for _, bucket := range w.status().Buckets {
			require.Zero(t, bucket.Throttled, bucket.Name)
		}
	})
	return result
}

func BenchmarkLaunchBesideAFlood(b *testing.B) {
	for _, mode := range []string{vms, machines} {
		b.Run(mode, func(b *testing.B) {
			floodtest.Benchmark(b, time.Second/10, func(t *testing.T) floodtest.Result {
				return measureFlood(t, mode, "", 2000, 0, 3*time.Second, 10*time.Second, 30*time.Second, time.Minute, 2*time.Minute)
			})
		})
	}
}

func TestAFloodDelaysOnlyItself(t *testing.T) {
	// The small bucket lets a small flood spend it.
	result := measureFlood(t, vms, "apiBudget: {buckets: {ARM.Read: {size: 60, refill: 6}}}", 50, 0, 3*time.Second, 6*time.Second)
	require.LessOrEqual(t, result.Worst, 2*result.Quiet)
	require.Positive(t, result.Served)
}

func TestTheAuditLogHasEveryChangeThatTheCloudSaw(t *testing.T) {
	for _, mode := range []string{vms, machines} {
		core, audit := observer.New(zap.InfoLevel)
		inAccount(t, mode, providers.AccountConfig{Audit: zap.New(core)}, "", func(t *testing.T, w *world) {
			var mu sync.Mutex
			var seen, logged []string
			w.Intercept(func(call azuresim.Call) {
				if mu.Lock(); call.Phase == azuresim.Before && call.Method != http.MethodGet {
					seen = append(seen, call.Method+" "+call.Path)
				}
				mu.Unlock()
			})
			kept, err := w.Blue.Create(because(t.Context(), "Create kept"), claim("kept", ofSize(smallSize), onDemand()))
			require.NoError(t, err)
			time.Sleep(5 * time.Minute)
			require.NoError(t, w.Blue.Reboot(because(t.Context(), "Reboot"), refOf(kept), ""))
			require.NoError(t, w.Blue.Delete(because(t.Context(), "Delete kept"), refOf(kept)))
			w.FailLaunch(azuresim.LaunchFault{Code: "AllocationFailed", Late: true})
			require.NoError(t, w.launching(w.Blue)(because(t.Context(), "Create doomed"), "doomed"))
			time.Sleep(10 * time.Minute)

			var text strings.Builder
			open := map[string]bool{}
			for _, line := range audit.All() {
				said := line.ContextMap()
				fmt.Fprintln(&text, said)
				method, _, _ := strings.Cut(fmt.Sprint(said["action"]), " ")
				change := method + " " + strings.Fields(strings.Trim(fmt.Sprint(said["resources"]), "[]"))[0]
				if open[change] {
					delete(open, change)
					continue
				}
				if logged = append(logged, change); said["result"] == "accepted" {
					open[change] = true
				}
				assert.NotEmpty(t, said["why"], change)
			}
			mu.Lock()
			defer mu.Unlock()
			require.ElementsMatch(t, seen, logged)
			require.Empty(t, open, "each operation's end is logged")
			assert.Regexp(t, `action:PUT .*code:(Allocation|MachineProvisioning)Failed.*result:failed who:cluster:teal why:Create doomed`, text.String())
			assert.Regexp(t, `doomed.*result:ok who:server why:cleaning up a failed launch, after Create doomed`, text.String())
			assert.Regexp(t, `kept.*result:ok who:cluster:teal why:Delete kept`, text.String())
			assert.NotContains(t, text.String(), w.Cluster("teal").BootstrapToken)

			status := w.status()
			require.Len(t, status.Shortages, 1)
			assert.Equal(t, "AllocationFailed", status.Shortages[0].Cause)
			require.Len(t, status.Caches, 4)
			for _, cache := range status.Caches {
				assert.WithinDuration(t, time.Now(), cache.FilledAt, 20*time.Minute, cache.Name)
			}
		})
	}
}

func TestAFencedAccountChangesNothing(t *testing.T) {
	var deposed atomic.Bool
	var refusals atomic.Int32
	errDeposed := errors.New("another replica has the account")
	inAccount(t, vms, providers.AccountConfig{Fence: func() error {
		if !deposed.Load() {
			return nil
		}
		refusals.Add(1)
		return errDeposed
	}}, "", func(t *testing.T, w *world) {
		running := w.create(claim("running"))
		time.Sleep(5 * time.Minute)
		// The Lease is lost between two attempts at one call.
		w.Inject(azuresim.Fault{Action: putVM, Times: 1, When: func(azuresim.Call) bool {
			deposed.Store(true)
			return true
		}})
		require.ErrorIs(t, w.launching(w.Blue)(t.Context(), "late"), errDeposed)
		require.EqualValues(t, 1, refusals.Load(), "a fenced attempt is not retried")
		w.Intercept(func(call azuresim.Call) { assert.Equal(t, http.MethodGet, call.Method, call.Action) })
		require.ErrorIs(t, w.Blue.Delete(t.Context(), refOf(running)), errDeposed)
		time.Sleep(10 * time.Minute)
		require.Len(t, w.listed(), 1)
	})
}

func (w *world) status() providers.AccountStatus {
	reporter, ok := w.account.(providers.StatusReporter)
	require.True(w.t, ok)
	return reporter.Status()
}
