package azure_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/sim/azuresim"
)

// cleanUpTime outlasts a reserved interface, and two sweeps.
const cleanUpTime = 8 * time.Minute

func TestALateFailureIsToldAndCleanedUp(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.FailLaunch(azuresim.LaunchFault{Code: azuresim.AllocationFailed, Late: true, LeaveDisk: true, Times: 1})
		launch := claim("a", onDemand(), ofSize(smallSize, "Standard_E4s_v4"), in("karpenter.azure.com/placement-scope", "zonal"))
		dead := w.create(launch)
		failure := w.await(launch)
		requireReason(t, providers.InsufficientCapacity, failure)
		events := w.Blue.Events()
		require.Len(t, events, 1)
		require.Equal(t, providers.Event{
			ID: events[0].ID, ProviderID: dead.ProviderID, ClaimUID: "uid-a", Action: providers.ActionTerminate, Reason: "AllocationFailed", Message: failure.Error(),
			Shortfall: &providers.Shortfall{InstanceTypes: []string{smallSize}, Zones: []string{dead.Labels[providers.LabelZone]}},
		}, events[0])
		require.Len(t, w.Machines(), 1, "the news must not wait for the clean-up")
		require.Empty(t, w.Green.Events())

		_, err := w.Blue.Create(t.Context(), launch)
		require.Equal(t, failure, err, "a repeat must not answer with the dead machine")
		time.Sleep(time.Minute)
		w.requireNothingLeft()
		require.Len(t, w.Blue.Events(), 1, "a shim may have missed it")
		require.Equal(t, failure, w.await(launch))

		require.Equal(t, "Standard_E4s_v4", w.create(launch).Labels[providers.LabelInstanceType])
		require.Empty(t, w.Blue.Events(), "the old news would end the new launch")
		require.NoError(t, w.await(launch))
	})
}

func TestANewProcessFindsALaunchThatHasFailed(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.FailLaunch(azuresim.LaunchFault{Code: azuresim.AllocationFailed, Late: true, Times: 1})
		launch := claim("a", onDemand(), ofSize(smallSize), in("karpenter.azure.com/placement-scope", "zonal"))
		w.create(launch)
		w.Kill()
		time.Sleep(time.Hour)
		w.Start()
		_, err := w.Blue.Create(t.Context(), launch)
		requireReason(t, providers.InsufficientCapacity, err)
		require.Len(t, w.Blue.Events(), 1)
		time.Sleep(time.Minute)
		w.requireNothingLeft()

		_, err = w.Green.Create(t.Context(), launch)
		requireReason(t, providers.InsufficientCapacity, err)
		require.Equal(t, 1, w.Calls()[w.put()])
	})
}

func TestAnOldMachineInAFailedStateIsLeftAlone(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.FailLaunch(azuresim.LaunchFault{Code: "InternalExecutionError", Late: true})
		w.create(claim("a"))
		w.Kill()
		time.Sleep(time.Hour)
		w.Start()
		time.Sleep(cleanUpTime)
		require.Empty(t, w.Blue.Events())
		require.Len(t, w.listed(), 1)
	})
}

func TestAnOutageFailsNoLaunch(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.create(claim("a"))
		time.AfterFunc(time.Hour, w.Inject(azuresim.Fault{}))
		require.NoError(t, w.await(claim("a")))
		require.Equal(t, azuresim.Succeeded, w.only().State)
	})
}

func TestARefusedExtensionFailsNoLaunch(t *testing.T) {
	inWorld(t, vms, func(t *testing.T, w *world) {
		w.Inject(azuresim.Fault{Action: "VirtualMachineExtensions.CreateOrUpdate", Code: "AuthorizationFailed"})
		w.launched(claim("a"))
		require.Empty(t, w.only().Extensions)
		require.Equal(t, 2, w.logs.FilterMessage("cannot add an extension").Len())
	})
}

// failedBootstrap makes the extension that waits for a node's bootstrap report a failure.
type failedBootstrap struct{ http.RoundTripper }

func (f failedBootstrap) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.RoundTripper.RoundTrip(request)
	if err != nil || !strings.HasSuffix(request.URL.Path, "/extensions/cse-agent-karpenter") {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(azuresim.Succeeded), []byte(azuresim.Failed))))
	return response, err
}

func TestAFailedBootstrapFailsTheLaunch(t *testing.T) {
	inWorld(t, vms, func(t *testing.T, w *world) {
		w.Kill()
		w.Client = &http.Client{Transport: failedBootstrap{w.Client.Transport}}
		w.Start()
		w.create(claim("a"))
		requireReason(t, providers.CreateInstanceFailed, w.await(claim("a")))
		require.Equal(t, "LaunchFailed", w.Blue.Events()[0].Reason)
		time.Sleep(time.Minute)
		w.requireNothingLeft()
	})
}

