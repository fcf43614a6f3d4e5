package stack

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Workload is a Deployment's pods, and the claims and nodes of the NodePool that serves it.
type Workload struct {
	Pods   []corev1.Pod
	Claims []karpv1.NodeClaim
	Nodes  []corev1.Node
}

// Workload reads the pods whose label "app" is app, and a NodePool's claims and nodes.
func (c *Cluster) Workload(ctx context.Context, app, nodePool string) (Workload, error) {
	var pods corev1.PodList
	var claims karpv1.NodeClaimList
	var nodes corev1.NodeList
	if err := c.Client.List(ctx, &pods, client.MatchingLabels{"app": app}); err != nil {
		return Workload{}, err
	}
	for _, list := range []client.ObjectList{&claims, &nodes} {
		if err := c.Client.List(ctx, list, client.MatchingLabels{karpv1.NodePoolLabelKey: nodePool}); err != nil {
			return Workload{}, err
		}
	}
	return Workload{Pods: pods.Items, Claims: claims.Items, Nodes: nodes.Items}, nil
}

// Settled returns nil if exactly so many pods exist, all running on the NodePool's nodes,
// and those nodes are Ready and pair off with initialized claims. Otherwise it says what is amiss.
func (w Workload) Settled(replicas int) error {
	for _, claim := range w.Claims {
		if err := w.claimSettled(&claim); err != nil {
			return err
		}
	}
	if len(w.Nodes) != len(w.Claims) {
		return fmt.Errorf("there are %d nodes for %d claims", len(w.Nodes), len(w.Claims))
	}
	running := 0
	for _, node := range w.Nodes {
		running += w.RunningOn(node.Name)
	}
	if running != replicas || len(w.Pods) != replicas {
		return fmt.Errorf("%d of %d pods run on the NodePool's nodes; want %d", running, len(w.Pods), replicas)
	}
	return nil
}

func (w Workload) claimSettled(claim *karpv1.NodeClaim) error {
	if claim.DeletionTimestamp != nil {
		return fmt.Errorf("claim %s is being deleted", claim.Name)
	}
	for _, stage := range []string{karpv1.ConditionTypeLaunched, karpv1.ConditionTypeRegistered, karpv1.ConditionTypeInitialized} {
		if condition := claim.StatusConditions().Get(stage); !condition.IsTrue() {
			return fmt.Errorf("claim %s is not %s: %+v", claim.Name, stage, condition)
		}
	}
	if !slices.ContainsFunc(w.Nodes, func(node corev1.Node) bool { return node.Spec.ProviderID == claim.Status.ProviderID && IsReady(&node) }) {
		return fmt.Errorf("claim %s has no Ready node", claim.Name)
	}
	return nil
}

// RunningOn counts the pods that run on a node.
func (w Workload) RunningOn(node string) int {
	count := 0
	for _, pod := range w.Pods {
		if pod.Spec.NodeName == node && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			count++
		}
	}
	return count
}

// ReadyNodes counts the nodes that are Ready.
func (w Workload) ReadyNodes() int {
	count := 0
	for _, node := range w.Nodes {
		if IsReady(&node) {
			count++
		}
	}
	return count
}

// IsReady reads a node's Ready condition.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
