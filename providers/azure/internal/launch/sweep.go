package launch

import (
	"context"
	"errors"
	"maps"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/internal/origin"
)

const (
	// graceWindows is how many consistency windows an interface or disk must be seen without a VM.
	graceWindows = 4
	// quietSweeps is how many sweep intervals may pass without a search for strays, while nothing is launched or removed.
	quietSweeps = 6
	// failuresKept is how long Await still tells of a failed launch.
	failuresKept = 15 * time.Minute
)

// keepSweeping finds what an earlier process, or a request whose answer was lost, has left.
func (l *Launcher) keepSweeping(ctx context.Context) {
	ctx = providers.WithCause(ctx, providers.Cause{Cluster: l.config.Cluster})
	var last straySearch
	// The first sweep may miss what the last process had only just asked for.
	l.stir()
	for first := true; ; first = false {
		err := l.resumeAll(origin.Own(ctx, "finishing a launch that was left open"))
		if l.mayHaveStrays(last) {
			var searchErr error
			last, searchErr = l.searchForStrays(ctx, last)
			err = errors.Join(err, searchErr)
		}
		if err != nil && ctx.Err() == nil {
			l.config.Logger.Warn("cannot look for unfinished launches and stray resources", zap.Error(err))
		}
		pause := max(l.config.SweepInterval, l.grace())
		if first || last.foundNew || err != nil {
			pause = l.grace()
		}
		if sleep.For(ctx, pause) != nil {
			return
		}
	}
}

func (l *Launcher) grace() time.Duration { return graceWindows * l.config.Window }

func (l *Launcher) resumeAll(ctx context.Context) error {
	all, err := l.config.Machines.All(ctx)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	alive := make(map[incarnation]bool, len(all))
	for _, m := range all {
		alive[incarnationOf(m)] = true
		// A Create that holds the name may be about to follow the machine itself.
		if !l.names.busy(m.Name) {
			l.resume(ctx, m)
		}
	}
	maps.DeleteFunc(l.followed, func(who incarnation, _ bool) bool { return !alive[who] })
	maps.DeleteFunc(l.lastReboot, func(who incarnation, _ string) bool { return !alive[who] })
	maps.DeleteFunc(l.failed, func(_ string, ended *launch) bool { return time.Since(ended.endedAt) > failuresKept })
	return nil
}
