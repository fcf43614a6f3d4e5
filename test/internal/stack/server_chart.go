package stack

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/charts"
)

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
		"ports":       portValues(api, metrics, dashboard),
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
	return s.release.serverLaunch()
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

// StartReplica starts a second pod of the server's chart, for the caller to stop. It differs from
// the first only in its ports, as both have the same address.
func (s *Stack) StartReplica(ctx context.Context) (replica *Daemon, address string, err error) {
	ports := map[string]*process.Port{}
	for _, name := range []string{"api", "metrics", "dashboard"} {
		if ports[name], err = s.reservePort(); err != nil {
			return nil, "", err
		}
	}
	second := *s.release
	second.Deployment, second.values = appsv1.Deployment{}, maps.Clone(second.values)
	second.values["ports"] = portValues(ports["api"], ports["metrics"], ports["dashboard"])
	if _, err := second.render(ctx); err != nil {
		return nil, "", err
	}
	run, err := second.serverLaunch()
	if err != nil {
		return nil, "", err
	}
	replica = &Daemon{ready: run.ready, config: process.Config{
		Name: "the second replica", Path: s.Server.config.Path, Args: run.args, Env: run.env, LogFile: filepath.Join(s.Dir, "replica.log"),
	}}
	if err := replica.Start(ctx); err != nil {
		replica.Kill()
		return nil, "", err
	}
	return replica, ports["api"].Addr, nil
}

func portValues(api, metrics, dashboard *process.Port) charts.Values {
	return charts.Values{"api": api.Number, "metrics": metrics.Number, "dashboard": dashboard.Number}
}

func (r *release) serverLaunch() (launch, error) {
	args, env, err := r.Command()
	return launch{args: append(args, "--kubeconfig="+r.Kubeconfig()), env: env, ready: probesOf(&r.Pod)}, err
}
