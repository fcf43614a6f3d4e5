package karpenter

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

type savedBudgets struct {
	Were []budget `json:"were"`
	Are  []budget `json:"are"`
}

// budget keeps its duration as text, so that it comes back as the user wrote it.
type budget struct {
	Nodes    string                    `json:"nodes"`
	Reasons  []karpv1.DisruptionReason `json:"reasons,omitempty"`
	Schedule string                    `json:"schedule,omitempty"`
	Duration string                    `json:"duration,omitempty"`
}

// held also stops consolidation from replacing nodes, which would launch the untried configuration.
func held(own []budget) []budget {
	return append(slices.Clone(own), budget{Nodes: "0", Reasons: []karpv1.DisruptionReason{karpv1.DisruptionReasonDrifted, karpv1.DisruptionReasonUnderutilized}})
}

// opened takes drift out of the pool's standing budgets, since the strictest budget wins. Those
// with a schedule are maintenance windows, and stay.
func opened(surge int) func([]budget) []budget {
	return func(own []budget) []budget {
		var budgets []budget
		for _, b := range own {
			if b.Schedule == "" {
				if b.Reasons == nil {
					b.Reasons = []karpv1.DisruptionReason{karpv1.DisruptionReasonUnderutilized, karpv1.DisruptionReasonEmpty, karpv1.DisruptionReasonUnhealthy}
				}
				b.Reasons = slices.DeleteFunc(slices.Clone(b.Reasons), func(r karpv1.DisruptionReason) bool { return r == karpv1.DisruptionReasonDrifted })
				if len(b.Reasons) == 0 {
					continue
				}
			}
			budgets = append(budgets, b)
		}
		return append(budgets, budget{Nodes: strconv.Itoa(surge), Reasons: []karpv1.DisruptionReason{karpv1.DisruptionReasonDrifted}})
	}
}

var budgetsPath = []string{"spec", "disruption", "budgets"}

// ownBudgets returns the budgets that the pool is to get back. If someone has written others since, it is those.
func (e *editing) ownBudgets() ([]budget, error) {
	var current []budget
	if err := e.read(&current, budgetsPath...); err != nil {
		return nil, err
	}
	saved := e.undo.Budgets
	if saved == nil || len(saved.Are) == 0 {
		return current, nil
	}
	if reflect.DeepEqual(current, saved.Are) {
		return saved.Were, nil
	}
	same := func(a budget) func(budget) bool { return func(b budget) bool { return reflect.DeepEqual(a, b) } }
	if ours := saved.Are[len(saved.Are)-1]; !slices.ContainsFunc(saved.Were, same(ours)) {
		current = slices.DeleteFunc(current, same(ours))
	}
	return current, nil
}

func (e *editing) setBudgets(from func(own []budget) []budget) error {
	own, err := e.ownBudgets()
	if err != nil {
		return err
	}
	if own == nil {
		own = []budget{{Nodes: "10%"}} // The API server's default, which a file that names no budgets would get.
	}
	e.undo.Budgets = &savedBudgets{Were: own, Are: from(own)}
	return e.write(e.undo.Budgets.Are, budgetsPath...)
}

func (e *editing) restoreBudgets() error {
	if e.undo.Budgets == nil {
		return nil
	}
	own, err := e.ownBudgets()
	e.undo.Budgets = nil
	return errors.Join(err, e.write(own, budgetsPath...))
}

func (b Backend) setBudgets(ctx context.Context, name string, from func([]budget) []budget) error {
	return b.edit(ctx, name, func(e *editing) error { return e.setBudgets(from) })
}

// Halt lets the replacements that Karpenter has begun run to their end, and allows no more.
func (b Backend) Halt(ctx context.Context) error {
	return client.IgnoreNotFound(b.edit(ctx, b.Pool, func(e *editing) error {
		if e.undo.Budgets == nil {
			return nil
		}
		return e.setBudgets(held)
	}))
}

// otherPools returns the names of the other NodePools that pass a test.
func (b Backend) otherPools(ctx context.Context, test func(*unstructured.Unstructured) bool) ([]string, error) {
	var nodePools unstructured.UnstructuredList
	nodePools.SetGroupVersionKind(nodePoolKind.GroupVersion().WithKind("NodePoolList"))
	if err := b.Kube.List(ctx, &nodePools); err != nil {
		return nil, fmt.Errorf("listing NodePools: %w", err)
	}
	var names []string
	for _, other := range nodePools.Items {
		if other.GetName() != b.Pool && test(&other) {
			names = append(names, other.GetName())
		}
	}
	return names, nil
}

func (b Backend) releaseSiblings(ctx context.Context) error {
	names, err := b.otherPools(ctx, func(other *unstructured.Unstructured) bool {
		u, err := undoOf(other)
		return err == nil && u.Owner == b.Pool
	})
	for _, name := range names {
		err = errors.Join(err, client.IgnoreNotFound(b.edit(ctx, name, (*editing).restoreBudgets)))
	}
	return err
}
