// Package marks changes Nodes so that each change can be undone. A change and the note of what it
// replaced are one write, so any process can undo it later.
package marks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const undoAnnotation = "sawmill.dev/undo"

// undo notes what was done to a node.
type undo struct {
	Owner    string                 `json:"owner"`
	Labels   map[string]labelChange `json:"labels,omitempty"`
	Taints   []corev1.Taint         `json:"taints,omitempty"`
	Cordoned bool                   `json:"cordoned,omitempty"`
}

type labelChange struct {
	Was *string `json:"was,omitempty"`
	Is  string  `json:"is"`
}

// undoOf takes a note that cannot be read for none: guessing could lift a cordon that is not ours.
func undoOf(node *corev1.Node) undo {
	var u undo
	if json.Unmarshal([]byte(node.Annotations[undoAnnotation]), &u) != nil {
		return undo{}
	}
	return u
}

// Change is an edit of a node.
type Change func(*edit)

type edit struct {
	node *corev1.Node
	undo undo
}

func (e *edit) label(key, value string) {
	was, had := e.node.Labels[key]
	if had && was == value {
		return
	}
	change, changed := e.undo.Labels[key]
	if !changed && had {
		change.Was = &was
	}
	change.Is = value
	if e.undo.Labels == nil {
		e.undo.Labels = map[string]labelChange{}
	}
	e.undo.Labels[key] = change
	metav1.SetMetaDataLabel(&e.node.ObjectMeta, key, value)
}

// Marker marks nodes for one owner.
type Marker struct {
	Kube client.Client
	// Owner is a rollout's pool, or empty for work outside a rollout, whose marks a rollout takes over.
	Owner string
}

// Apply changes a node, and updates the given copy. A node that is gone needs no change.
func (m Marker) Apply(ctx context.Context, node *corev1.Node, changes ...Change) error {
	return m.write(ctx, node, func(node *corev1.Node) error {
		e := edit{node: node, undo: undoOf(node)}
		for _, change := range changes {
			change(&e)
		}
		if m.Owner != "" {
			e.undo.Owner = m.Owner
		}
		note, err := json.Marshal(e.undo)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, undoAnnotation, string(note))
		return err
	})
}

// Undo removes the owner's marks from a node. A label that another has changed since stays.
func (m Marker) Undo(ctx context.Context, node *corev1.Node) error {
	return m.write(ctx, node, func(node *corev1.Node) error {
		u := undoOf(node)
		if u.Owner != m.Owner {
			return nil
		}
		for key, change := range u.Labels {
			switch {
			case node.Labels[key] != change.Is:
			case change.Was == nil:
				delete(node.Labels, key)
			default:
				node.Labels[key] = *change.Was
			}
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return hasTaint(u.Taints, taint) })
		node.Spec.Unschedulable = node.Spec.Unschedulable && !u.Cordoned
		for _, key := range []string{undoAnnotation, drainStartedAnnotation, lastForcedAnnotation} {
			delete(node.Annotations, key)
		}
		return nil
	})
}

// UndoAll is Undo for every node of the cluster.
func (m Marker) UndoAll(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := m.Kube.List(ctx, &nodes); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	var failures []error
	for i := range nodes.Items {
		failures = append(failures, m.Undo(ctx, &nodes.Items[i]))
	}
	return errors.Join(failures...)
}

func (m Marker) write(ctx context.Context, node *corev1.Node, change func(*corev1.Node) error) error {
	stale := false
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if stale {
			var fresh corev1.Node
			if err := m.Kube.Get(ctx, client.ObjectKeyFromObject(node), &fresh); err != nil || fresh.UID != node.UID {
				return err // A node of the same name may be another machine.
			}
			*node = fresh
		}
		stale = true
		changed := node.DeepCopy()
		if err := change(changed); err != nil || equality.Semantic.DeepEqual(node, changed) {
			return err
		}
		if err := m.Kube.Patch(ctx, changed, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		*node = *changed
		return nil
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("changing node %s: %w", node.Name, err)
	}
	return nil
}

func hasTaint(taints []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}
