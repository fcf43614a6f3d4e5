package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sawmill.dev/sawmill/client/rollout/internal/drain"
	"sawmill.dev/sawmill/client/rollout/internal/karpenter"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/record"
	"sawmill.dev/sawmill/client/rollout/internal/settings"
)

// Plan is a pool as it is, and what a rollout would do to it.
type Plan struct {
	pool.Pool
	Goal     Goal     `json:"goal"`
	Strategy Strategy `json:"strategy"`
	Surge    int      `json:"surge"`
	// Going counts the nodes that are to be replaced or removed.
	Going    int       `json:"going"`
	Blockers []Blocker `json:"blockers"`
	// Siblings are the other NodePools that the change reaches.
	Siblings []string `json:"siblings,omitempty"`
	// Rollout is the pool's unfinished rollout, if it has one.
	Rollout *Status `json:"rollout,omitempty"`

	request  Request
	record   record.Record
	settings settings.Settings
}

// Plan changes nothing. Given only a pool, it describes the pool's unfinished rollout, else an update.
func (m *Manager) Plan(ctx context.Context, request Request) (*Plan, error) {
	plan, err := m.survey(ctx, request)
	if err != nil {
		return nil, err
	}
	going := plan.Outdated()
	switch plan.Goal {
	case Update:
		plan.Going = len(going)
	case Decommission:
		going, plan.Going = plan.Nodes, len(plan.Nodes)
	case Scale:
		if plan.Sizes == nil {
			return nil, fmt.Errorf("NodePool %s has no size to set, since its pods decide that; change its limits, or decommission it", plan.Name)
		}
		// Which nodes go is decided one by one.
		going, plan.Going = nil, max(0, len(plan.Nodes)-plan.record.Size)
		if plan.Going > 0 {
			going = plan.Nodes
		}
	}
	blockers, err := m.backend(plan.record, nil).Blockers(ctx, plan.settings.Drain, plan.Pool, going)
	plan.Blockers, plan.Nodes = append([]Blocker{}, blockers...), append([]Node{}, plan.Nodes...)
	return plan, err
}

// survey is Plan without the blockers.
func (m *Manager) survey(ctx context.Context, request Request) (*Plan, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	plan := &Plan{request: request}
	r, err := m.unfinished(ctx, request.Pool)
	switch {
	case err == nil:
		plan.Rollout, err = statusOf(r), request.continues(r)
	case errors.Is(err, record.ErrNone):
		r = record.Record{
			Cluster: m.cfg.Cluster, Pool: request.Pool, Goal: cmp.Or(request.Goal, Update), Strategy: cmp.Or(request.Strategy, Rolling),
			Size: request.Size, Started: time.Now(), Order: record.Run,
		}
		r.Profile, err = m.profile(ctx, request.Pool, request.Profile)
	}
	if err != nil {
		return nil, err
	}
	request.amend(&r)
	if plan.settings, err = settings.Load(ctx, m.cfg.Kube, r.Settings); err != nil {
		return nil, err
	}
	plan.record, plan.Goal, plan.Strategy, plan.Surge = r, r.Goal, r.Strategy, plan.settings.Surge
	switch {
	case len(request.Change) == 0:
		plan.Pool, err = m.backend(r, nil).Get(ctx)
	case r.Profile != pool.Karpenter:
		err = fmt.Errorf("pool %s is made of Auto Scaling groups, which take no file; give their launch templates a new version, and leave out -f", r.Pool)
	case r.Strategy != Rolling:
		err = errors.New("only the rolling strategy applies a file; apply it with kubectl, and leave out -f")
	default:
		var preview karpenter.Preview
		preview, err = m.karpenter(r.Pool, request.Change).Preview(ctx)
		plan.Pool, plan.Siblings, plan.record.Changes = preview.Pool, preview.Siblings, preview.Changed
	}
	if err == nil && plan.Rollout == nil {
		err = m.checkCluster(ctx, plan.Pool)
	}
	return plan, err
}

// Idle says whether Run would have nothing to do.
func (p *Plan) Idle() bool {
	return p.Goal == Update && p.Rollout == nil && p.Going == 0 && p.Unjudged == "" && len(p.request.Change) == 0
}

// Check returns why Run would refuse to begin.
func (p *Plan) Check() error {
	// Another controller's drain has its own rules, and an Auto Scaling pool may shrink without touching a guarded pod.
	if p.Strategy == Mark || p.Goal == Scale && p.Profile == pool.AutoScaling {
		return nil
	}
	return drain.Guarded(p.Blockers)
}
