package lifetime_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

func TestHeldWorkRunsFromStartToStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life, ticks := lifetime.Held(), 0
		life.Every(time.Minute, func(context.Context) { ticks++ })
		time.Sleep(time.Hour)
		life.Start()
		time.Sleep(150 * time.Second)
		life.Stop()
		time.Sleep(time.Hour)
		require.Equal(t, 2, ticks)
	})
}

func TestAFlightOutlivesTheCallerThatBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life, runs := lifetime.New(), 0
		defer life.Stop()
		var flights lifetime.Flights[string, int]
		work := func(ctx context.Context) (int, error) {
			runs++
			return runs, sleep.For(ctx, time.Minute)
		}
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := flights.Do(hurried, life, "key", work)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		for _, want := range []int{1, 2} {
			run, err := flights.Do(t.Context(), life, "key", work)
			require.NoError(t, err)
			require.Equal(t, want, run)
		}
	})
}
