package karpenter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"sawmill.dev/sawmill/client/rollout/internal/drain"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/settings"
)

// eventLife is how long an event counts as current. Karpenter repeats one every two minutes while its cause lasts.
const eventLife = 5 * time.Minute

// Blockers adds to the pods that hold up any drain what holds up Karpenter.
func (b Backend) Blockers(ctx context.Context, s settings.Drain, p pool.Pool, going []pool.Node) ([]drain.Blocker, error) {
	object, err := b.nodePool(ctx, b.Pool)
	if err != nil {
		return nil, err
	}
	nodePool, err := typed(object)
	if err != nil {
		return nil, err
	}
	return b.blockers(ctx, s, nodePool, p, going)
}

func (b Backend) blockers(ctx context.Context, s settings.Drain, nodePool *karpv1.NodePool, p pool.Pool, going []pool.Node) ([]drain.Blocker, error) {
	const annotated = "it is annotated " + karpv1.DoNotDisruptAnnotationKey
	blockers, err := drain.Blockers(ctx, b.Kube, s, pool.Names(going), func(pod *corev1.Pod) []drain.Blocker {
		if podutils.IsDoNotDisruptActive(pod, clock.RealClock{}, nil) {
			return drain.PodBlocker(pod, drain.DoNotDisrupt, annotated)
		}
		return nil
	})
	if err != nil || len(going) == 0 {
		return nil, err
	}
	for _, node := range going {
		if node.Object != nil && !node.Leaving && node.Object.Annotations[karpv1.DoNotDisruptAnnotationKey] == "true" {
			blockers = append(blockers, drain.Blocker{Node: node.Name, Reason: drain.DoNotDisrupt, Message: annotated})
		}
	}
	blockers = append(blockers, b.irreplaceable(ctx, going)...)
	for _, node := range p.Where(usesUpBudget) {
		blockers = append(blockers, drain.Blocker{Node: node.Name, Reason: drain.NotReady, Message: "it takes up a place in the surge, since " + node.Unready})
	}
	for _, window := range nodePool.Spec.Disruption.Budgets {
		if window.Schedule == nil || window.Reasons != nil && !slices.Contains(window.Reasons, karpv1.DisruptionReasonDrifted) {
			continue
		}
		if allowed, _ := window.GetAllowedDisruptions(clock.RealClock{}, len(p.Nodes)); allowed == 0 { // Karpenter takes an error for 0, too.
			blockers = append(blockers, drain.Blocker{
				Reason: drain.NodePoolBudget, Message: fmt.Sprintf("the NodePool's budget with the schedule %q allows no disruption now", *window.Schedule),
			})
		}
	}
	return blockers, nil
}

// irreplaceable returns the nodes whose pods Karpenter has lately found no room for, as when the pool is
// at its limits. Only its events say so. They merely inform, so a failure to list them stops nothing.
func (b Backend) irreplaceable(ctx context.Context, going []pool.Node) (blockers []drain.Blocker) {
	var blocked corev1.EventList
	if b.Kube.List(ctx, &blocked, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"reason": "DisruptionBlocked"}) != nil {
		return nil
	}
	causes := map[string]string{}
	for _, event := range blocked.Items {
		// Waiting for a node that is still starting is part of every rollout.
		noRoom := strings.HasPrefix(event.Message, "Not all pods would schedule") && !strings.Contains(event.Message, "would schedule against uninitialized")
		if noRoom && time.Since(event.LastTimestamp.Time) < eventLife {
			causes[event.InvolvedObject.Name] = event.Message
		}
	}
	for _, node := range going {
		if cause := causes[node.Claim]; cause != "" && node.Name != "" && !node.Leaving {
			blockers = append(blockers, drain.Blocker{Node: node.Name, Reason: drain.NoReplacement, Message: "Karpenter cannot replace it: " + cause})
		}
	}
	return blockers
}

// usesUpBudget says whether Karpenter counts a node as disrupted although nothing disrupts it.
func usesUpBudget(n pool.Node) bool {
	return !n.Leaving && n.Object != nil && n.Object.Labels[karpv1.NodeInitializedLabelKey] == "true" &&
		nodeutils.GetCondition(n.Object, corev1.NodeReady).Status != corev1.ConditionTrue
}
