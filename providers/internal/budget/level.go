package budget

import (
	"math"
	"time"
)

const (
	// Each throttle halves the refill, at most once in slowdownPause and down to slowest. It climbs
	// back by the whole documented rate in recovery.
	slowest       = 1.0 / 8
	slowdownPause = time.Second
	recovery      = 30 * time.Second
	// drained is the seconds of refill that a throttle takes away, at least.
	drained = 10
	// transit is how much longer one call may take to reach the cloud than another.
	transit = time.Second
	// rounding absorbs the error of adding up fractions of tokens.
	rounding = 1e-6
)

// level is the tokens in a bucket. Unlike a rate.Limiter it takes refunds, and recovers by itself.
type level struct {
	Bucket
	tokens float64
	// pace is the fraction of Refill that is in force.
	pace               float64
	filledAt, slowedAt time.Time
}

func (l *level) fill(now time.Time) {
	passed := now.Sub(l.filledAt).Seconds()
	climbing := min(passed, (1-l.pace)*recovery.Seconds())
	pace := min(1, l.pace+climbing/recovery.Seconds())
	l.add(l.Refill * (climbing*(l.pace+pace)/2 + passed - climbing))
	l.pace, l.filledAt = pace, now
}

func (l *level) add(tokens float64) { l.tokens = min(l.tokens+tokens, float64(l.Size)) }

// headroom is the tokens that are never spent. The cloud charges a call when it arrives, so its full
// bucket starts to refill later than this one, and a quick call after slow ones would find it empty.
func (l *level) headroom() float64 { return min(l.Refill*transit.Seconds(), float64(l.Size/10)) }

func (l *level) spendable() float64 { return l.tokens - l.headroom() }

func (l *level) whole() int { return max(0, int(l.spendable()+rounding)) }

func (l *level) until(tokens int) time.Duration {
	return time.Duration(math.Ceil((float64(tokens) - l.spendable()) / (l.Refill * l.pace) * float64(time.Second)))
}

// slowDown leaves a quarter in a bucket that takes minutes to fill, so that one stray throttle does
// not cost those minutes. A few in a row empty it.
func (l *level) slowDown(now time.Time) {
	l.tokens = max(l.headroom(), min(l.tokens/4, l.tokens-drained*l.Refill))
	if now.Sub(l.slowedAt) >= slowdownPause {
		l.pace, l.slowedAt = max(l.pace/2, slowest), now
	}
}
