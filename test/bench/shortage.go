package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"sawmill.dev/sawmill/sim/awssim"
)

func shortageWork(s sizes) string {
	return fmt.Sprintf("%d clusters each have a pod for each of two empty pools, for %s; one pool's pods come at once, and the other's over %s", s.clusters, s.shortageWindow, s.shortageSpread)
}

// failures counts the fleets that met each shortage.
type failures struct{ atOnce, spread float64 }

func measureShortage(ctx context.Context, t trial) (o outcome, _ error) {
	ours, theirs, err := together(ctx, t, sharedAccount(t.clusters), countFailures)
	if err != nil {
		return o, err
	}
	o.figures = []figure{
		versus("failed launches, demand at once", "fleets", ours.atOnce, theirs.atOnce, 0.1),
		versus("failed launches, demand spread out", "fleets", ours.spread, theirs.spread, 0.1),
	}
	return o, nil
}

// countFailures leaves the claims to Karpenter's scheduler, which makes none for a pool that it knows to be short.
func countFailures(ctx context.Context, w *world) (f failures, _ error) {
	clusters, err := w.startClusters(ctx)
	if err != nil {
		return f, err
	}
	defer w.startProfiles(ctx)()
	// Each has a pool of its own, so they share the window.
	var demands errgroup.Group
	demands.Go(func() (err error) {
		f.atOnce, err = w.wantEmptyPool(ctx, clusters, "m5.large", 0)
		return err
	})
	demands.Go(func() (err error) {
		f.spread, err = w.wantEmptyPool(ctx, clusters, "c5.large", w.shortageSpread)
		return err
	})
	err = demands.Wait()
	return f, err
}

func (w *world) wantEmptyPool(ctx context.Context, clusters []*cluster, instanceType string, spread time.Duration) (failed float64, _ error) {
	pool := awssim.Pool{InstanceType: instanceType, Zone: w.AWS.Zones()[0].Name, CapacityType: awssim.OnDemand}
	if err := w.AWS.SetCapacity(pool, 0); err != nil {
		return 0, err
	}
	pod := pendingPod(instanceType, "1", map[string]string{corev1.LabelInstanceTypeStable: pool.InstanceType, corev1.LabelTopologyZone: pool.Zone})
	end := time.Now().Add(w.shortageWindow)
	for _, c := range clusters {
		if err := errors.Join(c.api.Create(pod), sleep(ctx, spread/time.Duration(len(clusters)))); err != nil {
			return 0, err
		}
	}
	if err := sleep(ctx, time.Until(end)); err != nil {
		return 0, err
	}
	for _, fleet := range w.fleetsWith("InsufficientInstanceCapacity") {
		if fleet.Errors[0].InstanceType == instanceType {
			failed++
		}
	}
	if failed == 0 {
		return 0, fmt.Errorf("no cluster tried to launch %s", instanceType)
	}
	return failed, nil
}
