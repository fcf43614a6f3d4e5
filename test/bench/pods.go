package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/test/internal/stack"
)

// exampleDeployment is the name in examples/deployment.yaml, whose pods ask for one CPU each.
const exampleDeployment = "web"

func podsWork(s sizes) string {
	return fmt.Sprintf("%d new pods of 1 CPU, on machines of 16, until all run", s.pods)
}

// scaleUp has the seconds from the Deployment's growth to each of its stages.
type scaleUp struct {
	lastPod, firstMachine, lastMachine, allRun float64
	nodes, cpuSeconds                          float64
}

func measurePods(ctx context.Context, t trial) (o outcome, _ error) {
	ours, theirs, err := inTurn(ctx, t, withControlPlane(), timePods)
	if err != nil {
		return o, err
	}
	o.figures = []figure{versus("time until all run", "s", ours.allRun, theirs.allRun, 1)}
	ours.noteIn(&o, sawmill)
	theirs.noteIn(&o, upstream)
	return o, nil
}

func (s scaleUp) noteIn(o *outcome, whose side) {
	prefix := string(whose) + ": "
	o.note(prefix+"nodes", s.nodes)
	o.note(prefix+"seconds until the last pod exists", s.lastPod)
	o.note(prefix+"seconds until the first machine", s.firstMachine)
	o.note(prefix+"seconds until the last machine", s.lastMachine)
	o.note(prefix+"CPU seconds of the provisioner", s.cpuSeconds)
}

func timePods(ctx context.Context, w *world) (s scaleUp, _ error) {
	deployment, err := stack.Example("deployment.yaml", realCluster)
	if err != nil {
		return s, err
	}
	pool := nodePool(realCluster, 0, 0, requirement("karpenter.k8s.aws/instance-cpu", "16"), requirement("karpenter.k8s.aws/instance-category", "c", "m", "r"))
	plane, c, err := w.startRealCluster(ctx, nodeClass(realCluster, 0), pool, deployment)
	if err != nil {
		return s, err
	}
	if err := w.await(ctx, patience, func() error { return plane.NodePoolReady(ctx, poolName(0)) }); err != nil {
		return s, err
	}
	if err := w.awaitCatalog(ctx, c); err != nil {
		return s, err
	}
	defer w.startProfiles(ctx)()
	return w.scaleUp(ctx, plane)
}

func (w *world) scaleUp(ctx context.Context, plane *stack.Cluster) (s scaleUp, _ error) {
	cpuBefore, err := w.cpuSeconds()
	start := time.Now()
	if err := errors.Join(err, plane.Scale(ctx, exampleDeployment, w.pods)); err != nil {
		return s, err
	}
	err = w.await(ctx, patience, func() error {
		var web appsv1.Deployment
		if err := plane.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: exampleDeployment}, &web); err != nil {
			return err
		}
		s.allRun = time.Since(start).Seconds()
		if int(web.Status.Replicas) >= w.pods {
			s.lastPod = cmp.Or(s.lastPod, s.allRun)
		}
		if nodes := float64(len(w.Instances(realCluster))); nodes > s.nodes {
			s.nodes, s.firstMachine, s.lastMachine = nodes, cmp.Or(s.firstMachine, s.allRun), s.allRun
		}
		if ready := int(web.Status.ReadyReplicas); ready < w.pods {
			return fmt.Errorf("%d of %d pods run", ready, w.pods)
		}
		return nil
	})
	cpuAfter, cpuErr := w.cpuSeconds()
	s.cpuSeconds = cpuAfter - cpuBefore
	return s, errors.Join(err, cpuErr)
}
