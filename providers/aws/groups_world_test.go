package aws_test

import (
	"errors"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/sim/awssim"
)

const (
	groupLag = 5 * time.Second
	// settle outlasts a group's lags and a machine's shutdown.
	settle = time.Minute

	terminateInGroup = "TerminateInstanceInAutoScalingGroup"
)

var held = providers.Hold{Pool: "web", Holder: "rollout-1"}

func groupsOf(tb testing.TB, provider providers.Provider) providers.NodeGroups {
	tb.Helper()
	groups, ok := provider.(providers.NodeGroups)
	require.True(tb, ok)
	return groups
}

func (w *world) groups() providers.NodeGroups { return groupsOf(w.t, w.Blue) }

// addGroup adds a group to blue's pool "web", unless it names another.
func (w *world) addGroup(group awssim.Group) {
	w.t.Helper()
	if group.Cluster == "" {
		group.Cluster = "blue"
	}
	if group.Pool == "" {
		group.Pool = held.Pool
	}
	group.Lag = groupLag
	require.NoError(w.t, w.AddGroup(group))
}

// addZonalGroups adds web-a, web-b and so on, each in its own zone and fixed at its size.
func (w *world) addZonalGroups(sizes ...int) {
	w.t.Helper()
	for i, size := range sizes {
		w.addGroup(awssim.Group{Name: "web-" + "abc"[i:i+1], Zones: []string{w.Zones()[i].Name}, Min: size, Desired: size, Max: max(size, 1)})
	}
}

func (w *world) pool() providers.Pool {
	w.t.Helper()
	pool, err := w.groups().Pool(w.t.Context(), held.Pool)
	require.NoError(w.t, err)
	return pool
}

func (w *world) lock() {
	w.t.Helper()
	_, err := w.groups().Lock(w.t.Context(), held, false)
	require.NoError(w.t, err)
}

func (w *world) scale(scaling providers.Scaling) error {
	_, err := w.groups().Scale(w.t.Context(), held, scaling)
	return err
}

func (w *world) unlock(keepDesired bool) map[string]int32 {
	w.t.Helper()
	surplus, err := w.groups().Unlock(w.t.Context(), held, keepDesired)
	require.NoError(w.t, err)
	return surplus
}

// persist repeats a call as a client would: each second, while it is unavailable or not done.
func (w *world) persist(call func() (done bool, err error)) {
	w.t.Helper()
	last := errors.New("it was never done")
	for range 200 {
		done, err := call()
		if err == nil && done {
			return
		}
		if last = err; err != nil {
			require.Contains(w.t, []providers.Reason{providers.CloudUnavailable, providers.Throttled}, providers.ReasonOf(err), err)
		}
		time.Sleep(time.Second)
	}
	require.FailNow(w.t, "the call did not end", last)
}

func (w *world) terminate(providerID string, decrement bool) {
	w.t.Helper()
	w.persist(func() (bool, error) { return w.groups().Terminate(w.t.Context(), held, providerID, decrement) })
}

func (w *world) desiredSizes() (sizes []int) {
	for _, group := range w.Groups() {
		sizes = append(sizes, group.Desired)
	}
	return sizes
}

// groupSettings is what a rollout must leave as it found it.
func (w *world) groupSettings() []awssim.GroupState {
	groups := w.Groups()
	for i := range groups {
		groups[i].Machines = nil
	}
	return groups
}

func (w *world) requireNoneScaledIn() {
	w.t.Helper()
	time.Sleep(settle)
	for _, group := range w.Groups() {
		require.Empty(w.t, group.ScaledIn, "%s ended undrained machines", group.Name)
	}
}

func (w *world) poolMachine(providerID string) providers.PoolMachine {
	w.t.Helper()
	machines := w.pool().Machines
	at := slices.IndexFunc(machines, func(m providers.PoolMachine) bool { return m.ProviderID == providerID })
	require.GreaterOrEqual(w.t, at, 0, "the pool lacks %s", path.Base(providerID))
	return machines[at]
}

func kindsOf(differences []providers.Difference) (kinds []providers.DifferenceKind) {
	for _, difference := range differences {
		kinds = append(kinds, difference.Kind)
	}
	return kinds
}
