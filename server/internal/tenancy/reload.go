package tenancy

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/server/internal/replica"
)

const (
	// pollInterval is how often the file is read. Reading follows any link, rename or mount, as no notification does.
	pollInterval = time.Second
	// removalDelay is how long a file that lacks clusters must stay the same. It may be half written.
	removalDelay = 10 * time.Second
	// retryInterval is how often an account that could not be opened, or a refused file, is tried again.
	// What the file names, such as a mounted Secret, may come after it.
	retryInterval = 5 * time.Second
)

// fileState holds contents of the file, or why it could not be read.
type fileState struct {
	loaded string
	// refusal is why a later content was last refused.
	refusal string
	// pending is what the last look found, if that was new. It is judged if it stays until dueAt.
	pending *string
	dueAt   time.Time
	// delayed means that dueAt includes removalDelay.
	delayed bool
}

// Reload asks for the file to be read now, and taken as complete.
func (r *Registry) Reload() {
	select {
	case r.asked <- struct{}{}:
	default:
	}
}

func (r *Registry) follow(ctx context.Context) {
	polls, refills := time.NewTicker(pollInterval), time.NewTicker(retryInterval)
	defer polls.Stop()
	defer refills.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.asked:
			r.look(true)
		case <-polls.C:
			r.look(false)
		case <-refills.C:
			for _, k := range r.keepers {
				k.fill()
			}
		}
	}
}

func (r *Registry) look(asked bool) {
	text, err := r.readAgain()
	found := string(text)
	if err != nil {
		found = err.Error()
	}
	if !asked && !r.file.isDue(found) {
		return
	}
	current := r.spec.Load()
	var next *spec
	if err == nil {
		next, err = parse(r.config.checking(), text)
	}
	if err == nil {
		err = errors.Join(next.policy.CheckReplaces(current.policy), next.checkHomes(current))
	}
	if err != nil {
		if asked || err.Error() != r.file.refusal {
			r.metrics.reloaded(false)
			r.config.Logger.Error("the config file is refused, and the last good one stays", zap.Error(err))
		}
		r.file = fileState{loaded: r.file.loaded, refusal: err.Error(), pending: &found, dueAt: time.Now().Add(retryInterval)}
		return
	}
	removed := next.lacking(current)
	if len(removed) > 0 && !asked && !r.file.delayed {
		r.file.dueAt, r.file.delayed = time.Now().Add(removalDelay), true
		r.config.Logger.Info("the config file removes clusters, and is loaded if it stays the same",
			zap.Strings("removed", removed), zap.Duration("for", removalDelay))
		return
	}
	r.file = fileState{loaded: found}
	r.apply(next)
	r.metrics.reloaded(true)
	r.config.Logger.Info("reloaded the config", zap.Strings("added", current.lacking(next)), zap.Strings("removed", removed))
}

// isDue takes in what a look found, and reports whether that is new and has stayed long enough.
func (f *fileState) isDue(found string) bool {
	switch {
	case found == f.loaded && f.refusal == "":
		*f = fileState{loaded: f.loaded}
	case f.pending == nil || *f.pending != found:
		*f = fileState{loaded: f.loaded, refusal: f.refusal, pending: &found}
	default:
		return !time.Now().Before(f.dueAt)
	}
	return false
}

// apply stops all that changes before it starts anything, so that no cluster or account ever runs twice.
func (r *Registry) apply(next *spec) {
	r.spec.Store(next)
	r.changed.Notify()
	var retiring sync.WaitGroup
	for lease, k := range r.keepers {
		if next.accounts[lease] == nil {
			delete(r.keepers, lease)
			retiring.Go(k.retire)
		}
	}
	retiring.Wait()
	r.pruning.Lock()
	for _, k := range r.keepers {
		retiring.Go(func() { k.prune(next) })
	}
	retiring.Wait()
	r.pruning.Unlock()
	for lease := range next.accounts {
		if k := r.keepers[lease]; k != nil {
			k.fill()
		} else {
			r.keepers[lease] = r.keep(lease, next)
		}
	}
}

// keep starts to serve an account, or to campaign for it.
func (r *Registry) keep(lease string, current *spec) *keeper {
	k := &keeper{registry: r, lease: lease, spec: current}
	if r.config.Elector == nil {
		k.Take(func() error { return nil }, replica.Predecessor{})
		k.retire = func() { k.Yield() }
		return k
	}
	k.standBy()
	ctx, cancel := context.WithCancel(context.Background())
	var campaign sync.WaitGroup
	campaign.Go(func() { r.config.Elector.Campaign(ctx, lease, k) })
	k.retire = func() {
		k.mu.Lock()
		k.retiring = true
		k.endStandby()
		k.mu.Unlock()
		cancel()
		campaign.Wait()
	}
	return k
}

// readAgain leaves a pipe alone, which would block or give nothing.
func (r *Registry) readAgain() ([]byte, error) {
	if info, err := os.Stat(r.config.File); err == nil && !info.Mode().IsRegular() {
		return []byte(r.file.loaded), nil
	}
	return yamlfile.ReadBytes(r.config.File)
}
