package inventory_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers/internal/inventory"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

type machine struct {
	key  string
	gone bool
}

func (m machine) Key() string { return m.key }
func (machine) Owner() string { return "blue" }
func (m machine) Gone() bool  { return m.gone }

func TestEndedMachinesAreForgottenEvenIfNobodyLists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines := inventory.New(inventory.Config[machine]{Patience: time.Minute})
		machines.Add(machine{key: "alive"})
		machines.Add(machine{key: "long gone", gone: true})
		time.Sleep(time.Minute)
		machines.Add(machine{key: "just gone", gone: true})
		time.Sleep(time.Minute)
		machines.Add(machine{key: "new"})

		for key, want := range map[string]bool{"alive": true, "long gone": false, "just gone": true, "new": true} {
			_, known := machines.Peek(key)
			require.Equal(t, want, known, key)
		}
	})
}

func TestReadersKeepALongSweepAheadOfItsAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pages, pageTime = 40, time.Second
		life := lifetime.New()
		defer life.Stop()
		var sweeps, lookups atomic.Int32
		var machines *inventory.Inventory[machine]
		machines = inventory.New(inventory.Config[machine]{
			Life: life, MaxAge: time.Minute, Lead: 6 * time.Second, Patience: time.Hour,
			Merge: func(_, read machine) machine { return read },
			Lookup: func(_ context.Context, key string) (machine, bool, error) {
				lookups.Add(1)
				return machine{key: key}, true, nil
			},
			Sweep: func(ctx context.Context) ([]machine, error) {
				sweeps.Add(1)
				for page := range pages {
					askedAt := time.Now()
					if err := sleep.For(ctx, pageTime); err != nil {
						return nil, err
					}
					machines.Observe([]machine{{key: strconv.Itoa(page)}}, askedAt)
				}
				return nil, nil
			},
		})
		listed, err := machines.List(t.Context(), "blue")
		require.NoError(t, err)
		require.Len(t, listed, pages)

		for range 490 {
			time.Sleep(time.Second)
			for _, known := range listed {
				_, err := machines.Get(t.Context(), known.key)
				require.NoError(t, err)
			}
		}
		require.Zero(t, lookups.Load())
		require.EqualValues(t, 10, sweeps.Load())
	})
}
