package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"sawmill.dev/sawmill/test/internal/stack"
)

const (
	// exampleDeployment is the name in examples/deployment.yaml, whose pods ask for one CPU each.
	exampleDeployment = "web"
	// roundMessage is what Karpenter core logs after a round of scheduling that needs nodes.
	roundMessage = "found provisionable pod(s)"
)

func podsWork(s sizes) string {
	return fmt.Sprintf("%d pending pods of 1 CPU, on machines of 16, until all run", s.pods)
}

// scaleUp has the seconds from the start of Karpenter's round of scheduling to each stage.
type scaleUp struct {
	planned, firstMachine, lastMachine, allRun float64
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
	o.note(prefix+"seconds until the nodes are planned", s.planned)
	o.note(prefix+"seconds until the first machine", s.firstMachine)
	o.note(prefix+"seconds until the last machine", s.lastMachine)
	o.note(prefix+"CPU seconds of the provisioner", s.cpuSeconds)
}

// timePods withholds the NodePool until all pods are pending. Otherwise the control plane's pace
// in making them would decide how many of Karpenter's 10-second batches they fall into.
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
	// The pool has warmed the provider's caches by now.
	if err := errors.Join(w.awaitCatalog(ctx, c), plane.Delete(ctx, pool), plane.Scale(ctx, exampleDeployment, w.pods)); err != nil {
		return s, err
	}
	if err := w.await(ctx, patience, func() error { return allPending(ctx, plane, w.pods) }); err != nil {
		return s, err
	}
	defer w.startProfiles(ctx)()
	return w.scaleUp(ctx, plane, pool)
}

func deploymentStatus(ctx context.Context, plane *stack.Cluster) (appsv1.DeploymentStatus, error) {
	var web appsv1.Deployment
	err := plane.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: exampleDeployment}, &web)
	return web.Status, err
}

func allPending(ctx context.Context, plane *stack.Cluster, want int) error {
	if status, err := deploymentStatus(ctx, plane); err != nil || int(status.Replicas) < want {
		return cmp.Or(err, fmt.Errorf("%d of %d pods exist", status.Replicas, want))
	}
	var pods corev1.PodList
	if err := plane.Client.List(ctx, &pods, client.InNamespace(metav1.NamespaceDefault)); err != nil {
		return err
	}
	if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !podutils.FailedToSchedule(&pod) }) {
		return errors.New("the scheduler has not tried every pod")
	}
	return nil
}

func (w *world) scaleUp(ctx context.Context, plane *stack.Cluster, pool []byte) (s scaleUp, _ error) {
	cpuBefore, err := w.cpuSeconds()
	if err := errors.Join(err, plane.Apply(ctx, pool)); err != nil {
		return s, err
	}
	var firstMachine, lastMachine time.Time
	if err := w.await(ctx, patience, func() error {
		if nodes := float64(len(w.Instances(realCluster))); nodes > s.nodes {
			s.nodes, lastMachine = nodes, time.Now()
			firstMachine = cmp.Or(firstMachine, lastMachine)
		}
		if status, err := deploymentStatus(ctx, plane); err != nil || int(status.ReadyReplicas) < w.pods {
			return cmp.Or(err, fmt.Errorf("%d of %d pods run", status.ReadyReplicas, w.pods))
		}
		return nil
	}); err != nil {
		return s, err
	}
	allRun := time.Now()
	cpuAfter, cpuErr := w.cpuSeconds()
	start, planning, err := firstRound(filepath.Join(w.dir, realCluster+".log"))
	s.planned, s.cpuSeconds = planning.Seconds(), cpuAfter-cpuBefore
	s.firstMachine, s.lastMachine, s.allRun = firstMachine.Sub(start).Seconds(), lastMachine.Sub(start).Seconds(), allRun.Sub(start).Seconds()
	return s, errors.Join(err, cpuErr)
}

// firstRound reads from a controller's log when Karpenter began to plan nodes, and how long that took.
// Before it, the pods only waited for the end of a batch, which comes by chance.
func firstRound(logFile string) (start time.Time, took time.Duration, _ error) {
	log, err := os.ReadFile(logFile)
	if err != nil {
		return start, 0, err
	}
	for line := range bytes.Lines(log) {
		var entry struct {
			Time              time.Time
			Message, Duration string
		}
		if json.Unmarshal(line, &entry) == nil && entry.Message == roundMessage {
			took, err = time.ParseDuration(entry.Duration)
			return entry.Time.Add(-took), took, err
		}
	}
	return start, 0, fmt.Errorf("%s has no line %q", logFile, roundMessage)
}
