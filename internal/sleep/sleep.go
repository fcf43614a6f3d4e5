// Package sleep waits without outlasting a context.
package sleep

import (
	"context"
	"time"
)

// For waits for d, or returns early with the error of a context that has ended.
func For(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err()
}