func TestADeletionThatFailsIsMadeAgain(t *testing.T) {
	inWorld(t, vms, func(t *testing.T, w *world) {
		instance := w.create(claim("a"))
		w.Inject(azuresim.Fault{Action: "VirtualMachines.Delete", Code: "Conflict", Times: 4})
		requireReason(t, providers.CloudRefused, w.Blue.Delete(t.Context(), refOf(instance)))

		w.FailLaunch(azuresim.LaunchFault{Late: true})
		w.create(claim("b"))
		time.Sleep(3 * time.Minute)
		require.Equal(t, instance.ProviderID, w.only().ProviderID)
		w.deleteUntilGone(refOf(instance))
		w.requireNothingLeft()
	})
}

func TestADeletionThatTakesNoEffectIsMadeAgain(t *testing.T) {
	inWorld(t, vms, func(_ *testing.T, w *world) {
		ref := providers.InstanceRef{ProviderID: w.launched(claim("a")).Claim.ProviderID}
		w.Inject(azuresim.Fault{Action: "VirtualMachines.Delete", Code: "NotFound", Times: 1})
		w.deleteUntilGone(ref)
		w.requireNothingLeft()
	})
}

func TestADeleteDuringACreateLeavesNothing(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.deleteUntilGone(refOf(w.create(claim("a"))))
		w.requireNothingLeft()
		require.Empty(t, w.slow().Pending())
		require.Empty(t, w.Blue.Events())
	})
}

// killAtEveryCall runs work again and again, and each time kills the process one ARM call later.
// Polls change nothing, so only the first of a series of like reads counts.
func (w *world) killAtEveryCall(prepare func(name string), work func(name string), check func(name string)) {
	for n := 1; ; n++ {
		name := fmt.Sprint("claim-", n)
		prepare(name)
		var calls atomic.Int64
		var last atomic.Value
		cancel := w.Intercept(func(call azuresim.Call) {
			if call.Phase != azuresim.After {
				return
			}
			if last.Swap(call.Action) == call.Action && call.Method == http.MethodGet {
				return
			}
			if calls.Add(1) == int64(n) {
				w.cut()
				time.Sleep(time.Second)
			}
		})
		work(name)
		cancel()
		if calls.Load() < int64(n) {
			require.Greater(w.t, n, 3)
			return
		}
		w.restart()
		time.Sleep(cleanUpTime)
		check(name)
	}
}

// warmUp leaves a launch only its own calls to make.
func (w *world) warmUp(string) {
	w.resolved(class("{}"), providers.ClusterInfo{})
	_, err := w.Blue.Catalog(w.t.Context(), class("{}"), providers.ClusterInfo{})
	require.NoError(w.t, err)
}

func (w *world) launchAndWait(name string) {
	if _, err := w.Blue.Create(w.t.Context(), claim(name)); err == nil {
		_ = w.await(claim(name))
	}
	time.Sleep(30 * time.Second)
}

func TestAKillAtAnyCallOfALaunch(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.killAtEveryCall(w.warmUp, w.launchAndWait, func(name string) {
			listed := w.listed()
			require.Len(t, w.Machines(), len(listed), name)
			for _, instance := range listed {
				require.Equal(t, azuresim.Succeeded, w.only().State, name)
				if w.mode == vms {
					require.Len(t, w.only().Extensions, 2, name)
				}
				w.deleteUntilGone(refOf(instance))
			}
			w.requireNothingLeft(name)
		})
	})
}

func TestAKillAtAnyCallOfAFailingLaunch(t *testing.T) {
	for name, tc := range map[string]struct {
		mode  string
		fault azuresim.LaunchFault
	}{
		"a VM that is refused":      {vms, azuresim.LaunchFault{Code: "InvalidParameter"}},
		"a VM that fails late":      {vms, azuresim.LaunchFault{Code: azuresim.AllocationFailed, Late: true, LeaveDisk: true}},
		"a Machine that fails late": {machines, azuresim.LaunchFault{Code: "OSProvisioningTimedOut", Late: true, LeaveDisk: true}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, tc.mode, func(_ *testing.T, w *world) {
				w.FailLaunch(tc.fault)
				w.killAtEveryCall(w.warmUp, w.launchAndWait, func(name string) { w.requireNothingLeft(name) })
			})
		})
	}
}

func TestAKillAtAnyCallOfADelete(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		var ref providers.InstanceRef
		w.killAtEveryCall(func(name string) {
			ref = providers.InstanceRef{ProviderID: w.launched(claim(name)).Claim.ProviderID}
		}, func(string) {
			_ = w.Blue.Delete(t.Context(), ref)
			time.Sleep(time.Minute)
		}, func(name string) {
			w.deleteUntilGone(ref)
			w.requireNothingLeft(name)
		})
	})
}
