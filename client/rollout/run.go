package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sawmill.dev/sawmill/client/internal/kubefault"
	"sawmill.dev/sawmill/client/internal/pace"
	"sawmill.dev/sawmill/client/rollout/internal/karpenter"
	"sawmill.dev/sawmill/client/rollout/internal/marks"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/record"
	"sawmill.dev/sawmill/client/rollout/internal/settings"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/sleep"
)

const (
	retryInterval = 2 * time.Second
	// An outage is over once work has gone on for healthySpell. One that lasts outageLimit ends the runner.
	healthySpell = 2 * time.Minute
	outageLimit  = 15 * time.Minute
	// partingTime and partingRetries bound what a runner does after its context has ended.
	partingTime    = time.Minute
	partingRetries = 10
)

// Run begins the planned rollout, or takes up the pool's unfinished one, and returns at its end.
// If it fails or ctx ends, the rollout stays, to be run again or aborted.
func (m *Manager) Run(ctx context.Context, plan *Plan) error {
	if err := plan.Check(); err != nil || plan.Idle() {
		return err
	}
	store := m.store(plan.Name)
	if plan.Rollout == nil {
		if err := store.Create(ctx, plan.record); err != nil {
			return err
		}
	}
	hold, err := store.Acquire(ctx, m.cfg.Runner, m.cfg.Progress)
	if err != nil {
		return err
	}
	var refusal error
	_, err = hold.Update(ctx, func(r *record.Record) {
		// Another process may have begun a rollout since the plan was made.
		if refusal = plan.request.continues(*r); refusal != nil {
			r.Runner = ""
			return
		}
		plan.request.amend(r)
		r.Changes = r.Changes || plan.record.Changes
		forgetFailure(r)
	})
	if err = errors.Join(err, refusal); err != nil {
		return err
	}
	return runner{Manager: m, hold: hold, change: plan.request.Change}.drive(ctx)
}

// forgetFailure allows a new trial, if the last one has failed.
func forgetFailure(r *record.Record) {
	if r.Failure != "" {
		r.Failure, r.Tried = "", ""
	}
}

// runner is a process that holds a rollout.
type runner struct {
	*Manager
	hold   *record.Hold
	change karpenter.Change
}

// drive carries out the rollout's orders. Every step goes by what it finds, so after a new order
// or a passing fault the work simply starts over.
func (r runner) drive(ctx context.Context) error {
	report := pace.Reporter(r.cfg.Progress).Changes()
	var outage time.Time
	for {
		began := time.Now()
		err := r.obey(ctx)
		switch {
		case err == nil, errors.Is(err, errAborted), errors.Is(err, record.ErrNone), is[*record.HeldError](err):
			return err
		case ctx.Err() != nil:
			return r.part(ctx, nil)
		case errors.Is(err, record.ErrNewOrder):
			continue
		case !isTransient(err):
			return r.part(ctx, err)
		case outage.IsZero() || time.Since(began) > healthySpell:
			outage = time.Now()
		case time.Since(outage) > outageLimit:
			return r.part(ctx, err)
		}
		report.Sayf("%s; trying again", err)
		if sleep.For(ctx, retryInterval) != nil {
			return r.part(ctx, nil)
		}
	}
}

// obey works on the current order until the rollout has ended, or something interrupts it.
func (r runner) obey(ctx context.Context) error {
	rollout, err := r.hold.Renew(ctx)
	if err != nil {
		return err
	}
	err = r.hold.Guard(ctx, rollout, func(ctx context.Context) error {
		job, err := r.job(ctx, rollout)
		if err != nil {
			return err
		}
		backend := r.backend(rollout, r.change)
		switch rollout.Order {
		case record.Pause:
			if err := r.halt(ctx, rollout); err != nil {
				return err
			}
			job.Report.Sayf("paused; 'sawmillctl rollout resume %s' goes on", rollout.Pool)
			<-ctx.Done()
			return ctx.Err()
		case record.Abort:
			job.Report.Sayf("aborting")
			return cleanUp(ctx, job, backend, false)
		}
		if err := pursue(ctx, job, backend, rollout); err != nil {
			return err
		}
		return cleanUp(ctx, job, backend, rollout.Goal != Update)
	})
	if err != nil {
		return err
	}
	if err := r.hold.Finish(ctx); err != nil || rollout.Order != record.Abort {
		return err
	}
	return errAborted
}

