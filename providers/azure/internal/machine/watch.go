package machine

import (
	"context"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
)

const (
	// readsPerPage is how many direct reads a page of a listing must save. Compute allows far fewer listings than reads.
	readsPerPage = 5
	// pagePause is the least time between two listings for watchers, for each of their pages.
	pagePause = time.Second
	// longestAdvice bounds Retry-After, which is about polling the operation, so that a failure shows soon.
	longestAdvice = 10 * time.Second
	// watchTime is how long a machine that shows no change is believed, before its operation is asked.
	watchTime = 5 * time.Minute
)

// AwaitReady returns a new machine once it shows that its creation has succeeded. It returns nil
// on anything else, which only the operation can explain.
func (s *Store) AwaitReady(ctx context.Context, m *Machine, creation *Operation) *Machine {
	read, err := s.watch(ctx, m, creation, func(state State) bool { return !state.Settled() && state != Deleting })
	if err != nil || read == nil || read.ClaimUID() != m.ClaimUID() || read.State != Succeeded {
		return nil
	}
	creation.succeeded()
	return read
}

// AwaitGone reports that a direct read no longer finds a machine. If it is false, only the operation can say why.
func (s *Store) AwaitGone(ctx context.Context, m *Machine, deletion *Operation) bool {
	read, err := s.watch(ctx, m, deletion, func(state State) bool { return state == Deleting })
	if err != nil || read != nil {
		return false
	}
	deletion.succeeded()
	return true
}

// watch reads a machine while its operation is under way. Unlike a poll of the operation, one listing
// does that for many machines, and the last read is the one that the caller needs anyway.
func (s *Store) watch(ctx context.Context, m *Machine, operation *Operation, underWay func(State) bool) (*Machine, error) {
	s.watchers.Add(1)
	defer s.watchers.Add(-1)
	for readAt := operation.began; !operation.done() && time.Since(operation.began) < watchTime; {
		if err := s.pauseAfter(ctx, readAt, operation); err != nil {
			return nil, err
		}
		read, at, err := s.reread(ctx, m.Name, readAt)
		if err != nil || read == nil || read.ClaimUID() != m.ClaimUID() || !underWay(read.State) {
			return read, err
		}
		readAt = at
	}
	return m, nil
}

func (s *Store) listingPays() bool { return s.watchers.Load() >= readsPerPage*max(1, s.pages.Load()) }

// pauseAfter counts from the last read, so those who shared a listing wake together for the next.
func (s *Store) pauseAfter(ctx context.Context, readAt time.Time, operation *Operation) error {
	advice := min(operation.retryAfter(), longestAdvice)
	if !s.listingPays() {
		return s.config.Pace.pauseFrom(ctx, readAt, operation.began, advice)
	}
	pause := max(pauseAt(time.Since(operation.began)), advice, time.Duration(s.pages.Load())*pagePause)
	return sleep.For(ctx, time.Until(readAt.Add(pause)))
}

// reread returns a machine as it was at some time after last, and that time. Nil comes only of a direct read.
func (s *Store) reread(ctx context.Context, name Name, last time.Time) (*Machine, time.Time, error) {
	if s.listingPays() || s.SweptAt().After(last) {
		if err := s.known.Sync(ctx, last.Add(time.Nanosecond)); err != nil {
			return nil, last, err
		}
		listedAt := s.SweptAt()
		if known, ok := s.known.Peek(name.String()); ok || s.departed.has(name) {
			return known, listedAt, nil
		}
	}
	readAt := time.Now()
	read, err := s.Read(ctx, name)
	return read, readAt, err
}
