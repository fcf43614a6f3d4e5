package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pods returns the pods that a drain must remove from a node, in order of name.
func Pods(ctx context.Context, kube client.Reader, node string) ([]corev1.Pod, error) {
	pods, err := podsOn(ctx, kube, node)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return stays(&pod) || finished(&pod) }), err
}

func podsOn(ctx context.Context, kube client.Reader, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := kube.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return nil, fmt.Errorf("listing the pods of node %s: %w", node, err)
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return strings.Compare(nameOf(&a), nameOf(&b)) })
	return pods.Items, nil
}

// stays says whether a pod belongs to its node.
func stays(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || controlledBy(pod, "DaemonSet")
}

func controlledBy(pod *corev1.Pod, kind string) bool {
	controller := metav1.GetControllerOf(pod)
	return controller != nil && controller.Kind == kind
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func gracePeriod(pod *corev1.Pod) time.Duration {
	for _, seconds := range []*int64{pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds} {
		if seconds != nil {
			return time.Duration(*seconds) * time.Second
		}
	}
	return corev1.DefaultTerminationGracePeriodSeconds * time.Second
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
