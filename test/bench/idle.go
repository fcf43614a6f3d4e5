package main

import (
	"context"
	"fmt"
	"time"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/test/internal/stack"
)

// fleetInterval is the refill of CreateFleet's bucket, from which upstream draws once for each machine.
const fleetInterval = 200 * time.Millisecond

// sharedAccount is the plan of the rows with many controllers.
func sharedAccount(clusters int) plan {
	return plan{clusters: clusters, stack: stack.Config{AWS: awssim.Config{InstanceTypes: commonTypes}}}
}

func idleWork(s sizes) string {
	return fmt.Sprintf("%d clusters of %d nodes, for %s", s.clusters, s.idleNodes, s.idleWindow)
}

func measureIdle(ctx context.Context, t trial) (o outcome, _ error) {
	ours, theirs, err := together(ctx, t, sharedAccount(t.clusters), countIdleCalls)
	if err != nil {
		return o, err
	}
	o.figures = []figure{versus("cloud calls", "calls", ours.total(), theirs.total(), 0.1)}
	o.noteCalls(string(sawmill), ours, 1)
	o.noteCalls(string(upstream), theirs, 1)
	return o, nil
}

func countIdleCalls(ctx context.Context, w *world) (calls, error) {
	clusters, err := w.startClusters(ctx)
	if err != nil {
		return nil, err
	}
	settled := time.Now().Add(w.idleSettle)
	if err := w.fillInTurn(ctx, clusters); err != nil {
		return nil, err
	}
	if err := sleep(ctx, max(w.idleRest, time.Until(settled))); err != nil {
		return nil, err
	}
	defer w.startProfiles(ctx)()
	before := w.AWS.Calls()
	if err := sleep(ctx, w.idleWindow); err != nil {
		return nil, err
	}
	made := calls(w.AWS.Calls()).since(before)
	if made["CreateFleet"]+made["TerminateInstances"] > 0 {
		return nil, fmt.Errorf("the clusters were not idle: %v", made)
	}
	return made, nil
}

// fillInTurn launches for one cluster at a time. Upstream takes a machine for a leak if its claim
// lacks the provider ID after 30 seconds, which happens when all controllers want the CPU at once.
func (w *world) fillInTurn(ctx context.Context, clusters []*cluster) error {
	for _, c := range clusters {
		next := time.Now().Add(time.Duration(w.idleNodes) * fleetInterval)
		if _, err := w.launch(ctx, []*cluster{c}, w.idleNodes); err != nil {
			return err
		}
		if err := sleep(ctx, time.Until(next)); err != nil {
			return err
		}
	}
	return w.awaitTags(ctx, len(clusters)*w.idleNodes)
}
