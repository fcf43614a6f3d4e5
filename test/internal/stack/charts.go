package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/charts"
)

// release is a chart in one of the stack's clusters.
type release struct {
	charts.Pod
	helm   charts.Helm
	chart  string
	values charts.Values
}

// apply installs or upgrades the release, and brings its pod's volumes up to date.
func (r *release) apply(ctx context.Context) error {
	manifest, err := r.helm.Render(ctx, r.chart, r.values)
	if err != nil {
		return err
	}
	if err := errors.Join(manifest.Get("Deployment", r.chart, &r.Deployment), manifest.ApplyWithoutPods(ctx, r.Cluster)); err != nil {
		return err
	}
	return r.Mount(ctx)
}

func (s *Stack) newRelease(ctx context.Context, cfg Config, cluster *Cluster, chart string, values charts.Values) (*release, error) {
	helm, err := charts.NewHelm(ctx, s.Dir, cfg.Progress)
	values["image"] = charts.Image()
	pod := charts.Pod{Cluster: cluster.Cluster, Dir: filepath.Join(s.Dir, cluster.Name, chart)}
	return &release{Pod: pod, helm: helm, chart: chart, values: values}, err
}

// serverFromChart installs the server in the first cluster, which so holds its Leases.
func (s *Stack) serverFromChart(ctx context.Context, cfg Config, api, dashboard *process.Port) (launch, error) {
	home := s.Clusters[cfg.Clusters[0]]
	metrics, err := s.reservePort()
	if err != nil {
		return launch{}, err
	}
	if err := s.createServerSecrets(ctx, home); err != nil {
		return launch{}, err
	}
	s.release, err = s.newRelease(ctx, cfg, home, charts.Server, charts.Values{
		"configKind":  "Secret", // The simulators' credentials are in the config.
		"tls":         charts.Values{"secretName": "server", "replicaSecretName": "replica"},
		"ports":       charts.Values{"api": api.Number, "metrics": metrics.Number, "dashboard": dashboard.Number},
		"bindAddress": "127.0.0.1",
		"dashboard":   charts.Values{"enabled": true},
		"env":         envValues(cfg.Env), "extraArgs": cfg.ServerArgs,
	})
	if err != nil {
		return launch{}, err
	}
	if err := s.writeConfig(ctx); err != nil {
		return launch{}, err
	}
	s.ConfigFile = s.release.Localize("/etc/sawmill/config/sawmill.yaml")
	args, env, err := s.release.Command()
	return launch{args: append(args, "--kubeconfig="+s.release.Kubeconfig()), env: env, ready: probesOf(&s.release.Pod)}, err
}

func (s *Stack) createServerSecrets(ctx context.Context, home *Cluster) error {
	faults := []error{home.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: charts.Server}})}
	for _, name := range []string{"server", "replica"} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: charts.Server, Name: name}, Data: map[string][]byte{}}
		for key, file := range map[string]string{"tls.crt": name + ".crt", "tls.key": name + ".key", "ca.crt": "ca.crt"} {
			content, err := os.ReadFile(filepath.Join(s.Dir, file))
			secret.Data[key], faults = content, append(faults, err)
		}
		faults = append(faults, home.Client.Create(ctx, secret))
	}
	return errors.Join(faults...)
}

// upgradeServer gives the chart the config, less what the chart sets itself.
func (s *Stack) upgradeServer(ctx context.Context, config clouds.ServerConfig) error {
	security := maps.Clone(s.security)
	delete(security, "replicas")
	security["tls"] = clouds.Settings{"clientCAFile": s.Admin.CAFile}
	config.More["security"] = security
	s.release.values["config"] = config
	return s.release.apply(ctx)
}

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

// probesOf passes when both of a pod's probes do.
func probesOf(pod *charts.Pod) process.Probe {
	liveness, readiness := pod.ProbeURLs()
	return allOf(process.AnswersOK(http.DefaultClient, liveness), process.AnswersOK(http.DefaultClient, readiness))
}

func envValues(env []string) []charts.Values {
	var values []charts.Values
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values = append(values, charts.Values{"name": name, "value": value})
	}
	return values
}

// forbiddenCalls is nil unless the charts' RBAC has refused the server or a shim.
func (c *Cluster) forbiddenCalls() error {
	calls, err := c.Forbidden()
	if len(calls) > 0 {
		return fmt.Errorf("in %s, the charts' RBAC forbade:\n%s", c.Name, strings.Join(calls, "\n"))
	}
	return err
}
