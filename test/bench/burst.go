package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
)

const (
	requestLimitExceeded = "RequestLimitExceeded"
	// openingTime, for each machine, outlasts the part of Sawmill's burst that needs the CPU.
	openingTime = 40 * time.Millisecond
)

func burstWork(s sizes) string {
	return fmt.Sprintf("%d clusters ask for %d machines each, with a bucket of %d launched instances", s.burstClusters, s.burstMachines, s.launches.size)
}

func unmeteredBurstWork(s sizes) string {
	return fmt.Sprintf("%d clusters ask for %d machines each, with no bucket of launched instances", s.burstClusters, s.burstMachines)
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

// measureBurst runs both sides at once, since they mostly wait. Upstream starts later, so that each has the CPU for its opening.
func measureBurst(ctx context.Context, t trial) (outcome, error) {
	ours, theirs, err := together(ctx, t, burstPlan(t), func(ctx context.Context, w *world) (burst, error) {
		if w.side == upstream {
			if err := sleep(ctx, time.Duration(t.burstClusters*t.burstMachines)*openingTime); err != nil {
				return burst{}, err
			}
		}
		return runBurst(ctx, w)
	})
	if err != nil {
		return outcome{}, err
	}
	return compareBursts(t.launches, ours, theirs), nil
}

// measureUnmeteredBurst exists because AWS does not say whether fleets draw on the bucket of launched instances.
func measureUnmeteredBurst(ctx context.Context, t trial) (outcome, error) {
	t.launches = endlessLaunches
	ours, theirs, err := inTurn(ctx, t, burstPlan(t), runBurst)
	if err != nil {
		return outcome{}, err
	}
	return compareBursts(t.launches, ours, theirs), nil
}

func burstPlan(t trial) plan {
	p := sharedAccount(t.burstClusters)
	p.account = clouds.Settings{"apiBudget": clouds.Settings{"buckets": clouds.Settings{
		"EC2.LaunchedInstances": clouds.Settings{"size": t.launches.size, "refill": t.launches.refill},
	}}}
	return p
}

func compareBursts(launches bucket, ours, theirs burst) (o outcome) {
	floor, theirP99 := burstFloor(launches, len(ours.waits)), percentile(99, theirs.waits)
	o.figures = []figure{
		versus("p99 time to provider ID", "s", percentile(99, ours.waits), theirP99, max(0.5, 1.1*floor/theirP99)),
		versus("throttled calls", "calls", ours.throttled, theirs.throttled, 0.01),
	}
	o.note("floor of p99, s", floor)
	ours.explain(&o, string(sawmill))
	theirs.explain(&o, string(upstream))
	return o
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
	w.AWS.SetLaunchBucket(w.launches.size, w.launches.refill)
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
	// The server does what upstream's controllers do, so it gets no better share of the CPU.
	if w.side == sawmill {
		if err := yieldToClouds(w.Server.Process().PID()); err != nil {
			return b, err
		}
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

// fleetsWith returns the fleets that reported an error inside an HTTP 200.
func (w *world) fleetsWith(code string) []awssim.Fleet {
	return slices.DeleteFunc(w.AWS.Fleets(), func(fleet awssim.Fleet) bool {
		return !slices.ContainsFunc(fleet.Errors, func(e awssim.FleetError) bool { return e.Code == code })
	})
}
