//go:build peers

package peers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/kube"
	"sawmill.dev/sawmill/test/internal/charts"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

func newHelm(t *testing.T, cluster *kube.Cluster) charts.Helm {
	t.Helper()
	helm, err := charts.NewHelm(t.Context(), t.TempDir(), os.Stderr)
	require.NoError(t, err)
	helm.Kubeconfig = cluster.Kubeconfig
	return helm
}

func upstreamChart(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(filepath.Dir(upstreamCRDFile(t)), "..", "..", "..", "charts", name)
}

// applyUpstreamDeployment makes the Deployment of upstream's chart, with no pods. The chart in its source names an older image.
func applyUpstreamDeployment(t *testing.T, cluster *kube.Cluster, values string) {
	t.Helper()
	rendered, err := newHelm(t, cluster).Run(t.Context(), []byte(values), "template", "karpenter", upstreamChart(t, "karpenter"), "--values=-",
		"--namespace=kube-system", "--set=replicas=0,controller.image.tag=1.15.3,settings.clusterName="+clusterName, "--show-only=templates/deployment.yaml")
	require.NoError(t, err)
	require.NoError(t, cluster.Apply(t.Context(), rendered))
}

func reportOf(t *testing.T, result stacktest.Result, want migrate.Verdict) (report migrate.Report) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	require.Equal(t, want, report.Verdict, "%+v", report.Findings)
	require.Equal(t, want == migrate.Safe, result.Status == 0)
	return report
}

// proposedValues decodes one of the proposed files.
func proposedValues[T any](t *testing.T, report migrate.Report, name string) (values T) {
	t.Helper()
	file := report.Files[slices.IndexFunc(report.Files, func(f migrate.File) bool { return f.Name == name })]
	require.NoError(t, yaml.Unmarshal([]byte(file.Text), &values))
	return values
}

// declareUpstream gives the check a Deployment to read, as the controller itself is a process.
func (w *swap) declareUpstream(t *testing.T) {
	t.Helper()
	applyUpstreamDeployment(t, w.cluster.Cluster, "{}")
}

func (w *swap) check(t *testing.T, want migrate.Verdict) migrate.Report {
	t.Helper()
	return reportOf(t, stacktest.Ctl(t, w.Stack, "migrate", "check", "--kubeconfig", w.cluster.Kubeconfig, "--timeout=3m", "-o", "json"), want)
}

// checkUntilSafe takes the guide's first steps, while upstream runs. It leaves the server running.
func (w *swap) checkUntilSafe(t *testing.T) {
	t.Helper()
	w.declareUpstream(t)
	proposed := proposedValues[struct {
		Config struct {
			Clusters []struct{ AWS clouds.Settings }
		}
	}](t, w.check(t, migrate.Unproven), migrate.ServerValuesFile)

	serveWith := func(settings clouds.Settings) {
		w.Server.Stop()
		require.NoError(t, w.Reconfigure(func(config *clouds.ServerConfig) { config.Clusters[0].AWS = settings }))
		require.NoError(t, w.Server.Start(t.Context()))
	}
	serveWith(nil)
	findings := w.check(t, migrate.Unsafe).Findings
	require.Contains(t, findings[len(findings)-1].Detail, `capacityReservations: ["cr-0swap"]`)

	serveWith(proposed.Config.Clusters[0].AWS)
	report := w.check(t, migrate.Safe)
	require.Len(t, report.Claims, swapNodes+rounds)
	for _, claim := range report.Claims {
		require.Equal(t, migrate.Kept, claim.Fate, claim.Name)
	}
	require.Zero(t, report.Count(migrate.Warning), "%+v", report.Findings)
	require.NotContains(t, readFile(t, w.Server.LogFile()), "cloud change", "the audit log")
}
