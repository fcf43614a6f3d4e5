package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/client/rollout/internal/marks"
)

// Unblock serves a node that Karpenter will not begin to drain, because a budget holds one of its
// pods. It starts the drain's clock, and forces one such pod out if the settings allow.
func (d Drainer) Unblock(ctx context.Context, node *corev1.Node) error {
	if err := d.Apply(ctx, node, marks.DrainStarted(time.Now())); err != nil {
		return err
	}
	if d.nodeObstacle(node) != "" {
		return nil
	}
	pods, err := Pods(ctx, d.Kube, node.Name)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		outcome, err := d.evict(ctx, &pod, metav1.DryRunAll)
		if err != nil {
			return err
		}
		if outcome != blocked {
			continue
		}
		if obstacle, err := d.force(ctx, node, &pod); err != nil || obstacle == "" {
			return err
		}
	}
	return nil
}

// force deletes a pod that its budget holds, or else says which setting forbids that.
func (d Drainer) force(ctx context.Context, node *corev1.Node, pod *corev1.Pod) (obstacle string, err error) {
	if obstacle := d.nodeObstacle(node); obstacle != "" {
		return obstacle, nil
	}
	if obstacle, err := d.podObstacle(ctx, pod); obstacle != "" || err != nil {
		return obstacle, err
	}
	// The note comes first, so that a crash in between cannot shorten the interval. The cordon keeps the pod from coming back.
	started := marks.ClocksOf(node).DrainStarted
	if err := d.Apply(ctx, node, marks.Cordon(d.Owner != ""), marks.DrainStarted(started), marks.Forced(time.Now())); err != nil {
		return "", err
	}
	switch err := d.Kube.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); {
	case err == nil:
		d.Report.Sayf("forced pod %s off %s, past its disruption budget", nameOf(pod), node.Name)
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
		return "", fmt.Errorf("deleting pod %s: %w", nameOf(pod), err)
	}
	return "", nil
}

func (d Drainer) nodeObstacle(node *corev1.Node) string {
	clocks := marks.ClocksOf(node)
	if clocks.DrainStarted.IsZero() {
		return "its node is gone"
	}
	if obstacle := tooSoon(clocks.DrainStarted, d.Settings.ForceEvictionGracePeriod, "force-eviction-grace-period"); obstacle != "" {
		return obstacle
	}
	return tooSoon(clocks.LastForced, d.Settings.ForceEvictionInterval, "force-eviction-interval")
}

func (d Drainer) podObstacle(ctx context.Context, pod *corev1.Pod) (string, error) {
	if obstacle := tooSoon(pod.CreationTimestamp.Time, d.Settings.MinPodLifetime, "min-pod-lifetime"); obstacle != "" {
		return obstacle, nil
	}
	siblings, err := d.siblings(ctx, pod)
	if err != nil {
		return "", err
	}
	for _, sibling := range siblings {
		lifetime, setting := d.Settings.MinUnhealthyPDBSiblingLifetime, "min-unhealthy-pdb-sibling-lifetime"
		if isReady(&sibling) {
			lifetime, setting = d.Settings.MinHealthyPDBSiblingLifetime, "min-healthy-pdb-sibling-lifetime"
		}
		if obstacle := tooSoon(sibling.CreationTimestamp.Time, lifetime, setting+" of "+sibling.Name); obstacle != "" {
			return obstacle, nil
		}
	}
	return "", nil
}

func tooSoon(since time.Time, least time.Duration, setting string) string {
	if allowed := since.Add(least); time.Now().Before(allowed) {
		return fmt.Sprintf("is not forced before %s (%s)", allowed.UTC().Format(time.RFC3339), setting)
	}
	return ""
}

// siblings returns the other pods that a pod's budgets select, less finished pods and those of Jobs.
func (d Drainer) siblings(ctx context.Context, pod *corev1.Pod) ([]corev1.Pod, error) {
	budgets, err := listBudgets(ctx, d.Kube, client.InNamespace(pod.Namespace))
	if err != nil {
		return nil, err
	}
	budgets = budgetsOf(pod, budgets)
	var pods corev1.PodList
	if err := d.Kube.List(ctx, &pods, client.InNamespace(pod.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the pods of namespace %s: %w", pod.Namespace, err)
	}
	return slices.DeleteFunc(pods.Items, func(other corev1.Pod) bool {
		return other.UID == pod.UID || finished(&other) || controlledBy(&other, "Job") || len(budgetsOf(&other, budgets)) == 0
	}), nil
}

func listBudgets(ctx context.Context, kube client.Reader, options ...client.ListOption) ([]policyv1.PodDisruptionBudget, error) {
	var budgets policyv1.PodDisruptionBudgetList
	if err := kube.List(ctx, &budgets, options...); err != nil {
		return nil, fmt.Errorf("listing PodDisruptionBudgets: %w", err)
	}
	return budgets.Items, nil
}
