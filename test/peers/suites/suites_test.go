//go:build peers

package suites

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/test/internal/programs"
)

var (
	stacks = flag.Int("stacks", 4, "how many specs to run at once, each on a stack of its own")
	resume = flag.Bool("resume", false, "leave out the specs that held when they were last run")
)

const needsKWOKProvider = "the spec skips itself for every NodeClass but KWOK's, as a real kubelet would reset the Ready condition that it sets"

// cannotRun gives the reason for each spec that ends as skipped. They are run too, so an entry cannot go stale.
var cannotRun = map[string]string{
	"Disruption Repair Kubelet conditions Conditions Node Ready False":   needsKWOKProvider,
	"Disruption Repair Kubelet conditions Conditions Node Ready Unknown": needsKWOKProvider,
}

// slowest starts first, so that no stack is left with a long wait at the end.
var slowest = []string{
	"reboot twice", "after the registration timeout", "if the replacement node", "Runaway Scale-Up",
	"through the reboot", "should respect node limits", "in order", "Expiration", "during concurrent changes", "Performance",
}

func TestCoreSuites(t *testing.T) {
	require.Positive(t, *stacks, "-stacks")
	root, err := programs.Root()
	require.NoError(t, err)
	results := filepath.Join(root, "bin", "core-suites")
	require.NoError(t, os.MkdirAll(results, 0o750))
	specs := slices.Concat(listSpecs(t, "regression", results), listSpecs(t, "disruption", results))
	for name := range cannotRun {
		require.True(t, slices.ContainsFunc(specs, func(s spec) bool { return s.name == name }), "cannotRun names %q, which is no spec", name)
	}
	slices.SortStableFunc(specs, func(a, b spec) int { return cmp.Compare(rank(a), rank(b)) })

	queue := make(chan spec, len(specs))
	for _, s := range specs {
		if !*resume || s.verdict() != nil {
			queue <- s
		}
	}
	close(queue)
	schedulerConfig := readSchedulerConfig(t)
	var workers sync.WaitGroup
	for range *stacks {
		workers.Go(func() { work(t, queue, schedulerConfig) })
	}
	workers.Wait()
	logTally(t, specs)
}

func rank(s spec) int {
	if at := slices.IndexFunc(slowest, func(part string) bool { return strings.Contains(s.name, part) }); at >= 0 {
		return at
	}
	return len(slowest)
}

// work runs specs one by one. A failed one may leave anything behind, so the next gets a fresh stack.
func work(t *testing.T, queue <-chan spec, schedulerConfig []byte) {
	var on *site
	for s := range queue {
		held := t.Run(s.name, func(t *testing.T) {
			if on == nil {
				on = startSite(t, schedulerConfig)
			}
			on.run(t, s)
		})
		if !held && on != nil {
			on.Stop()
			on = nil
		}
	}
	if on != nil {
		on.Stop()
		_ = os.RemoveAll(on.Dir) // What is left harms no later run.
	}
}

// logTally counts the kept results, so it covers earlier runs for specs that this one left out.
func logTally(t *testing.T, specs []spec) {
	t.Helper()
	passed, skipped := 0, 0
	for _, s := range specs {
		switch {
		case s.verdict() != nil:
		case cannotRun[s.name] != "":
			skipped++
		default:
			passed++
		}
	}
	t.Logf("Of %d specs, %d passed, %d cannot run, and %d failed or were not run.", len(specs), passed, skipped, len(specs)-passed-skipped)
}
