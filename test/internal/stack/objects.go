package stack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/test/internal/programs"
)

// Example returns a file of examples/, with the cluster's name in place of "blue".
func Example(file, cluster string) ([]byte, error) {
	root, err := programs.Root()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(root, "examples", file))
	return bytes.ReplaceAll(text, []byte("blue"), []byte(cluster)), err
}

// NodeClass returns a NodeClass of the cluster's cloud that has only its name, to read into, patch or delete.
func (c *Cluster) NodeClass(name string) *unstructured.Unstructured {
	class := &unstructured.Unstructured{}
	class.SetGroupVersionKind(c.ClassKind)
	class.SetName(name)
	return class
}

// ReadyCondition returns a NodeClass's Ready condition. One left from an earlier spec is an error.
func (c *Cluster) ReadyCondition(ctx context.Context, nodeClass string) (metav1.Condition, error) {
	object := c.NodeClass(nodeClass)
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return metav1.Condition{}, err
	}
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return metav1.Condition{}, err
	}
	ready := meta.FindStatusCondition(typed.Status.Conditions, "Ready")
	if ready == nil || ready.ObservedGeneration != object.GetGeneration() {
		return metav1.Condition{}, fmt.Errorf("%s %s of %s is not resolved yet", c.ClassKind.Kind, nodeClass, c.Name)
	}
	return *ready, nil
}

// NodePoolReady returns nil once Karpenter provisions from a NodePool. A pod that comes sooner waits 10 seconds for its next turn.
func (c *Cluster) NodePoolReady(ctx context.Context, name string) error {
	var pool karpv1.NodePool
	if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, &pool); err != nil {
		return err
	}
	if ready := pool.StatusConditions().Root(); !ready.IsTrue() {
		return fmt.Errorf("NodePool %s of %s is not ready: %s", name, c.Name, ready.Message)
	}
	return nil
}

// Scale sets the replicas of a Deployment in the default namespace.
func (c *Cluster) Scale(ctx context.Context, name string, replicas int) error {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
	return c.Client.Patch(ctx, deployment, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)))
}
