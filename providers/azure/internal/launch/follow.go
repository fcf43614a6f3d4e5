package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/capacity"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/internal/events"
	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/origin"
)

// youth is the age up to which a fault that a new process finds on a machine is taken for its launch's.
// A working node shows the same state after a failed update, and Karpenter drops a claim that has
// not registered in 15 minutes anyway.
const youth = 20 * time.Minute

// errVanished is the failure of a launch whose machine something else has deleted.
var errVanished = errors.New("it was deleted before it was ready")

// launch is a machine that Azure has accepted. The Launcher's lock guards claimUID and machine.
type launch struct {
	claimUID  string
	machine   *machine.Machine
	startedAt time.Time
	// witnessed means that this process has seen the machine being created, so any fault is the launch's.
	witnessed bool
	// operation and subnetID are unknown for a launch that another process began.
	operation *machine.Operation
	subnetID  string
	release   func(launched bool)

	abandon context.CancelFunc
	// ended closes once failure and endedAt are set.
	ended   chan struct{}
	failure error
	endedAt time.Time
}

func newLaunch(m *machine.Machine) *launch {
	return &launch{
		claimUID: m.ClaimUID(), machine: m, startedAt: cmp.Or(m.CreatedAt, time.Now()), witnessed: m.State == machine.Creating,
		release: func(bool) {}, ended: make(chan struct{}),
	}
}

