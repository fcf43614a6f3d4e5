// Package chaos plays seeded histories of claims and faults against real server processes, and
// judges them by the simulated clouds' own records.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
)

// The waits of a server, cut from minutes to seconds.
const (
	leaseDuration = 3 * time.Second
	// consistencyWindow outlasts the Lease, or no successor would ever need it.
	consistencyWindow = 5 * time.Second
	orphanGracePeriod = 2 * time.Second
	refreshInterval   = time.Second
	// usualLag is how late each cloud shows a new machine. It is well within the window.
	usualLag = 400 * time.Millisecond
)

const (
	// CollectionBound is how long a spare machine may live once the cloud shows it, while the kills go on.
	CollectionBound = time.Minute
	// settleTime is how long claims and clean-ups have to end after the last fault.
	settleTime = 3 * time.Minute
)

// Config describes a run.
type Config struct {
	// Seed picks the claims and the faults. The operating system still picks their exact order.
	Seed          uint64
	Claims, Kills int
	// Server is the path of the sawmill binary.
	Server string
	// Kubeconfig leads to the API server that holds the Leases.
	Kubeconfig string
	// Dir receives the replicas' configs and logs.
	Dir      string
	Progress io.Writer
}

type run struct {
	Config
	random   *rand.Rand
	history  *history
	accounts []account
	replicas *replicas
	clusters []*cluster
	claims   sync.WaitGroup
	// room bounds the live claims, so that a slow machine slows the run down instead of drowning in it.
	room chan struct{}
}

// Run plays one history. An error means that it could not be played; what the server did wrong is in the report.
func Run(ctx context.Context, config Config) (Report, error) {
	const maxLiveClaims = 600
	r := &run{Config: config, random: seeded(config.Seed), history: newHistory(), room: make(chan struct{}, maxLiveClaims)}
	ctx, stop := context.WithCancel(ctx)
	var controllers sync.WaitGroup
	defer r.close()
	defer controllers.Wait()
	defer r.claims.Wait()
	defer stop()

	if err := r.start(ctx); err != nil {
		return Report{}, err
	}
	for _, c := range r.clusters {
		controllers.Go(func() { c.collectOrphans(ctx) })
		controllers.Go(func() { c.followEvents(ctx) })
	}
	if err := r.playRounds(ctx); err != nil {
		return Report{}, err
	}
	leaks := r.settle(ctx)
	return r.history.judge(r.machines(), leaks), errors.Join(ctx.Err(), r.replicas.err())
}

func (r *run) start(ctx context.Context) (err error) {
	if r.accounts, err = newAccounts(r.Seed, r.Dir, r.history); err != nil {
		return err
	}
	if r.replicas, err = startReplicas(ctx, r.Config, r.accounts); err != nil {
		return err
	}
	for _, a := range r.accounts {
		for _, name := range a.clusters() {
			c, err := newCluster(name, a, r.replicas, r.history)
			if err != nil {
				return err
			}
			r.clusters = append(r.clusters, c)
			if err := c.awaitReady(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle lets every claim end, releases the NodeClasses, and returns what the clouds still hold.
func (r *run) settle(ctx context.Context) (leaks []string) {
	fmt.Fprintln(r.Progress, "Faults are over; waiting for the clouds to empty")
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	await(ctx, func() bool { return len(r.room) == 0 })
	for {
		leaks = nil
		for _, c := range r.clusters {
			c.releaseClass(ctx)
		}
		for _, a := range r.accounts {
			leaks = append(leaks, a.resources()...)
		}
		if len(leaks) == 0 || sleep.For(ctx, time.Second) != nil {
			return leaks
		}
	}
}

func (r *run) machines() (all []machine) {
	for _, a := range r.accounts {
		all = append(all, a.machines()...)
	}
	return all
}

func (r *run) close() {
	for _, c := range r.clusters {
		c.close()
	}
	if r.replicas != nil {
		r.replicas.close()
	}
	for _, a := range r.accounts {
		a.close()
	}
}

func seeded(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // A history must be repeatable, not secret.
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// await returns once done, or when ctx ends.
func await(ctx context.Context, done func() bool) {
	for !done() {
		if sleep.For(ctx, retryPause) != nil {
			return
		}
	}
}