func (r runner) job(ctx context.Context, rollout record.Record) (pool.Job, error) {
	s, err := settings.Load(ctx, r.cfg.Kube, rollout.Settings)
	return pool.Job{Marker: r.marker(rollout), Settings: s, Report: r.cfg.Progress, Hold: r.hold}, err
}

func (m *Manager) marker(rollout record.Record) marks.Marker {
	return marks.Marker{Kube: m.cfg.Kube, Owner: rollout.Pool}
}

func pursue(ctx context.Context, job pool.Job, backend pool.Backend, rollout record.Record) error {
	switch {
	case rollout.Strategy == Mark:
		return markAndWait(ctx, job, backend, rollout.Goal)
	case rollout.Goal == Scale:
		return backend.Scale(ctx, job, rollout.Size)
	case rollout.Goal == Decommission:
		return backend.Empty(ctx, job)
	}
	return backend.Roll(ctx, job)
}

// markAndWait leaves the draining and the replacing to another controller.
func markAndWait(ctx context.Context, job pool.Job, backend pool.Backend, goal Goal) error {
	changes := []marks.Change{marks.Pending(job.Settings)}
	if goal == Decommission {
		if err := backend.MarkForRemoval(ctx); err != nil {
			return err
		}
		changes = append(changes, marks.NoReplacement(job.Settings))
	}
	progress := job.Report.Changes()
	return pace.Until(ctx, job.Settings.CheckInterval, func() (bool, error) {
		p, err := backend.Get(ctx)
		going := p.Nodes
		if err == nil && goal == Update {
			going, err = p.Outdated(), job.Reprieve(ctx, p)
		}
		switch {
		case err != nil:
			return false, err
		case len(going) > 0:
			progress.Sayf("waiting for another controller to remove %s", plural.Count(len(going), "marked node"))
		case goal == Update && p.Unjudged != "":
			progress.Sayf("waiting: %s", p.Unjudged)
		default:
			return true, nil
		}
		return false, job.Mark(ctx, going, changes...)
	})
}

// cleanUp lifts the marks first, so that the pods of surplus nodes have somewhere to go. The second
// time is for a surplus node whose Node outlasts its machine.
func cleanUp(ctx context.Context, job pool.Job, backend pool.Backend, keepSize bool) error {
	if err := job.UndoAll(ctx); err != nil {
		return err
	}
	if err := backend.Restore(ctx, job, keepSize); err != nil {
		return err
	}
	return job.UndoAll(ctx)
}

// halt stops what would go on with no runner at work.
func (m *Manager) halt(ctx context.Context, rollout record.Record) error {
	if rollout.Strategy == Mark {
		return m.marker(rollout).UndoAll(ctx)
	}
	return m.backend(rollout, nil).Halt(ctx)
}

// part leaves a rollout unfinished but at rest, after a failure or else because ctx has ended.
func (r runner) part(ctx context.Context, failure error) error {
	cause, message := failure, ""
	if failure == nil {
		cause = fmt.Errorf("interrupted: %w", context.Cause(ctx))
	} else {
		message = failure.Error()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	var err error
	for range 1 + partingRetries {
		var rollout record.Record
		if rollout, err = r.hold.Renew(ctx); err == nil {
			err = r.halt(ctx, rollout)
		}
		if !isTransient(err) || sleep.For(ctx, time.Second) != nil {
			break
		}
	}
	_, releaseErr := r.hold.Update(ctx, func(rollout *record.Record) { rollout.Runner, rollout.Failure = "", message })
	if err = cmp.Or(err, releaseErr); err != nil && !errors.Is(failure, err) {
		pace.Reporter(r.cfg.Progress).Sayf("could not bring the rollout to rest: %s", err)
	}
	return fmt.Errorf("%w. The rollout is unfinished: run it again, or abort it", cause)
}

// isTransient says whether the server or Kubernetes may well answer a repeat.
func isTransient(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Aborted:
		return true
	}
	return errors.Is(err, record.ErrLapsed) || errors.Is(err, context.DeadlineExceeded) || apierrors.IsConflict(err) || kubefault.Passing(err)
}
