package launch

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/internal/origin"
)

const (
	// A clean-up that fails is tried again after pauses that grow from firstPause to longestPause.
	firstPause   = 2 * time.Second
	longestPause = time.Minute
	// maxTries outlasts the 180 s for which an interface stays reserved. Then it is left to the sweep.
	maxTries = 12
)

// occasion is why a machine is removed.
type occasion int

const (
	// onRequest makes one try, because the caller repeats its request.
	onRequest occasion = iota
	afterFailure
)

// removal is the deletion of one machine, which all who ask for it share.
type removal struct {
	machine *machine.Machine
	// answered closes once err tells whether Azure has accepted the first try.
	answered chan struct{}
	err      error
}

// Delete starts a machine's removal, or joins it. While that lasts it costs no cloud call.
func (l *Launcher) Delete(ctx context.Context, ref providers.InstanceRef) error {
	id, err := machine.ParseID("providerId", ref.ProviderID)
	if err != nil {
		return err
	}
	joined := l.removalOf(id, ref.ClaimUID)
	if joined == nil {
		// A record of any age will do, since the removal reads the machine again.
		found := l.config.Machines.Remembered(id, ref.ClaimUID)
		if found == nil {
			if found, err = l.config.Machines.Owned(origin.Urgent(ctx), "providerId", ref); err != nil {
				return err
			}
		}
		l.mu.Lock()
		joined = l.remove(ctx, found, onRequest)
		l.mu.Unlock()
	}
	select {
	case <-joined.answered:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Launcher) removalOf(id machine.ID, claimUID string) *removal {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, open := range l.removals {
		if open.machine.ID == id && open.machine.Serves(claimUID) {
			return open
		}
	}
	return nil
}

// remove starts a removal, unless the name has one. The caller holds the lock.
func (l *Launcher) remove(cause context.Context, m *machine.Machine, why occasion) *removal {
	if open, ok := l.removals[m.Name]; ok {
		return open
	}
	started := &removal{machine: m, answered: make(chan struct{})}
	l.removals[m.Name] = started
	l.config.Life.GoFor(cause, func(ctx context.Context) {
		defer func() {
			l.stir()
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.removals, m.Name)
		}()
		deleted, err := l.beginDeletion(ctx, m)
		if why == onRequest {
			started.err = err
		}
		close(started.answered)
		if err == nil {
			err = l.finishDeletion(ctx, m, deleted, why)
		}
		if err != nil && why == afterFailure {
			err = persist(ctx, firstPause, func() error {
				deleted, err := l.beginDeletion(ctx, m)
				if err != nil {
					return err
				}
				return l.finishDeletion(ctx, m, deleted, why)
			})
		}
		if err != nil && ctx.Err() == nil {
			l.config.Logger.Warn("cannot delete a machine", zap.Stringer("machine", m.Name), zap.Error(err))
		}
	})
	return started
}

// deletion is what one try has set going.
type deletion struct {
	// operation is nil if there was no need to ask.
	operation *machine.Operation
	// freesQuota means that the machine counts against the quota as this process knows it.
	freesQuota bool
	// gone means that the name no longer had the machine, and whole that Azure removes its parts with it.
	gone, whole bool
}

// beginDeletion reads first, because the name may have passed to another claim's machine.
func (l *Launcher) beginDeletion(ctx context.Context, m *machine.Machine) (begun deletion, err error) {
	ctx, cancel := context.WithTimeout(origin.Urgent(ctx), timeout)
	defer cancel()
	err = l.names.with(ctx, m.Name, func() error {
		current, err := l.config.Machines.Read(ctx, m.Name)
		if begun.gone = !same(current, m); err != nil || begun.gone {
			return err
		}
		l.mu.Lock()
		if open, ok := l.open[m.Name]; ok {
			open.abandon()
		}
		l.mu.Unlock()
		if current.State != machine.Deleting {
			begun.freesQuota = current.State != machine.Failed
			begun.whole = current.State == machine.Succeeded && current.TakesParts
			begun.operation, err = l.config.Machines.Delete(ctx, current)
		}
		return err
	})
	return begun, err
}

func same(read, m *machine.Machine) bool {
	return read != nil && read.Owned() && read.ClaimUID() == m.ClaimUID() && (m.ID == machine.ID{} || read.ID == m.ID)
}

// awaitDeletion returns nil once a read has shown that the machine is gone.
func (l *Launcher) awaitDeletion(ctx context.Context, m *machine.Machine, begun deletion) error {
	if begun.gone || (begun.operation != nil && l.config.Machines.AwaitGone(ctx, m, begun.operation)) {
		return nil
	}
	var failure error
	if begun.operation != nil {
		failure, _ = begun.operation.Wait(ctx)
	}
	for since := time.Now(); ; {
		current, err := l.config.Machines.Read(ctx, m.Name)
		if err != nil || !same(current, m) {
			return err
		}
		if failure != nil || current.State != machine.Deleting {
			return cmp.Or(failure, providers.Errorf(providers.CloudRefused, "its deletion has left it in the state %s", current.State))
		}
		if err := l.config.Pace.Pause(ctx, since); err != nil {
			return err
		}
	}
}

func (l *Launcher) finishDeletion(ctx context.Context, m *machine.Machine, begun deletion, why occasion) error {
	if err := l.awaitDeletion(ctx, m, begun); err != nil {
		return err
	}
	if begun.freesQuota && why == onRequest {
		if size, err := l.config.Size(ctx, m.Size); err == nil {
			l.config.Quota.Gone(size, m.CapacityType)
		}
	}
	l.mu.Lock()
	delete(l.followed, incarnationOf(m))
	l.mu.Unlock()
	// A machine that was made in full takes its parts with it. Should one stay, the sweep finds it.
	mayLeaveParts := m.ID.VM != "" && ((m.Name.IsVM() && !begun.whole) || why == afterFailure)
	if stray := (machine.Stray{Name: machine.Name{Resource: m.ID.VM}, ClaimUID: m.ClaimUID()}); mayLeaveParts && l.deleteStray(ctx, stray) != nil {
		l.tidy(ctx, stray, firstPause)
	}
	return nil
}

func persist(ctx context.Context, delay time.Duration, try func() error) (err error) {
	for range maxTries {
		if err := sleep.For(ctx, delay); err != nil {
			return err
		}
		if err = try(); err == nil {
			return nil
		}
		delay = min(max(3*delay, firstPause), longestPause)
	}
	return err
}
