package stack

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
)

// The shim's waits, cut to what tests need.
const (
	orphanInterval    = "2s"
	batchIdleDuration = "500ms"
	batchMaxDuration  = "3s"
)

// ShimConfig describes every cluster's shim.
type ShimConfig struct {
	// FeatureGates is Karpenter's list, such as "NodeOverlay=true,NodeRepair=true".
	FeatureGates string
	// Args come after the stack's own flags, and so override them.
	Args []string
	// Settings are more of the chart's value "settings". They need FromCharts.
	Settings map[string]any
	// LeaseNamespace is the chart's value "leaderElectionNamespace". It needs FromCharts.
	LeaseNamespace string
	// Stopped leaves it to the caller to start the shims.
	Stopped bool
}

func (s *Stack) startShims(ctx context.Context, cfg Config) error {
	for _, cluster := range s.Clusters {
		if err := s.configureShim(ctx, cluster, cfg); err != nil {
			return err
		}
	}
	if cfg.Shim.Stopped {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, cluster := range s.Clusters {
		group.Go(func() error { return cluster.Shim.Start(ctx) })
	}
	return group.Wait()
}

func (s *Stack) configureShim(ctx context.Context, cluster *Cluster, cfg Config) error {
	path, err := programs.Shim.Path(ctx, cfg.Progress)
	if err != nil {
		return err
	}
	probes, err := s.reservePort()
	if err != nil {
		return err
	}
	metrics, err := s.reservePort()
	if err != nil {
		return err
	}
	cluster.ProbeURL, cluster.MetricsURL = "http://"+probes.Addr, "http://"+metrics.Addr+"/metrics"
	run := s.shimAsAdministrator(cfg, cluster, probes, metrics)
	if cfg.FromCharts {
		if run, err = s.shimFromChart(ctx, cfg, cluster, probes, metrics); err != nil {
			return err
		}
	}
	cluster.Shim = &Daemon{ready: run.ready, config: process.Config{
		Name: "the shim of " + cluster.Name, Path: path, Args: run.args, Env: run.env,
		LogFile: filepath.Join(s.Dir, cluster.Name, "sawmill-shim.log"),
	}}
	return nil
}

// shimAsAdministrator spares the demo the need for helm.
func (s *Stack) shimAsAdministrator(cfg Config, cluster *Cluster, probes, metrics *process.Port) launch {
	args := []string{
		"--sawmill-cluster=" + cluster.Name, "--sawmill-orphan-interval=" + orphanInterval,
		"--health-probe-port=" + strconv.Itoa(probes.Number), "--metrics-port=" + strconv.Itoa(metrics.Number),
		"--disable-leader-election", "--batch-idle-duration=" + batchIdleDuration, "--batch-max-duration=" + batchMaxDuration,
	}
	if gates := cfg.Shim.FeatureGates; gates != "" {
		args = append(args, "--feature-gates="+gates)
	}
	return launch{
		args:  append(args, cfg.Shim.Args...),
		env:   slices.Concat(s.Environment(cluster.Credentials), cfg.Env, []string{"KUBECONFIG=" + cluster.Kubeconfig}),
		ready: process.AnswersOK(http.DefaultClient, cluster.ProbeURL+"/readyz"),
	}
}
