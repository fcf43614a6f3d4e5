package rollout

import (
	"context"
	"errors"
	"fmt"

	"sawmill.dev/sawmill/client/internal/pace"
	"sawmill.dev/sawmill/client/rollout/internal/drain"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/sleep"
)

// Wait returns once no node of the pool is outdated. If ctx's deadline comes first, the error names the blockers.
func (m *Manager) Wait(ctx context.Context, request Request) (*Plan, error) {
	plan, err := m.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	request.Profile = plan.Profile
	progress := pace.Reporter(m.cfg.Progress).Changes()
	for len(plan.Outdated()) > 0 || plan.Unjudged != "" {
		progress.Sayf("%s", plan.obstacles())
		if sleep.For(ctx, plan.settings.CheckInterval) != nil {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return plan, pool.Stoppedf("timed out: %s", plan.obstacles())
			}
			return nil, context.Cause(ctx)
		}
		switch next, err := m.Plan(ctx, request); {
		case err == nil:
			plan = next
		case ctx.Err() == nil && !isTransient(err):
			return nil, err
		}
	}
	return plan, nil
}

func (p *Plan) obstacles() string {
	line := fmt.Sprintf("pool %s has %s", p.Name, plural.Count(len(p.Outdated()), "outdated node"))
	if p.Unjudged != "" {
		line += "; " + p.Unjudged
	}
	if len(p.Blockers) > 0 {
		line += "; " + drain.Describe(p.Blockers)
	}
	switch {
	case p.Rollout == nil:
		line += "; no rollout is under way"
	case p.Rollout.Failure != "":
		line += "; its rollout has stopped: " + p.Rollout.Failure
	case p.Rollout.State != "Running":
		line += "; its rollout is " + p.Rollout.State
	}
	return line
}
