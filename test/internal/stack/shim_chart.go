package stack

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/charts"
)

func (s *Stack) shimFromChart(ctx context.Context, cfg Config, cluster *Cluster, probes, metrics *process.Port) (launch, error) {
	ca, err := os.ReadFile(s.Admin.CAFile)
	if err != nil {
		return launch{}, err
	}
	cloud := "aws"
	if cluster.Name == clouds.AzureCluster {
		cloud = "azure"
	}
	cluster.release, err = s.newRelease(ctx, cfg, cluster, charts.Shim, charts.Values{
		"sawmill": charts.Values{"server": s.Address, "cluster": cluster.Name, "cloud": cloud, "caBundle": string(ca), "orphanInterval": orphanInterval},
		"controller": charts.Values{
			"metrics": charts.Values{"port": metrics.Number}, "healthProbe": charts.Values{"port": probes.Number},
			"env": envValues(cfg.Env), "extraArgs": cfg.Shim.Args,
		},
		"leaderElectionNamespace": cfg.Shim.LeaseNamespace,
	})
	if err != nil {
		return launch{}, err
	}
	return cluster.applyShim(ctx, cfg.Shim.FeatureGates, cfg.Shim.Settings)
}

func (c *Cluster) applyShim(ctx context.Context, featureGates string, more charts.Values) (launch, error) {
	gates := charts.Values{}
	for gate := range strings.FieldsFuncSeq(featureGates, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(gate, "=")
		on, err := strconv.ParseBool(value)
		if err != nil {
			return launch{}, fmt.Errorf("the feature gate %s: %w", name, err)
		}
		gates[strings.ToLower(name[:1])+name[1:]] = on
	}
	settings := charts.Values{"batchIdleDuration": batchIdleDuration, "batchMaxDuration": batchMaxDuration, "featureGates": gates}
	maps.Copy(settings, more)
	c.release.values["settings"] = settings
	if err := c.release.apply(ctx); err != nil {
		return launch{}, err
	}
	args, env, err := c.release.Command()
	return launch{args: args, env: append(env, "KUBECONFIG="+c.release.Kubeconfig()), ready: probesOf(&c.release.Pod)}, err
}

// UpgradeShim restarts a shim from its chart, with these in place of ShimConfig's FeatureGates and Settings.
func (c *Cluster) UpgradeShim(ctx context.Context, featureGates string, settings charts.Values) error {
	c.Shim.Stop()
	run, err := c.applyShim(ctx, featureGates, settings)
	if err != nil {
		return err
	}
	c.Shim.setCommand(run.args, run.env)
	return c.Shim.Start(ctx)
}

// RenewShimToken does as a kubelet would for a shim from its chart, whose token lasts an hour.
func (c *Cluster) RenewShimToken(ctx context.Context) error { return c.release.Mount(ctx) }
