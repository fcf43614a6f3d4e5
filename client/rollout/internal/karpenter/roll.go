package karpenter

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/client/internal/pace"
	"sawmill.dev/sawmill/client/rollout/internal/drain"
	"sawmill.dev/sawmill/client/rollout/internal/marks"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/record"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/storedclass"
)

// Roll holds the pool's drift, applies the change, proves it, and opens the budget to the surge.
// A further change during the rollout is held and proved in its turn.
func (b Backend) Roll(ctx context.Context, job pool.Job) error {
	r, err := job.Hold.Renew(ctx)
	if err != nil {
		return err
	}
	if r.ChangePending {
		if err := b.applyHeld(ctx, job); err != nil {
			return err
		}
	}
	progress := job.Report.Changes()
	var undrifted time.Time
	return pace.Until(ctx, job.Settings.CheckInterval, func() (bool, error) {
		v, err := b.awaitResolved(ctx, job)
		if err != nil {
			return false, err
		}
		if err := job.Reprieve(ctx, v.Pool); err != nil {
			return false, err
		}
		old := v.Outdated()
		if r.Proven != v.configuration() {
			// After a change, the trial also gives Karpenter time to find the drift that only it can.
			if len(old) == 0 && !r.Changes {
				return true, nil
			}
			r, err = b.prove(ctx, job, v)
			return false, err
		}
		if err := b.endTrial(ctx); err != nil || len(old) == 0 {
			return true, err
		}
		// Karpenter looks for drift every five minutes at least.
		if slices.ContainsFunc(old, v.willReplace) || undrifted.IsZero() {
			undrifted = time.Now()
		} else if time.Since(undrifted) >= job.Settings.NodeTimeout {
			return true, pool.Stoppedf("%s is outdated (%s), but Karpenter has not found it drifted in %s; check the shim, or delete NodeClaim %s",
				old[0], old[0].Outdated, job.Settings.NodeTimeout, old[0].Claim)
		}
		return false, b.driveWave(ctx, job, v, progress)
	})
}

func (v view) willReplace(n pool.Node) bool { return n.Leaving || driftReason(v.claims[n.Claim]) != "" }

func (b Backend) applyHeld(ctx context.Context, job pool.Job) error {
	if len(b.Change) == 0 {
		return pool.Stoppedf("the rollout was cut off before it had applied its file; run it again with -f")
	}
	if err := b.setBudgets(ctx, b.Pool, held); err != nil {
		return err
	}
	if err := b.apply(ctx, job); err != nil {
		return err
	}
	_, err := job.Hold.Update(ctx, func(r *record.Record) { r.ChangePending = false })
	return err
}

// awaitResolved holds the pool while its NodeClass is in doubt.
func (b Backend) awaitResolved(ctx context.Context, job pool.Job) (v view, err error) {
	err = job.Await(ctx, job.Settings.NodeTimeout, "the NodeClass", func() (string, error) {
		if v, err = b.look(ctx); err != nil || v.Unjudged == "" {
			return "", err
		}
		if err := b.setBudgets(ctx, b.Pool, held); err != nil {
			return "", err
		}
		if ready := storedclass.Ready(v.class); ready != nil && ready.Status == metav1.ConditionFalse {
			return "", pool.Stoppedf("%s", v.Unjudged)
		}
		return v.Unjudged, nil
	})
	return v, err
}

// tend marks the nodes that are to go, and applies the drain settings, of which Karpenter knows nothing.
func (b Backend) tend(ctx context.Context, job pool.Job, v view, going []pool.Node, progress pace.Reporter) error {
	blockers, err := b.blockers(ctx, job.Settings.Drain, v.nodePool, v.Pool, going)
	if err != nil {
		return err
	}
	if err := drain.Guarded(blockers); err != nil {
		return err
	}
	// The taint also keeps Karpenter from counting on one old node to take the pods of another.
	if err := job.Mark(ctx, going, marks.Pending(job.Settings)); err != nil {
		return err
	}
	line := plural.Count(len(going), "node") + " left to go"
	if len(blockers) > 0 {
		line += "; " + drain.Describe(blockers)
	}
	progress.Sayf("%s", line)
	for _, node := range stuck(going, blockers, job.Settings.Surge) {
		if err := job.Drainer().Unblock(ctx, node.Object); err != nil {
			return err
		}
	}
	return nil
}

// stuck returns the nodes that nothing but pods' budgets holds. While Karpenter has another node to
// work on, only those that it is draining count: the rest are just waiting their turn.
func stuck(going []pool.Node, blockers []drain.Blocker, most int) []pool.Node {
	budgeted, otherwise := map[string]bool{}, map[string]bool{}
	for _, blocker := range blockers {
		if blocker.Reason == drain.Budget || blocker.Reason == drain.SeveralBudgets {
			budgeted[blocker.Node] = true
		} else {
			otherwise[blocker.Node] = true
		}
	}
	const wholePool = ""
	waiting := otherwise[wholePool] || slices.ContainsFunc(going, func(n pool.Node) bool { return n.Object != nil && !budgeted[n.Name] && !otherwise[n.Name] })
	nodes := slices.DeleteFunc(slices.Clone(going), func(n pool.Node) bool { return !budgeted[n.Name] || otherwise[n.Name] || waiting && !n.Leaving })
	return nodes[:min(most, len(nodes))]
}

// Restore removes the trial claims, and gives the NodePools their own budgets back.
func (b Backend) Restore(ctx context.Context, job pool.Job, keepSize bool) error {
	if err := b.removeTrials(ctx, job, ""); err != nil {
		return err
	}
	if err := b.releaseSiblings(ctx); err != nil {
		return err
	}
	return client.IgnoreNotFound(b.edit(ctx, b.Pool, func(e *editing) error {
		if keepSize {
			e.undo.Sizes = nil
		}
		return errors.Join(e.restoreSizes(), e.restoreBudgets())
	}))
}
