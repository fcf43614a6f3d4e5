package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/stack"
)

const (
	// A shim's habits. It lists every minute to find orphans, and Karpenter every two.
	listInterval    = 40 * time.Second
	resolveInterval = time.Minute
	driftInterval   = 5 * time.Minute
	reportInterval  = 10 * time.Second

	probeInterval = 20 * time.Millisecond
)

func scaleWork(s sizes) string {
	return fmt.Sprintf("%d and then %d clusters of %d machines, each with a stream, for %s", s.scaleClusters/10, s.scaleClusters, s.scaleMachines, s.scaleWindow)
}

// load is what a server's steady work costs.
type load struct {
	peakMiB, cores float64
	// latencies are of Get, in milliseconds.
	latencies []float64
	calls     calls
	// sweep is the seconds that a new server takes to list the account, and slowestList the longest of a later List.
	sweep, slowestList float64
}

func measureScale(ctx context.Context, t trial) (o outcome, _ error) {
	carry := func(clusters int) (load, error) {
		// The buckets would make seeding take many minutes. The calls are counted instead.
		p := plan{
			side: sawmill, clusters: clusters, account: clouds.Settings{"apiBudget": clouds.Settings{"scale": 1000}},
			stack: stack.Config{AWS: awssim.Config{Unthrottled: true}},
		}
		return inWorld(ctx, t.in(fmt.Sprint(clusters)), p, func(w *world) (load, error) { return carryLoad(ctx, w) })
	}
	few, err := carry(t.scaleClusters / 10)
	if err != nil {
		return o, err
	}
	many, err := carry(t.scaleClusters)
	if err != nil {
		return o, err
	}
	const against = "a tenth of the clusters"
	o.figures = []figure{
		amount("the server's peak resident memory", "MiB", many.peakMiB, 1024),
		amount("growth of memory", "MiB", many.peakMiB, 10).over(against, few.peakMiB),
		amount("growth of CPU", "cores", many.cores, 10).over(against, few.cores),
		amount("growth of Get's median latency", "ms", median(many.latencies), 2).over(against, median(few.latencies)),
	}
	o.note("p99 of Get with "+against+", ms", percentile(99, few.latencies))
	o.note("p99 of Get, ms", percentile(99, many.latencies))
	o.note("the slowest Get, ms", percentile(100, many.latencies))
	o.note("a sweep of the machines with "+against+", s", few.sweep)
	o.note("a sweep of the machines, s", many.sweep)
	o.note("the slowest List, s", many.slowestList)
	o.note("memory for each further 1,000 machines and their clusters, MiB",
		1000*(many.peakMiB-few.peakMiB)/float64((t.scaleClusters-t.scaleClusters/10)*t.scaleMachines))
	o.noteCalls("calls a minute", many.calls, t.scaleWindow.Minutes())
	return o, nil
}

func carryLoad(ctx context.Context, w *world) (l load, _ error) {
	tenants, err := w.seed(ctx, w.scaleMachines)
	if err != nil {
		return l, err
	}
	start := time.Now()
	if err := w.Server.Start(ctx); err != nil {
		return l, err
	}
	started := time.Now()
	if err := tenants[0].listAll(ctx, tenants[0].Client); err != nil {
		return l, err
	}
	l.sweep = time.Since(start).Seconds()
	var joining errgroup.Group
	joining.SetLimit(seedingAtOnce)
	for _, t := range tenants {
		joining.Go(func() error { return w.join(ctx, t) })
	}
	if err := joining.Wait(); err != nil {
		return l, err
	}
	// In its first consistency window a server sweeps ten times as often, and once more at its end.
	if err := errors.Join(sleep(ctx, time.Until(started.Add(serverDefault))), tenants[0].listAll(ctx, tenants[0].Client)); err != nil {
		return l, err
	}
	// Each List holds listing, so that the figures wait for one that outlasts the window.
	var listing sync.RWMutex
	var mu sync.Mutex
	var slowestList time.Duration
	for i, t := range tenants {
		phase := float64(i) / float64(len(tenants))
		w.every(ctx, listInterval, phase, func(ctx context.Context, _ int) error {
			listing.RLock()
			defer listing.RUnlock()
			asked := time.Now()
			err := t.listAll(ctx, t.Client)
			mu.Lock()
			defer mu.Unlock()
			slowestList = max(slowestList, time.Since(asked))
			return err
		})
		w.every(ctx, resolveInterval, phase, func(ctx context.Context, _ int) error { return errorOf(t.resolve(ctx)) })
		w.every(ctx, reportInterval, phase, t.reportChanges)
		w.every(ctx, driftInterval/time.Duration(len(t.claims)), phase, func(ctx context.Context, n int) error {
			return checkDrift(ctx, t.Provisioning(), t.driftRequest(n))
		})
	}

	defer w.startProfiles(ctx)()
	callsBefore, start := w.AWS.Calls(), time.Now()
	cpuBefore, err := w.cpuSeconds()
	for n := 0; err == nil && time.Since(start) < w.scaleWindow; n++ {
		t, asked := tenants[n%len(tenants)], time.Now()
		_, err = t.Provisioning().Get(ctx, t.getRequest(n/len(tenants)))
		l.latencies = append(l.latencies, time.Since(asked).Seconds()*1000)
		err = errors.Join(err, sleep(ctx, probeInterval))
	}
	if err != nil {
		return l, err
	}
	cpu, cpuErr := w.cpuSeconds()
	l.cores, l.calls = (cpu-cpuBefore)/time.Since(start).Seconds(), calls(w.AWS.Calls()).since(callsBefore)
	listing.Lock()
	defer listing.Unlock()
	l.slowestList = slowestList.Seconds()
	l.peakMiB, err = peakResidentMiB(w.Server.Process().PID())
	return l, errors.Join(cpuErr, err)
}

// join does what a shim does first, with its token, and reads its stream until the world stops.
// It does not list, since a wait for a sweep would hold up the tenants behind it.
func (w *world) join(ctx context.Context, t *tenant) error {
	own, err := w.dialWithToken(t.Cluster())
	if err != nil {
		return err
	}
	w.atStop(func() { _ = own.Close() })
	if err := t.Close(); err != nil {
		return err
	}
	t.Client = own
	opened := make(chan error, 1)
	w.background(ctx, func(ctx context.Context) error {
		stream, _, err := t.watch(ctx)
		for opened <- err; err == nil; {
			_, err = stream.Recv()
		}
		return err
	})
	return errors.Join(<-opened, errorOf(t.resolve(ctx)), checkDrift(ctx, t.Provisioning(), t.driftRequest(0)), t.reportWhole(ctx))
}

// every repeats work until the world stops. Phase, from 0 to 1, spreads the clusters over the interval.
func (w *world) every(ctx context.Context, interval time.Duration, phase float64, work func(ctx context.Context, n int) error) {
	w.background(ctx, func(ctx context.Context) error {
		next := time.Now().Add(time.Duration(phase * float64(interval)))
		for n := 0; sleep(ctx, time.Until(next)) == nil; n, next = n+1, next.Add(interval) {
			if err := work(ctx, n); err != nil {
				return err
			}
		}
		return nil
	})
}