func (o *launch) wait(ctx context.Context) error {
	select {
	case <-o.ended:
		return o.failure
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o *launch) over() bool {
	select {
	case <-o.ended:
		return true
	default:
		return false
	}
}

func (o *launch) eventID() string {
	return fmt.Sprintf("launch-failed/%s/%d", o.machine.Name, o.startedAt.UnixNano())
}

// resume returns a machine's open launch, and starts to follow one that may be unfinished. It
// returns nil if there is nothing to follow. The caller holds the lock.
func (l *Launcher) resume(ctx context.Context, m *machine.Machine) *launch {
	if open, ok := l.open[m.Name]; ok {
		return open
	}
	if _, removing := l.removals[m.Name]; removing || m.State == machine.Deleting || l.followed[incarnationOf(m)] {
		return nil
	}
	if m.State != machine.Creating && !showsFault(m) && !lacksExtensions(m) {
		l.followed[incarnationOf(m)] = m.State == machine.Succeeded
		return nil
	}
	resumed := newLaunch(m)
	l.start(ctx, resumed)
	return resumed
}

// start follows a launch in the background. The caller holds the lock.
func (l *Launcher) start(cause context.Context, open *launch) {
	abandoned, abandon := context.WithCancel(context.Background())
	open.abandon = abandon
	m := open.machine
	l.open[m.Name] = open
	l.config.Life.GoFor(origin.Routine(cause), func(life context.Context) {
		ctx, cancel := context.WithCancel(life)
		defer cancel()
		defer context.AfterFunc(abandoned, cancel)()
		failure, err := lifetime.Guard(func() (error, error) { return l.follow(ctx, open, m) })
		switch {
		case abandoned.Err() != nil:
			l.end(open, providers.Errorf(providers.CreateInstanceFailed, "%s was deleted during its launch", m.Name))
		case err != nil:
			l.end(open, providers.Errorf(providers.CloudUnavailable, "the server has stopped following the launch of %s: %w", m.Name, err))
		case failure != nil:
			l.fail(ctx, open, failure)
		default:
			l.end(open, nil)
		}
	})
}

// follow returns a launch's failure, or nil for its success. It keeps asking through any outage,
// so its own error means that ctx has ended.
func (l *Launcher) follow(ctx context.Context, open *launch, m *machine.Machine) (failure, err error) {
	var reported error
	var ready *machine.Machine
	if open.operation != nil {
		ready = l.config.Machines.AwaitReady(ctx, m, open.operation)
	}
	if ready != nil {
		l.note(open, ready)
		if done, failure := l.finishExtensions(ctx, ready, true); done && ctx.Err() == nil {
			return failure, nil
		}
	} else if open.operation != nil {
		// Where the operation's end stays unknown, the machine's state tells it.
		reported, _ = open.operation.Wait(ctx)
	}
	if reported != nil && m.Name.IsVM() {
		return reported, nil
	}
	for since := time.Now(); ; {
		done, failure := l.step(ctx, open, incarnationOf(m), reported)
		if done && ctx.Err() == nil {
			return failure, nil
		}
		if err := l.config.Pace.Pause(ctx, since); err != nil {
			return nil, err
		}
	}
}

// step reads the machine, and does what its launch needs next.
func (l *Launcher) step(ctx context.Context, open *launch, who incarnation, reported error) (done bool, failure error) {
	m, err := l.config.Machines.Read(ctx, who.name)
	switch {
	case err != nil:
		return reported != nil, reported
	case m == nil || incarnationOf(m) != who || m.State == machine.Deleting:
		return true, cmp.Or(reported, errVanished)
	}
	l.note(open, m)
	// A Machine that names no VM has never been a node.
	young := open.witnessed || time.Since(open.startedAt) < youth || m.ID == machine.ID{}
	switch {
	case reported != nil:
		// A Machine tells more of the cause than its operation does.
		return true, cmp.Or(m.Failure, reported)
	case !m.State.Settled():
		return false, nil
	case m.State == machine.Failed && !hasExtensions(m):
		cause, err := l.config.Machines.Cause(ctx, m)
		if err != nil || young || capacity.Classify(armapi.Code(cause), armapi.Message(cause)) != "" {
			return err == nil, cause
		}
		return true, nil
	default:
		return l.finishExtensions(ctx, m, young)
	}
}

// note keeps a later read of a launch's machine, which may be the first with a provider ID.
func (l *Launcher) note(open *launch, m *machine.Machine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.ID != (machine.ID{}) && !open.over() {
		open.machine = m
	}
}

// end closes a launch that leaves its machine alone.
func (l *Launcher) end(open *launch, outcome error) {
	open.release(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	if outcome == nil {
		l.followed[incarnationOf(open.machine)] = true
	}
	l.close(open, outcome)
}

// close publishes a launch's end. The caller holds the lock.
func (l *Launcher) close(open *launch, failure error) {
	open.abandon()
	open.failure, open.endedAt = failure, time.Now()
	delete(l.open, open.machine.Name)
	close(open.ended)
}

// fail records the shortage before it tells the cluster, so that the next claim avoids it.
func (l *Launcher) fail(ctx context.Context, open *launch, cause error) {
	open.release(false)
	l.mu.Lock()
	m := open.machine
	l.mu.Unlock()
	reason, word := providers.CreateInstanceFailed, "LaunchFailed"
	if short := l.recordShortage(ctx, m, open.subnetID, cause); short != "" {
		cause = providers.WithShortfall(cause, providers.Shortfall{Quota: short.IsQuota(), InstanceTypes: []string{m.Size}, Zones: []string{m.Zone}})
		reason, word = providers.InsufficientCapacity, string(short)
	}
	failure := providers.Errorf(reason, "the launch of %s (%s, %s, zone %s) failed: %w", m.Name, m.Size, m.CapacityType, m.Zone, cause)
	l.config.Logger.Warn("a launch failed", zap.String("claim", m.ClaimName()), zap.Error(failure))

	l.mu.Lock()
	defer l.mu.Unlock()
	if open.claimUID != "" {
		l.failed[open.claimUID] = open
	}
	l.remove(origin.Own(ctx, "cleaning up a failed launch"), m, afterFailure)
	// No claim holds a Machine that never had a provider ID: its Create returns the failure.
	if m.ID != (machine.ID{}) {
		l.config.Board.Post(l.config.Cluster, events.Notice{Event: providers.Event{
			ID: open.eventID(), ProviderID: m.ID.String(), ClaimUID: open.claimUID,
			Action: providers.ActionTerminate, Reason: word, Message: failure.Error(), Shortfall: providers.ShortfallOf(failure),
		}})
	}
	l.close(open, failure)
}

func (l *Launcher) recordShortage(ctx context.Context, m *machine.Machine, subnetID string, cause error) capacity.Cause {
	code, message := armapi.Code(cause), armapi.Message(cause)
	short := capacity.Classify(code, message)
	if short == "" {
		return ""
	}
	if size, err := l.config.Size(ctx, m.Size); err == nil {
		l.config.Shortages.Record(capacity.Attempt{Size: size, Zone: m.Zone, CapacityType: m.CapacityType, SubnetID: subnetID}, code, message)
	}
	return short
}
