package azure_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/sim/azuresim"
)

const (
	getVM, getMachine     = "VirtualMachines.Get", "Machines.Get"
	listVMs, listMachines = "VirtualMachines.List", "Machines.List"
	deleteVM, deleteMany  = "VirtualMachines.Delete", "AgentPools.DeleteMachines"
	getNIC, putNIC        = "Interfaces.Get", "Interfaces.CreateOrUpdate"
	putExtension          = "VirtualMachineExtensions.CreateOrUpdate"
)

// calls is counts by provision mode and action.
type calls map[string]map[string]int

// rest passes the second sweep, and warms all that a launch reads. The next sweep is over four minutes away.
func (w *world) rest() {
	time.Sleep(4 * window)
	w.deleteUntilGone(refOf(w.create(claim("warm-up"))))
}

// deleteAll asks, as Karpenter does, once more for each machine that is gone.
func (w *world) deleteAll(instances []providers.Instance) {
	var deleting sync.WaitGroup
	for _, instance := range instances {
		deleting.Go(func() {
			for w.Blue.Delete(w.t.Context(), refOf(instance)) == nil {
				time.Sleep(5 * time.Second)
			}
			assert.Equal(w.t, providers.InstanceNotFound, providers.ReasonOf(w.Blue.Delete(w.t.Context(), refOf(instance))))
		})
	}
	deleting.Wait()
}

func TestTheCallsOfOneMachine(t *testing.T) {
	// A launch takes four pauses, and a deletion two.
	launching := calls{
		machines: {getMachine: 1 + 4, putMachine: 1},
		vms:      {getVM: 1 + 4, getNIC: 1, putNIC: 1, putVM: 1, putExtension: 2},
	}
	deleting := calls{machines: {getMachine: 1 + 2, deleteMany: 1, getVM: 1}, vms: {getVM: 1 + 2, deleteVM: 1}}
	onBothPaths(t, func(t *testing.T, w *world) {
		w.rest()
		var instance providers.Instance
		require.Equal(t, launching[w.mode], w.callsDuring(func() {
			instance = w.create(claim("a"))
			require.NoError(t, w.await(claim("a")))
		}))
		time.Sleep(time.Minute) // The record is no longer fresh.
		require.Equal(t, deleting[w.mode], w.callsDuring(func() { w.deleteAll([]providers.Instance{instance}) }))
		w.requireNothingLeft()
	})
}

func TestMachinesThatComeAndGoTogetherShareTheirPolls(t *testing.T) {
	const n = 10
	launching := calls{
		machines: {getMachine: n, putMachine: n, listMachines: 4},
		vms:      {getVM: n, getNIC: n, putNIC: n, putVM: n, putExtension: 2 * n, listVMs: 4},
	}
	deleting := calls{
		machines: {getMachine: 2 * n, deleteMany: n, getVM: n, listMachines: 2},
		vms:      {getVM: 2 * n, deleteVM: n, listVMs: 2},
	}
	onBothPaths(t, func(t *testing.T, w *world) {
		w.rest()
		require.Equal(t, launching[w.mode], w.callsDuring(func() {
			require.NoError(t, errors.Join(w.createMany(n)...))
			time.Sleep(launchTime + time.Second)
		}))
		require.Empty(t, w.slow().Pending())
		require.Equal(t, deleting[w.mode], w.callsDuring(func() { w.deleteAll(w.listed()) }))
		w.requireNothingLeft()
	})
}

func TestASharedPollNoticesAFailureSoon(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.FailLaunch(azuresim.LaunchFault{Code: azuresim.AllocationFailed, Late: true, Skip: 7, Times: 1})
		for i := range 8 {
			time.Sleep(3 * time.Second)
			w.create(claim(fmt.Sprint("claim-", i)))
		}
		accepted := time.Now()
		requireReason(t, providers.InsufficientCapacity, w.await(claim("claim-7")))
		require.Less(t, time.Since(accepted), launchTime+11*time.Second)
		time.Sleep(time.Minute)
		require.Len(t, w.Instances(), 7)
	})
}

