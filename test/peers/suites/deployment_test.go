//go:build peers

package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/test/internal/charts"
	"sawmill.dev/sawmill/test/internal/stack"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// deployment makes the Deployment kube-system/karpenter stand for the shim, which is a process.
type deployment struct {
	stack   *stack.Stack
	cluster *stack.Cluster
	// pod is nil until the first rollout.
	pod *corev1.Pod
}

// rollOut restarts the shim with the Deployment's settings, if a spec has asked for that.
func (d *deployment) rollOut(ctx context.Context) error {
	var object appsv1.Deployment
	if err := d.cluster.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "karpenter"}, &object); err != nil {
		return err
	}
	template := object.Spec.Template
	if d.pod != nil && d.pod.Annotations[restartedAt] == template.Annotations[restartedAt] {
		return nil
	}
	gates, settings, err := chartSettings(template.Spec.Containers[0].Env)
	if err != nil {
		return err
	}
	former, err := d.leader(ctx)
	if err != nil {
		return err
	}
	if err := d.cluster.UpgradeShim(ctx, gates, settings); err != nil {
		return err
	}
	var leader string
	if err := d.stack.Await(ctx, func(ctx context.Context) (err error) {
		if leader, err = d.leader(ctx); leader == "" || leader == former {
			return errors.Join(err, errors.New("the restarted shim does not lead"))
		}
		return nil
	}); err != nil {
		return err
	}
	// The specs find the pod by the start of its leader's identity, which is the host's name.
	host, _, _ := strings.Cut(leader, "_")
	return d.replacePod(ctx, host, template)
}

func (d *deployment) leader(ctx context.Context) (string, error) {
	var lease coordinationv1.Lease
	err := d.cluster.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "karpenter-leader-election"}, &lease)
	return ptr.Deref(lease.Spec.HolderIdentity, ""), client.IgnoreNotFound(err)
}

func (d *deployment) replacePod(ctx context.Context, name string, template corev1.PodTemplateSpec) error {
	if d.pod != nil {
		if err := d.cluster.Client.Delete(ctx, d.pod, client.GracePeriodSeconds(0)); err != nil {
			return err
		}
	}
	d.pod = &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	d.pod.Namespace, d.pod.Name = metav1.NamespaceSystem, name
	if err := d.cluster.Client.Create(ctx, d.pod); err != nil {
		return fmt.Errorf("the suites need a host name that can name a pod: %w", err)
	}
	return nil
}

// chartSettings passes variables through the chart, so that its RBAC must follow them.
func chartSettings(env []corev1.EnvVar) (gates string, settings charts.Values, err error) {
	// The specs count on Karpenter's own batching, which the stack shortens.
	settings = charts.Values{"batchIdleDuration": "1s", "batchMaxDuration": "10s"}
	for _, variable := range env {
		switch variable.Name {
		case "FEATURE_GATES":
			gates = variable.Value
		case "SCHEDULER_CONFIG":
			var config charts.Values
			if err := yaml.Unmarshal([]byte(variable.Value), &config); err != nil {
				return "", nil, err
			}
			settings["schedulerConfig"] = config
		default:
			return "", nil, fmt.Errorf("a spec sets %s; give it its value of the chart in chartSettings", variable.Name)
		}
	}
	return gates, settings, nil
}
