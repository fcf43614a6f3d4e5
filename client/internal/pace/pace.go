// Package pace holds the waiting and the reporting that all long work shares.
package pace

import (
	"context"
	"fmt"
	"time"

	"sawmill.dev/sawmill/internal/sleep"
)

// Until checks at once, and again after each interval, until the check is done or fails.
// It returns the context's cause if that ends first.
func Until(ctx context.Context, interval time.Duration, check func() (done bool, err error)) error {
	for pause := time.Duration(0); sleep.For(ctx, pause) == nil; pause = interval {
		if done, err := check(); done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Reporter receives lines of progress, from one goroutine at a time. A nil one drops them.
type Reporter func(line string)

// Sayf reports a line.
func (r Reporter) Sayf(format string, args ...any) {
	if r != nil {
		r(fmt.Sprintf(format, args...))
	}
}

// Changes returns a Reporter for a loop: it drops a line that equals the one before.
func (r Reporter) Changes() Reporter {
	var last string
	return func(line string) {
		if line != last {
			last = line
			r.Sayf("%s", line)
		}
	}
}