func TestLaunchesEndAlthoughTheirListingFailsOrLags(t *testing.T) {
	for name, hinder := range map[string]func(w *world){
		"fails": func(w *world) {
			w.Inject(azuresim.Fault{When: func(call azuresim.Call) bool { return call.Action == listVMs || call.Action == listMachines }})
		},
		"lags": func(w *world) { w.Delay(azuresim.Lag{VMList: time.Hour, MachineList: time.Hour}) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, w *world) {
				hinder(w)
				require.NoError(t, errors.Join(w.createMany(5)...))
				time.Sleep(launchTime + 11*time.Second)
				require.Empty(t, w.slow().Pending())
				require.Empty(t, w.Blue.Events())
				require.Len(t, w.Instances(), 5)
			})
		})
	}
}

func TestAListedMachineThatAReadStillHidesIsNotGone(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.Delay(azuresim.Lag{Get: window - time.Second})
		instance := w.create(claim("a"))
		time.Sleep(time.Second)
		w.listed()
		require.Equal(t, instance, w.create(claim("a")))
		require.Equal(t, 1, w.Calls()[w.put()])
	})
}

func TestANameThatWasGoneIsFoundOnceItIsLaunchedAgain(t *testing.T) {
	inWorld(t, vms, func(t *testing.T, w *world) {
		ref := refOf(w.create(claim("a")))
		w.deleteUntilGone(ref)
		// Azure takes the PUT, but neither it nor the read that follows is answered.
		mend := w.Inject(azuresim.Fault{Action: putVM, AfterEffect: true, Drop: true})
		mendReads := w.Inject(azuresim.Fault{Action: getVM, Skip: 1})
		_, err := w.Blue.Create(t.Context(), claim("a"))
		require.Error(t, err)
		mend()
		mendReads()
		_, err = w.Blue.Get(t.Context(), ref)
		require.NoError(t, err)
	})
}

func TestTheCallsOfAnIdleHour(t *testing.T) {
	want := calls{
		machines: {listMachines: 60, listVMs: 6, "NodeImageVersions.List": 6},
		vms:      {listVMs: 60, listMachines: 6, "CommunityGalleryImageVersions.List": 3 * 6},
	}
	onBothPaths(t, func(t *testing.T, w *world) {
		w.account.RemoveCluster("cyan")
		launched := w.launched(claim("a"))
		idle := func(minutes int) {
			for range minutes {
				w.listed()
				w.resolved(launched.Class, providers.ClusterInfo{})
				require.Empty(t, w.drift(launched))
				time.Sleep(time.Minute + time.Millisecond)
			}
		}
		idle(10)
		made := w.callsDuring(func() { idle(60) })
		delete(made, "Token")
		for action, count := range map[string]int{
			"ManagedClusters.Get": 12, "VirtualNetworks.List": 12, "Usage.List": 6, "Interfaces.List": 2, "Disks.ListByResourceGroup": 2,
		} {
			want[w.mode][action] = count
		}
		require.Equal(t, want[w.mode], made)
	})
}

func TestAStrangersMachineOfTheOtherKindIsListedInTime(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		require.Empty(t, w.listed())
		_, err := w.AddUpstreamNode(azuresim.UpstreamNode{Cluster: "teal", Claim: "default-x7k2p", Machine: w.mode == vms, Age: time.Hour})
		require.NoError(t, err)
		time.Sleep(11 * time.Minute)
		require.Len(t, w.listed(), 1)

		time.Sleep(time.Minute + time.Second)
		require.Subset(t, w.callsDuring(func() { w.listed() }), map[string]int{listVMs: 1, listMachines: 1})
	})
}

func TestAPoolThatIsNotFoundShortensNoList(t *testing.T) {
	inWorld(t, machines, func(t *testing.T, w *world) {
		w.launched(claim("a"))
		w.listed()
		w.Inject(azuresim.Fault{Code: "NotFound", When: func(call azuresim.Call) bool { return call.Action == getMachine || call.Action == listMachines }})
		time.Sleep(2 * time.Minute)
		_, err := w.Blue.List(t.Context())
		require.Error(t, err)
	})
}

func TestAShimsCreateEndsWhileTheShimStillWaits(t *testing.T) {
	inWorld(t, machines, func(t *testing.T, w *world) {
		w.warmUp("")
		w.Inject(azuresim.Fault{Code: "TooManyRequests", RetryAfter: 29 * time.Second, When: func(call azuresim.Call) bool { return call.Method == http.MethodPut }})
		began := time.Now()
		_, err := w.Blue.Create(t.Context(), claim("a"))
		require.Error(t, err)
		require.Less(t, time.Since(began), 90*time.Second)
	})
}
