package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

func memoryWork(s sizes) string {
	return fmt.Sprintf("%d NodePools, %d NodeClasses, all instance types and a pod that fits none, for %s", s.pools, s.classes, s.memoryWindow)
}

// footprint is in MiB.
type footprint struct{ usual, peak, server float64 }

func measureMemory(ctx context.Context, t trial) (o outcome, _ error) {
	ours, theirs, err := together(ctx, t, withControlPlane(), sampleMemory)
	if err != nil {
		return o, err
	}
	o.figures = []figure{versus("resident memory in the cluster", "MiB", ours.usual, theirs.usual, 0.5)}
	o.note("Sawmill: the shim's peak, MiB", ours.peak)
	o.note("Sawmill: the shared server, MiB", ours.server)
	o.note("upstream: peak, MiB", theirs.peak)
	return o, nil
}

// sampleMemory takes the median of the window's second half.
func sampleMemory(ctx context.Context, w *world) (f footprint, _ error) {
	plane, c, err := w.startRealCluster(ctx, classesAndPools(realCluster, w.classes, w.pools)...)
	if err != nil {
		return f, err
	}
	for i := range w.pools {
		if err := w.await(ctx, patience, func() error { return plane.NodePoolReady(ctx, poolName(i)) }); err != nil {
			return f, err
		}
	}
	defer w.startProfiles(ctx)()
	if err := errors.Join(plane.Apply(ctx, hugePod("huge")), w.awaitCatalog(ctx, c), sleep(ctx, w.memoryWindow/2)); err != nil {
		return f, err
	}
	var samples []float64
	for range w.memoryWindow / 2 / time.Second {
		resident, err := residentMiB(c.PID())
		if err := errors.Join(err, sleep(ctx, time.Second)); err != nil {
			return f, err
		}
		samples = append(samples, resident)
	}
	f.usual = median(samples)
	if f.peak, err = peakResidentMiB(c.PID()); err == nil && w.side == sawmill {
		f.server, err = residentMiB(w.Server.Process().PID())
	}
	return f, err
}
