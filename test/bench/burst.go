package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
)

const requestLimitExceeded = "RequestLimitExceeded"

func burstWork(s sizes) string {
	return fmt.Sprintf("%d clusters ask for %d machines each; with a bucket of %d launched instances, and with none", s.burstClusters, s.burstMachines, s.launches.size)
}

type burst struct {
	waits          []float64
	calls          calls
	throttled, cpu float64
	// harnessCPU is that of the simulator and the stubs, of both sides if they run together.
	harnessCPU float64
	// orphans is the machines beyond those asked for.
	orphans int
}

// measureBurst runs twice, because AWS does not say whether fleets draw on the bucket of launched instances.
func measureBurst(ctx context.Context, t trial) (o outcome, _ error) {
	for _, variant := range []struct {
		name     string
		launches bucket
		compare  func(context.Context, trial, plan, func(context.Context, *world) (burst, error)) (ours, theirs burst, _ error)
	}{
		// With the bucket both sides mostly wait. Without it they need the CPU.
		{"instance bucket", t.launches, together[burst]},
		{"no instance bucket", endlessLaunches, inTurn[burst]},
	} {
		p := sharedAccount(t.burstClusters)
		p.account = clouds.Settings{"apiBudget": clouds.Settings{"buckets": clouds.Settings{
			"EC2.LaunchedInstances": clouds.Settings{"size": variant.launches.size, "refill": variant.launches.refill},
		}}}
		ours, theirs, err := variant.compare(ctx, t.in(fmt.Sprint("bucket-", variant.launches.size)), p, func(ctx context.Context, w *world) (burst, error) {
			w.AWS.SetLaunchBucket(variant.launches.size, variant.launches.refill)
			return runBurst(ctx, w)
		})
		if err != nil {
			return o, err
		}
		floor, theirP99 := burstFloor(variant.launches, len(ours.waits)), percentile(99, theirs.waits)
		o.figures = append(o.figures,
			versus("p99 time to provider ID, "+variant.name, "s", percentile(99, ours.waits), theirP99, max(0.5, 1.1*floor/theirP99)),
			versus("throttled calls, "+variant.name, "calls", ours.throttled, theirs.throttled, 0.01),
		)
		o.note(variant.name+": floor of p99, s", floor)
		ours.explain(&o, variant.name+", "+string(sawmill))
		theirs.explain(&o, variant.name+", "+string(upstream))
	}
	return o, nil
}

func (b burst) explain(o *outcome, prefix string) {
	o.note(prefix+": median time to provider ID, s", median(b.waits))
	o.note(prefix+": CPU time, s", b.cpu)
	o.note(prefix+": the harness's CPU time, s", b.harnessCPU)
	o.note(prefix+": machines that no claim got", float64(b.orphans))
	o.noteCalls(prefix, b.calls, 1)
}

// burstFloor is the least p99 that a full bucket allows, in seconds.
func burstFloor(launches bucket, machines int) float64 {
	return float64(max(0, rank(99, machines)-launches.size))/launches.refill + cloudLatency.Seconds()
}

func runBurst(ctx context.Context, w *world) (b burst, _ error) {
	clusters, err := w.startClusters(ctx)
	if err != nil {
		return b, err
	}
	// A real node takes most of a minute to register. Here that work would take the CPU from the launches.
	for _, c := range clusters {
		c.mu.Lock()
		c.noNodes = true
		c.mu.Unlock()
	}
	if err := w.yieldToClouds(); err != nil {
		return b, err
	}
	// Starting draws on the buckets of requests. The slowest of them is full again after this.
	if err := sleep(ctx, w.burstRest); err != nil {
		return b, err
	}
	var refused atomic.Int64
	defer w.AWS.Intercept(func(call awssim.Call) {
		if slices.Contains([]string{requestLimitExceeded, "Throttling", "ThrottlingException"}, call.ErrorCode) {
			refused.Add(1)
		}
	})()
	defer w.startProfiles(ctx)()
	before := w.AWS.Calls()
	cpuBefore, first := w.cpuSeconds()
	harnessBefore, second := cpuSeconds(os.Getpid())
	if err := errors.Join(first, second); err != nil {
		return b, err
	}
	if b.waits, err = w.launch(ctx, clusters, w.burstMachines); err != nil {
		return b, err
	}
	b.calls, b.throttled = calls(w.AWS.Calls()).since(before), float64(refused.Load())+float64(len(w.fleetsWith(requestLimitExceeded)))
	cpuAfter, first := w.cpuSeconds()
	harnessAfter, second := cpuSeconds(os.Getpid())
	b.cpu, b.harnessCPU, b.orphans = cpuAfter-cpuBefore, harnessAfter-harnessBefore, len(w.AWS.AllInstances())-len(b.waits)
	return b, errors.Join(first, second)
}

// yieldToClouds lowers the priority of all that is measured. The simulator and the stubs stand for
// other machines, and would otherwise get one share of the CPU in dozens and answer in seconds.
func (w *world) yieldToClouds() error {
	const niceness = 15
	var faults []error
	for _, pid := range w.measuredPIDs() {
		// Each program leads a process group, which takes in all its threads.
		faults = append(faults, syscall.Setpriority(syscall.PRIO_PGRP, pid, niceness))
	}
	return errors.Join(faults...)
}

// fleetsWith returns the fleets that reported an error inside an HTTP 200.
func (w *world) fleetsWith(code string) []awssim.Fleet {
	return slices.DeleteFunc(w.AWS.Fleets(), func(fleet awssim.Fleet) bool {
		return !slices.ContainsFunc(fleet.Errors, func(e awssim.FleetError) bool { return e.Code == code })
	})
}
