package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
)

// controller is one cluster's Karpenter: the shim, or upstream's controller.
type controller struct {
	*process.Process
	// metrics is the address of its metrics and profiles.
	metrics string
}

// launchOptions are what a row changes in how a controller runs.
type launchOptions struct {
	env       []string
	profiling bool
	// crowded is set if dozens of controllers share the machine.
	crowded bool
}

// startController runs a real binary with its default settings, but for its ports and leader election.
func (w *world) startController(ctx context.Context, cluster, kubeconfig string, options launchOptions) (*controller, error) {
	probes, err := w.reservePort()
	if err != nil {
		return nil, err
	}
	metrics, err := w.reservePort()
	if err != nil {
		return nil, err
	}
	program, args := programs.Shim, []string{"--sawmill-cluster=" + cluster}
	env := w.Environment(client.Credentials{CAFile: w.Admin.CAFile, TokenFile: w.tokenFile(cluster)})
	if w.side == upstream {
		// Without a region it would ask the metadata service.
		program, args, env = programs.Upstream, []string{"--cluster-name=" + cluster}, []string{
			"AWS_ENDPOINT_URL=" + w.CloudURL, "AWS_REGION=" + w.AWS.Region(),
			"AWS_ACCESS_KEY_ID=" + awssim.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + awssim.SecretAccessKey,
		}
	}
	args = append(args, "--disable-leader-election",
		"--health-probe-port="+strconv.Itoa(probes.Number), "--metrics-port="+strconv.Itoa(metrics.Number))
	if w.profile || options.profiling {
		args = append(args, "--enable-profiling")
	}
	if options.crowded {
		// Go's collector spins while it waits for a thread that has no core.
		env = append(env, "GOMAXPROCS=1")
	}
	path, err := program.Path(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	started, err := programs.Start(process.Config{
		Name: "the controller of " + cluster, Path: path, Args: args, LogFile: filepath.Join(w.dir, cluster+".log"),
		Env: slices.Concat(env, options.env, []string{"KUBECONFIG=" + kubeconfig}),
	})
	if err != nil {
		return nil, err
	}
	w.atStop(started.Kill)
	if options.crowded {
		if err := yieldToClouds(started.PID()); err != nil {
			return nil, err
		}
	}
	c := &controller{Process: started, metrics: metrics.Addr}
	w.mu.Lock()
	w.controllers = append(w.controllers, c)
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c, started.WaitReady(ctx, process.AnswersOK(http.DefaultClient, "http://"+probes.Addr+"/readyz"))
}

// yieldToClouds lowers a program's priority. The simulator and the stubs stand for other
// machines, and would otherwise get one share of the CPU in dozens and answer in minutes.
func yieldToClouds(pid int) error {
	const niceness = 15
	// Each program leads a process group, which takes in all its threads.
	return syscall.Setpriority(syscall.PRIO_PGRP, pid, niceness)
}

// usage is the calls of one CloudProvider method, as Karpenter core times them on both sides.
type usage struct{ count, seconds, errors float64 }

func (u usage) since(before usage) usage {
	return usage{u.count - before.count, u.seconds - before.seconds, u.errors - before.errors}
}

func (c *controller) usage(ctx context.Context, method string) (usage, error) {
	const name = "karpenter_cloudprovider_duration_seconds"
	page, err := scrape(ctx, c.metrics)
	label := fmt.Sprintf("method=%q", method)
	return usage{page.sum(name+"_count", label), page.sum(name+"_sum", label), page.sum("karpenter_cloudprovider_errors_total", label)}, err
}

// awaitCatalog returns once GetInstanceTypes has been called and has stopped failing, which
// can be later than the NodePools are ready. Karpenter calls it at least every 10 seconds.
func (w *world) awaitCatalog(ctx context.Context, c *controller) error {
	var before usage
	return w.await(ctx, patience, func() error {
		now, err := c.usage(ctx, "GetInstanceTypes")
		made := now.since(before)
		if before = now; err != nil || made.errors > 0 || made.count == 0 {
			return errors.Join(errors.New("GetInstanceTypes does not succeed"), err)
		}
		return nil
	})
}

// measuredPIDs are those of the controllers, and of the server if it runs.
func (w *world) measuredPIDs() (pids []int) {
	for _, c := range w.controllers {
		pids = append(pids, c.PID())
	}
	if w.side == sawmill {
		pids = append(pids, w.Server.Process().PID())
	}
	return pids
}

// cpuSeconds is their CPU time so far.
func (w *world) cpuSeconds() (total float64, _ error) {
	for _, pid := range w.measuredPIDs() {
		seconds, err := cpuSeconds(pid)
		if err != nil {
			return 0, err
		}
		total += seconds
	}
	return total, nil
}
