package launchtemplate

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

const (
	codeAlreadyExists = "InvalidLaunchTemplateName.AlreadyExistsException"
	// callTimeout bounds a call that has no caller's deadline, with its retries and its wait for the budget.
	callTimeout = 2 * time.Minute
	// maxTemplates keeps one cluster from using up the 5,000 that an account may have in a region.
	maxTemplates = 1000
)

// Templates is one cluster's launch templates. It is safe for concurrent use.
type Templates struct {
	manager *Manager
	cluster string
	stock   *stock
	names   *nameCache

	firstSweep atomic.Pointer[sweep]
	// lastSweep is guarded by the manager's lock.
	lastSweep *sweep
}

// Request describes one launch.
type Request struct {
	Class *nodeclass.Resolved
	Claim providers.NodeClaim
	// InstanceTypes each hold only the offerings that the launch may use.
	InstanceTypes []providers.InstanceType
	CapacityType  string
	// Tenancy is "default" if empty.
	Tenancy string
	// Partition is a partition of the class's placement group. If it is empty, EC2 chooses.
	Partition string
}

// Template is a template that exists, with the instance types to launch from it.
type Template struct {
	providers.LaunchTemplate
	// EFACount is how many EFA devices its instances have.
	EFACount int
}

// Ensure returns the templates for a launch in the order of their names, and creates the missing
// ones. An instance type that none of the class's images suits is in none of them.
func (t *Templates) Ensure(ctx context.Context, request Request) ([]Template, error) {
	l, err := newLaunch(request, t.manager.clients.Region)
	if err != nil {
		return nil, err
	}
	plans, err := l.plan(request, t.names)
	if err != nil {
		return nil, err
	}
	t.awaitSweep(ctx)
	if !t.stock.hold(plans, request.Class.Name) {
		return nil, providers.Errorf(providers.Throttled,
			"the cluster may have %d launch templates, and this launch needs more; retry when unused ones have expired, within %s, or vary labels, taints and NodeClasses less",
			maxTemplates, t.manager.idleTTL)
	}
	err = t.createMissing(ctx, l, plans)
	templates := make([]Template, len(plans))
	for i, p := range plans {
		templates[i] = p.Template
		templates[i].ExpiresAt = t.stock.release(p.Name).Add(t.manager.idleTTL)
	}
	if err != nil {
		return nil, err
	}
	return templates, nil
}

// Invalidate makes the next Ensure that needs a template create it again. It deletes nothing, and
// the template still expires.
func (t *Templates) Invalidate(name string) { t.stock.doubt(name) }

// createMissing goes round again after waiting for a delete, which leaves the template missing.
func (t *Templates) createMissing(ctx context.Context, l *launch, plans []plan) error {
	for len(plans) > 0 {
		var pending []*operation
		var again []plan
		for _, p := range plans {
			op, isNew := t.stock.beginCreate(p.Name)
			if op == nil {
				continue
			}
			if isNew {
				t.manager.life.GoFor(ctx, func(ctx context.Context) { t.stock.endCreate(p.Name, t.create(ctx, l, p)) })
			}
			if pending = append(pending, op); !op.creates {
				again = append(again, p)
			}
		}
		for _, op := range pending {
			select {
			case <-op.done:
			case <-ctx.Done():
				return fmt.Errorf("waiting for a launch template: %w", ctx.Err())
			}
			if op.creates && op.err != nil {
				return op.err
			}
		}
		plans = again
	}
	return nil
}

func (t *Templates) create(ctx context.Context, l *launch, p plan) error {
	c, err := l.content(p.variant)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err = t.manager.clients.EC2.CreateLaunchTemplate(ctx, c.input(p.Name))
	switch {
	case err == nil:
		t.manager.logger.Debug("created a launch template", zap.String("cluster", t.cluster), zap.String("template", p.Name))
	case awsapi.Code(err) != codeAlreadyExists:
		return fmt.Errorf("creating launch template %s: %w", p.Name, err)
	}
	return nil
}
