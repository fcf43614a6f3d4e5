// Package drain empties nodes within their pods' disruption budgets.
package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sawmill.dev/sawmill/client/internal/pace"
	"sawmill.dev/sawmill/client/rollout/internal/marks"
	"sawmill.dev/sawmill/client/rollout/internal/settings"
	"sawmill.dev/sawmill/internal/sleep"
)

const (
	// endHeadroom is how long past its grace period a pod is awaited.
	endHeadroom = 30 * time.Second
	endInterval = time.Second
	maxParallel = 16
)

// Drainer drains nodes.
type Drainer struct {
	marks.Marker
	Settings settings.Drain
	Report   pace.Reporter
}

// Drain cordons a node and returns once its pods have left. It evicts none while one is guarded,
// and returns a *GuardedError instead.
func (d Drainer) Drain(ctx context.Context, node *corev1.Node) error {
	err := d.Apply(ctx, node, marks.Cordon(d.Owner != ""), marks.Draining(d.Settings), marks.DrainStarted(time.Now()))
	if err != nil {
		return err
	}
	d.Report.Sayf("draining %s", node.Name)
	run := draining{Drainer: d, node: node, overdue: map[types.UID]bool{}, waiting: d.Report.Changes()}
	for parallel := true; ; {
		pods, err := run.remaining(ctx)
		if err != nil || len(pods) == 0 {
			return err
		}
		if parallel {
			if parallel, err = run.evictAll(ctx, pods); err != nil {
				return err
			}
			continue
		}
		left, err := run.evictOne(ctx, pods)
		if err != nil {
			return err
		}
		if left == 0 {
			continue
		}
		if sleep.For(ctx, d.Settings.PollInterval) != nil {
			return context.Cause(ctx)
		}
	}
}

// draining is one drain.
type draining struct {
	Drainer
	node *corev1.Node
	// overdue are the pods that did not end in time, as on a dead node.
	overdue map[types.UID]bool
	waiting pace.Reporter
}

// remaining awaits the pods that are ending, and returns those still to evict.
func (d draining) remaining(ctx context.Context) ([]corev1.Pod, error) {
	var pods []corev1.Pod
	deadlines := map[types.UID]time.Time{}
	began := time.Now()
	err := pace.Until(ctx, endInterval, func() (done bool, err error) {
		if pods, err = Pods(ctx, d.Kube, d.node.Name); err != nil {
			return false, err
		}
		done = true
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil || d.overdue[pod.UID] {
				continue
			}
			if _, seen := deadlines[pod.UID]; !seen {
				deadlines[pod.UID] = time.Now().Add(gracePeriod(&pod) + endHeadroom)
			}
			if time.Now().Before(deadlines[pod.UID]) {
				if done && time.Since(began) >= endHeadroom {
					d.waiting.Sayf("draining %s: pod %s has until %s to end", d.node.Name, nameOf(&pod), deadlines[pod.UID].UTC().Format(time.RFC3339))
				}
				done = false
				continue
			}
			d.overdue[pod.UID] = true
			d.Report.Sayf("pod %s has outlasted its grace period by %s; going on without it", nameOf(&pod), endHeadroom)
		}
		return done, nil
	})
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	var guarded []Blocker
	for i := range pods {
		guarded = append(guarded, guards(d.Settings, &pods[i])...)
	}
	return pods, Guarded(guarded)
}

// evictAll says whether any pod was evicted.
func (d draining) evictAll(ctx context.Context, pods []corev1.Pod) (bool, error) {
	outcomes := make([]outcome, len(pods))
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for i := range pods {
		group.Go(func() (err error) {
			outcomes[i], err = d.evict(ctx, &pods[i])
			return err
		})
	}
	err := group.Wait()
	return slices.Contains(outcomes, evicted), err
}

// evictOne removes at most one pod, by force only if no other will go, and says how many are left.
func (d draining) evictOne(ctx context.Context, pods []corev1.Pod) (int, error) {
	var held []*corev1.Pod
	for i := range pods {
		switch outcome, err := d.evict(ctx, &pods[i]); {
		case err != nil:
			return 0, err
		case outcome == evicted:
			return len(pods) - 1, nil
		case outcome == blocked:
			held = append(held, &pods[i])
		}
	}
	var reasons []string
	for _, pod := range held {
		obstacle, err := d.force(ctx, d.node, pod)
		if err != nil || obstacle == "" {
			return len(pods) - 1, err
		}
		reasons = append(reasons, fmt.Sprintf("pod %s is held by its disruption budget, and %s", nameOf(pod), obstacle))
	}
	if len(held) == 0 {
		reasons = []string{"the API server is putting off evictions"}
	}
	d.waiting.Sayf("draining %s: %s", d.node.Name, strings.Join(reasons, "; "))
	return len(pods), nil
}

type outcome int

const (
	// putOff is a refusal that says nothing about a budget, and so never leads to force.
	putOff outcome = iota
	evicted
	blocked
)

func (d Drainer) evict(ctx context.Context, pod *corev1.Pod, dryRun ...string) (outcome, error) {
	err := d.Kube.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
	})
	switch {
	case err == nil, apierrors.IsNotFound(err):
		return evicted, nil
	case apierrors.IsTooManyRequests(err) && apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause),
		apierrors.IsInternalError(err) && strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
		return blocked, nil
	case apierrors.IsTooManyRequests(err), apierrors.IsConflict(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return putOff, nil
	}
	return putOff, fmt.Errorf("evicting pod %s: %w", nameOf(pod), err)
}
