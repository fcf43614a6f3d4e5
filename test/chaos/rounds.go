package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
)

// The kinds of fault, as the report names them.
const (
	kills            = "kill -9"
	gracefulStops    = "graceful stop"
	pauses           = "paused replica"
	heldLaunches     = "pause between the Lease check and the call"
	longLags         = "lag beyond the consistency window"
	throttling       = "throttling"
	serverErrors     = "5xx answers"
	shortages        = "shortage"
	cutConnections   = "cut connections"
	lostCloudReplies = "lost replies of the cloud"
	lostReplies      = "lost reply of the server"
	repeatedRequests = "repeated request"
)

const (
	// arrivalTime is how long a round's claims take to arrive.
	arrivalTime = 5 * time.Second
	// outage outlasts a Lease and the next owner's first window.
	outage = leaseDuration + consistencyWindow + 2*time.Second
)

// round is a share of the claims, a few faults of the clouds, and a blow that ends in one kill.
type round struct {
	*run
	random *rand.Rand
}

// blow returns the replica to kill. It may have done so already.
type blow func(round, context.Context) (victim int, err error)

func (r *run) playRounds(ctx context.Context) error {
	// The rarest come first, so that a short run has them.
	blows := []blow{
		round.lagBeyondWindow, round.holdLaunch, round.lagWithinWindow, round.pauseOwner, round.stopOwner,
		round.anyOwner, round.killAfterLaunch, round.lagWithinWindow, round.killAfterLaunch, round.anyOwner,
	}
	began := time.Now()
	for i := range r.Kills {
		claims := r.Claims*(i+1)/r.Kills - r.Claims*i/r.Kills
		if err := (round{run: r, random: seeded(r.random.Uint64())}).play(ctx, claims, blows[i%len(blows)]); err != nil {
			return err
		}
		// On a slow machine, kills could otherwise come faster than an owner gets to launch.
		await(ctx, func() bool { return !slices.ContainsFunc(r.clusters, (*cluster).isBehind) })
		fmt.Fprintf(r.Progress, "Round %d of %d, after %s: %d claims are live\n", i+1, r.Kills, time.Since(began).Round(time.Second), len(r.room))
	}
	return nil
}

func (r round) play(ctx context.Context, claims int, strike blow) error {
	var sides sync.WaitGroup
	defer sides.Wait()
	arrivals := seeded(r.random.Uint64())
	sides.Go(func() { r.addClaims(ctx, arrivals, claims) })
	for _, a := range r.accounts {
		for range 2 {
			faults := seeded(r.random.Uint64())
			sides.Go(func() { r.disturb(ctx, faults, a) })
		}
	}
	if cut := upTo(r.random, 2*arrivalTime); cut < arrivalTime {
		sides.Go(func() {
			_ = sleep.For(ctx, cut)
			r.history.count(cutConnections)
			r.replicas.cutConnections()
		})
	}
	_ = sleep.For(ctx, upTo(r.random, arrivalTime/2))
	victim, err := strike(r, ctx)
	if err != nil {
		return err
	}
	r.replicas.at(victim).Kill()
	r.history.count(kills)
	return r.replicas.start(ctx, victim)
}

// addClaims makes claims in bursts, as Karpenter does, so that launches share fleets.
func (r round) addClaims(ctx context.Context, random *rand.Rand, count int) {
	const largestBurst = 8
	for left := count; left > 0; {
		c, burst := pick(random, r.clusters...), min(left, 1+random.IntN(largestBurst))
		for range burst {
			r.addClaim(ctx, c, random.Uint64())
		}
		left -= burst
		_ = sleep.For(ctx, arrivalTime*time.Duration(burst)/time.Duration(count))
	}
}

func (r round) addClaim(ctx context.Context, c *cluster, seed uint64) {
	select {
	case r.room <- struct{}{}:
		r.claims.Go(func() {
			defer func() { <-r.room }()
			c.newClaim(seeded(seed)).live(ctx)
		})
	case <-ctx.Done():
	}
}

func (r round) disturb(ctx context.Context, random *rand.Rand, a account) {
	_ = sleep.For(ctx, upTo(random, arrivalTime/2))
	kind, mend := a.injectFault(random)
	defer mend()
	r.history.count(kind)
	_ = sleep.For(ctx, upTo(random, arrivalTime/2))
}

func (r round) anyOwner(context.Context) (int, error) {
	return pick(r.random, r.accounts...).doors().owner(), nil
}

func (r round) stopOwner(ctx context.Context) (int, error) {
	owner := pick(r.random, r.accounts...).doors().owner()
	r.replicas.at(owner).Stop()
	r.history.count(gracefulStops)
	if err := r.replicas.start(ctx, owner); err != nil {
		return 0, err
	}
	return r.anyOwner(ctx)
}

// pauseOwner wakes a replica that believes it still owns what another has taken.
func (r round) pauseOwner(ctx context.Context) (int, error) {
	owner := pick(r.random, r.accounts...).doors().owner()
	resume := r.replicas.pause(owner)
	_ = sleep.For(ctx, leaseDuration+upTo(r.random, outage))
	r.history.resumed(owner)
	resume()
	_ = sleep.For(ctx, leaseDuration)
	return r.anyOwner(ctx)
}

func (r round) killAfterLaunch(ctx context.Context) (int, error) {
	return r.killAndHide(ctx, pick(r.random, r.accounts...), 0)
}

// lagWithinWindow hides a launch from the next owner for almost as long as a cloud may.
func (r round) lagWithinWindow(ctx context.Context) (int, error) {
	return r.killAndHide(ctx, r.anyOnAWS(), consistencyWindow-usualLag)
}

func (r round) lagBeyondWindow(ctx context.Context) (int, error) {
	r.history.count(longLags)
	return r.killAndHide(ctx, r.anyOnAWS(), outage)
}

// killAndHide kills a replica whose launch has taken effect, before it learns so. The machines show after lag.
func (r round) killAndHide(ctx context.Context, a account, lag time.Duration) (victim int, _ error) {
	if r.catch(ctx, a, trap{after: func(call *launch) {
		if lag > 0 {
			show := call.hide()
			r.claims.Go(func() {
				_ = sleep.For(ctx, lag)
				show()
			})
		}
		victim = call.replica
		r.replicas.at(victim).Kill()
	}}) {
		return victim, nil
	}
	return r.anyOwner(ctx)
}

// holdLaunch freezes a replica together with a launch that has passed its Lease check.
func (r round) holdLaunch(ctx context.Context) (int, error) {
	r.catch(ctx, pick(r.random, r.anyOnAWS(), pick(r.random, r.accounts...)), trap{before: func(call *launch) {
		resume := r.replicas.pause(call.replica)
		r.history.count(heldLaunches)
		_ = sleep.For(ctx, outage)
		r.history.resumed(call.replica)
		resume()
	}})
	_ = sleep.For(ctx, leaseDuration)
	return r.anyOwner(ctx)
}

// catch makes sure that there is a launch to catch.
func (r round) catch(ctx context.Context, a account, t trap) bool {
	name := pick(r.random, a.clusters()...)
	r.addClaim(ctx, r.clusters[slices.IndexFunc(r.clusters, func(c *cluster) bool { return c.name == name })], r.random.Uint64())
	return a.doors().catch(t, 2*outage)
}

func (r round) anyOnAWS() account {
	for {
		if a, ok := pick(r.random, r.accounts...).(*awsAccount); ok {
			return a
		}
	}
}
