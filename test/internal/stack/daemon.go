package stack

import (
	"context"
	"fmt"
	"sync"

	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
)

// Daemon is a program that can be stopped, and started again on the same ports.
// Its methods are safe for concurrent use.
type Daemon struct {
	config process.Config
	ready  process.Probe

	mu      sync.Mutex
	current *process.Process
}

// launch is how to run a program, and how to know that it is up.
type launch struct {
	args, env []string
	ready     process.Probe
}

func allOf(probes ...process.Probe) process.Probe {
	return func(ctx context.Context) error {
		for _, probe := range probes {
			if probe == nil {
				continue
			}
			if err := probe(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// Start starts the program, and returns once it is ready. It fails if the program is running.
func (d *Daemon) Start(ctx context.Context) error {
	started, err := d.spawn()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return started.WaitReady(ctx, d.ready)
}

func (d *Daemon) spawn() (*process.Process, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current != nil {
		select {
		case <-d.current.Done():
		default:
			return nil, fmt.Errorf("%s is already running", d.config.Name)
		}
	}
	started, err := programs.Start(d.config)
	if err == nil {
		d.current = started
	}
	return started, err
}

// setCommand applies to later runs.
func (d *Daemon) setCommand(args, env []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.config.Args, d.config.Env = args, env
}

// Process is the latest run, or nil before the first.
func (d *Daemon) Process() *process.Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.current
}

// LogFile holds the output of every run.
func (d *Daemon) LogFile() string { return d.config.LogFile }

// Stop sends SIGTERM, and returns once the program has ended.
func (d *Daemon) Stop() {
	if p := d.Process(); p != nil {
		p.Stop()
	}
}

// Kill is kill -9. It returns once the program has ended.
func (d *Daemon) Kill() {
	if p := d.Process(); p != nil {
		p.Kill()
	}
}

// Err is nil unless the latest run ended by itself.
func (d *Daemon) Err() error {
	if p := d.Process(); p != nil {
		return p.Err()
	}
	return nil
}
