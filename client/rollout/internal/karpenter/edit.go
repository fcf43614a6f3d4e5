package karpenter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"

	"sawmill.dev/sawmill/client/rollout/internal/pool"
)

const undoAnnotation = "sawmill.dev/undo"

// undo notes on a NodePool, in the same write, what a rollout has replaced.
type undo struct {
	// Owner is the pool whose rollout it is.
	Owner   string        `json:"owner"`
	Budgets *savedBudgets `json:"budgets,omitempty"`
	// Sizes holds the spec's limits and replicas, by their keys. One that was absent is null.
	Sizes map[string]json.RawMessage `json:"sizes,omitempty"`
}

// editing is a NodePool with its note.
type editing struct {
	object *unstructured.Unstructured
	undo   undo
}

func (e *editing) read(into any, path ...string) error {
	value, _, err := unstructured.NestedFieldNoCopy(e.object.Object, path...)
	if err != nil {
		return err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// write removes the field if the value is null.
func (e *editing) write(value any, path ...string) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var plain any
	if err := utiljson.Unmarshal(text, &plain); err != nil || plain == nil {
		unstructured.RemoveNestedField(e.object.Object, path...)
		return err
	}
	return unstructured.SetNestedField(e.object.Object, plain, path...)
}

func undoOf(nodePool *unstructured.Unstructured) (u undo, err error) {
	if text, has := nodePool.GetAnnotations()[undoAnnotation]; has {
		if err := json.Unmarshal([]byte(text), &u); err != nil {
			return undo{}, fmt.Errorf("the annotation %s of NodePool %s is damaged (%w); remove it, and check the pool's budgets", undoAnnotation, nodePool.GetName(), err)
		}
	}
	return u, nil
}

// edit changes a NodePool and its note in one write.
func (b Backend) edit(ctx context.Context, name string, change func(*editing) error) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored, err := b.nodePool(ctx, name)
		if err != nil {
			return err
		}
		e := editing{object: stored.DeepCopy()}
		if e.undo, err = undoOf(stored); err != nil {
			return err
		}
		if e.undo.Owner != "" && e.undo.Owner != b.Pool {
			return pool.Stoppedf("the rollout of pool %s holds NodePool %s, which shares its NodeClass; finish or abort that one first", e.undo.Owner, name)
		}
		if err := change(&e); err != nil {
			return err
		}
		if err := e.writeNote(b.Pool); err != nil || equality.Semantic.DeepEqual(stored, e.object) {
			return err
		}
		if err := b.Kube.Update(ctx, e.object); err != nil {
			return fmt.Errorf("changing NodePool %s: %w", name, err)
		}
		return nil
	})
}

func (e *editing) writeNote(owner string) error {
	path := []string{"metadata", "annotations", undoAnnotation}
	if e.undo.Budgets == nil && e.undo.Sizes == nil {
		return e.write(nil, path...)
	}
	e.undo.Owner = owner
	text, err := json.Marshal(e.undo)
	return errors.Join(err, e.write(string(text), path...))
}
