package launch

import (
	"context"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/internal/origin"
)

// tidy removes a stray in the background, starting after a delay.
func (l *Launcher) tidy(cause context.Context, stray machine.Stray, delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tidying[stray] {
		return
	}
	l.tidying[stray] = true
	l.config.Life.GoFor(cause, func(ctx context.Context) {
		if err := persist(ctx, delay, func() error { return l.deleteStray(ctx, stray) }); err != nil && ctx.Err() == nil {
			l.config.Logger.Warn("cannot delete an interface or disk that no VM holds", zap.Error(err))
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.tidying, stray)
	})
}

// deleteStray waits for any launch that may take the stray over.
func (l *Launcher) deleteStray(ctx context.Context, stray machine.Stray) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return l.names.with(ctx, stray.Name, func() error { return l.config.Machines.DeleteStray(ctx, stray) })
}

// straySearch is what one search saw. It is zero if that failed.
type straySearch struct {
	began    time.Time
	suspects map[machine.Stray]bool
	foundNew bool
}

func (l *Launcher) stir() { l.stirredAt.Store(new(time.Now())) }

func (l *Launcher) mayHaveStrays(last straySearch) bool {
	return len(last.suspects) > 0 || last.began.Before(l.stirredAt.Load().Add(l.grace())) ||
		time.Since(last.began) >= quietSweeps*l.config.SweepInterval
}

// searchForStrays removes those that the last search saw too.
func (l *Launcher) searchForStrays(ctx context.Context, last straySearch) (straySearch, error) {
	began := time.Now()
	strays, err := l.config.Machines.Strays(ctx)
	if err != nil {
		return straySearch{}, err
	}
	search := straySearch{began: began, suspects: strays}
	for stray := range strays {
		if last.suspects[stray] {
			l.tidy(origin.Own(ctx, "no VM holds the interface or disk"), stray, 0)
		} else {
			search.foundNew = true
		}
	}
	return search, nil
}
