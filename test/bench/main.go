// Command bench measures Sawmill beside the upstream AWS provider. docs/benchmarks.md has its method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/test/internal/programs"
)

// row is one line of the table of targets.
type row struct {
	name string
	// waits is set for a row that counts calls while it waits. Such rows may run side by side.
	waits bool
	// stagger, if set, lets the runs of such a row overlap: each starts this long after the one before.
	stagger time.Duration
	work    func(sizes) string
	measure func(context.Context, trial) (outcome, error)
}

var rows = []row{
	{name: "idle", waits: true, work: idleWork, measure: measureIdle},
	{name: "burst", work: burstWork, measure: measureBurst},
	{name: "burst-unmetered", work: unmeteredBurstWork, measure: measureUnmeteredBurst},
	{name: "single", work: singleWork, measure: measureSingle},
	{name: "shortage", waits: true, work: shortageWork, measure: measureShortage},
	{name: "memory", work: memoryWork, measure: measureMemory},
	{name: "pods", work: podsWork, measure: measurePods},
	{name: "catalog", work: catalogWork, measure: measureCatalog},
	{name: "reads", work: readsWork, measure: measureReads},
	{name: "scale", work: scaleWork, measure: measureScale},
	{name: "restart", work: restartWork, measure: measureRestart},
	{name: "azure", waits: true, stagger: time.Minute, work: azureWork, measure: measureAzure},
}

// trial is one run of one row.
type trial struct {
	sizes
	// dir receives the logs and profiles.
	dir     string
	profile bool
	// number counts the runs of the row from zero.
	number int
}

// in gives a part of the trial a folder of its own.
func (t trial) in(part string) trial {
	t.dir = filepath.Join(t.dir, part)
	return t
}

func main() {
	size := flag.String("size", "short", "smoke, short or full")
	only := flag.String("rows", "", "the rows to run, with commas between them; all if empty")
	runs := flag.Int("runs", 0, "how often to run each row; by default 3 at the full size, else 1")
	out := flag.String("out", "bin", "the folder for bench.json, bench.md, bench.svg and bench-logs")
	profile := flag.Bool("profile", false, "write CPU and heap profiles beside the logs")
	plotOf := flag.String("plot", "", "run nothing, and print the plot of this JSON file")
	tableOf := flag.String("table", "", "run nothing, and print the table of this JSON file")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case *plotOf != "":
		err = redraw(*plotOf, plot)
	case *tableOf != "":
		err = redraw(*tableOf, figureTable)
	default:
		err = run(ctx, settings{size: *size, only: *only, runs: *runs, out: *out, profile: *profile})
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type settings struct {
	size, only, out string
	runs            int
	profile         bool
}

func run(ctx context.Context, s settings) error {
	chosen, err := chooseRows(s.only)
	if err != nil {
		return err
	}
	size, ok := allSizes[s.size]
	if !ok {
		return fmt.Errorf("there is no size %q; use smoke, short or full", s.size)
	}
	if s.runs < 0 {
		return fmt.Errorf("cannot make %d runs; give a positive number", s.runs)
	}
	size.runs = cmp.Or(s.runs, size.runs)
	logs, err := filepath.Abs(filepath.Join(s.out, "bench-logs"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(logs, 0o750); err != nil {
		return err
	}
	if err := buildPrograms(ctx, chosen); err != nil {
		return err
	}

	results, faults := make([]result, len(chosen)), make([]error, len(chosen))
	measure := func(i int) {
		results[i], faults[i] = repeat(ctx, chosen[i], trial{sizes: size, dir: logs, profile: s.profile})
	}
	sideBySide := func(r row) bool { return r.waits && size.sideBySide }
	var waiting sync.WaitGroup
	for i, r := range chosen {
		if sideBySide(r) {
			waiting.Go(func() { measure(i) })
		}
	}
	waiting.Wait()
	for i, r := range chosen {
		if !sideBySide(r) && ctx.Err() == nil {
			measure(i)
		}
	}
	// A broken row does not cost the others' figures.
	results = slices.DeleteFunc(results, func(r result) bool { return len(r.figures) == 0 })
	return errors.Join(publish(s.out, size, results), errors.Join(faults...), context.Cause(ctx))
}

func chooseRows(only string) ([]row, error) {
	if only == "" {
		return rows, nil
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	wanted := strings.FieldsFunc(only, func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no row %q; use %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(wanted, r.name) }), nil
}

// buildPrograms comes first, so that no build runs beside a measurement.
func buildPrograms(ctx context.Context, chosen []row) error {
	needed := []*programs.Program{programs.Server, programs.Shim}
	if slices.ContainsFunc(chosen, func(r row) bool { return !slices.Contains([]string{"reads", "scale", "restart", "azure"}, r.name) }) {
		needed = append(needed, programs.Upstream)
	}
	for _, program := range needed {
		if _, err := program.Path(ctx, os.Stderr); err != nil {
			return err
		}
	}
	return nil
}

func repeat(ctx context.Context, r row, t trial) (result, error) {
	t = t.in(r.name)
	if err := os.RemoveAll(t.dir); err != nil {
		return result{}, err
	}
	outcomes := make([]outcome, t.runs)
	group, ctx := errgroup.WithContext(ctx)
	if r.stagger == 0 {
		group.SetLimit(1)
	}
	for number := range t.runs {
		own := t.in(fmt.Sprint("run", number+1))
		own.number = number
		group.Go(func() (err error) {
			if err = errors.Join(sleep(ctx, time.Duration(number)*r.stagger), ctx.Err()); err == nil {
				outcomes[number], err = runOnce(ctx, r, own)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		fmt.Fprintf(os.Stderr, "%s is broken\n", r.name)
		return result{}, fmt.Errorf("%s, with logs in %s: %w", r.name, t.dir, err)
	}
	return summarize(r, t.sizes, outcomes), nil
}

// runOnce prints the run's own figures, which a later run's fault then cannot lose.
func runOnce(ctx context.Context, r row, t trial) (outcome, error) {
	fmt.Fprintf(os.Stderr, "%s, run %d of %d: %s\n", r.name, t.number+1, t.runs, r.work(t.sizes))
	start := time.Now()
	o, err := r.measure(ctx, t)
	if err != nil {
		return o, err
	}
	fmt.Fprintf(os.Stderr, "%s, run %d, took %s\n", r.name, t.number+1, time.Since(start).Round(time.Second))
	for _, f := range o.figures {
		fmt.Fprintf(os.Stderr, "  %s: %s (%s %s)\n", f.Metric, number(f.Value), number(f.Sawmill), f.Unit)
	}
	return o, nil
}
