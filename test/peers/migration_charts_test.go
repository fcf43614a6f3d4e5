//go:build peers

package peers

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/sim/kube"
	"sawmill.dev/sawmill/sim/kube/kubetest"
	"sawmill.dev/sawmill/test/internal/charts"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const upstreamValues = `
settings: {clusterEndpoint: "https://blue.example.com", interruptionQueue: blue, isolatedVPC: true, eksControlPlane: true, reservedENIs: "1", disableDryRun: true}
controller: {resources: {limits: {memory: 1Gi}}, env: [{name: AWS_REGION, value: us-west-2}]}`

// TestMigrationWithTheCharts takes the guide's steps that need Helm. They build on each other.
func TestMigrationWithTheCharts(t *testing.T) {
	upstream, ctl := stacktest.Path(t, programs.Upstream), stacktest.Path(t, programs.Ctl)
	cluster := kubetest.StartAPI(t, clusterName)
	helm := newHelm(t, cluster)
	run := func(args ...string) {
		_, err := helm.Run(t.Context(), nil, args...)
		require.NoError(t, err)
	}
	check := func(args ...string) migrate.Report {
		// The API server answers no gRPC, so it stands for a server that is not there yet.
		return reportOf(t, stacktest.Run(t, ctl, "", append([]string{
			"migrate", "check", "--kubeconfig", cluster.Kubeconfig, "--server", strings.TrimPrefix(cluster.Endpoint, "https://"), "-o", "json",
		}, args...)...), migrate.Unproven)
	}
	run("install", "karpenter-crd", upstreamChart(t, "karpenter-crd"), "--namespace=kube-system", "--wait")
	require.NoError(t, cluster.Apply(t.Context(), []byte(readFile(t, "testdata/swap.yaml"))))
	applyUpstreamDeployment(t, cluster, upstreamValues)

	report := check()
	assert.Equal(t, "1.15.3", report.Upstream.Version)
	assert.Contains(t, fmt.Sprint(report.Findings), "the Helm release kube-system/karpenter-crd owns them")
	requireChartsTake(t, helm, report)
	passEveryFlag(t, cluster, upstream)
	for _, setting := range append(report.Settings, check().Settings...) {
		assert.NotEqual(t, migrate.NotKnown, setting.Destination, setting.Name)
	}

	var pool karpv1.NodePool
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: "default"}, &pool))
	handOver := []string{"install", charts.CRDs, helm.Dir(charts.CRDs), "--namespace=" + charts.Shim, "--create-namespace", "--take-ownership"}
	forcing := forceConflicts(t, helm)
	run(append(append(handOver, "--set=cloud=aws"), forcing...)...)
	forgetRelease(t, cluster, "karpenter-crd")
	assert.NotContains(t, fmt.Sprint(check().Findings), "owns them")
	run("uninstall", charts.CRDs, "--namespace="+charts.Shim)
	run(append([]string{"install", "karpenter-crd", upstreamChart(t, "karpenter-crd"), "--namespace=kube-system", "--take-ownership"}, forcing...)...)
	var kept karpv1.NodePool
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(&pool), &kept))
	assert.Equal(t, pool, kept)

	run(append(append(handOver, "--set=cloud=azure"), forcing...)...)
	require.NoError(t, cluster.Apply(t.Context(), []byte("{apiVersion: v1, kind: Namespace, metadata: {name: karpenter}}")))
	require.NoError(t, cluster.Apply(t.Context(), []byte(readFile(t, "../../internal/cli/testdata/upstream-azure.yaml"))))
	report = check("--deployment=karpenter/teal")
	assert.Equal(t, "azure", report.Cloud)
	requireChartsTake(t, helm, report)
}

func requireChartsTake(t *testing.T, helm charts.Helm, report migrate.Report) {
	t.Helper()
	for chart, file := range map[string]string{charts.Server: migrate.ServerValuesFile, charts.Shim: migrate.ShimValuesFile} {
		values := proposedValues[charts.Values](t, report, file)
		if values["image"] = charts.Image(); chart == charts.Server {
			values["certManager"] = charts.Values{"enabled": true}
		}
		_, err := helm.Render(t.Context(), chart, values)
		require.NoError(t, err)
	}
}

// passEveryFlag gives upstream's Deployment each flag that its controller's help lists, with no value.
func passEveryFlag(t *testing.T, cluster *kube.Cluster, upstream string) {
	t.Helper()
	var args []string
	for _, flag := range regexp.MustCompile(`(?m)^  (-[-a-z]+)`).FindAllStringSubmatch(stacktest.Run(t, upstream, "", "--help").Stderr, -1) {
		args = append(args, fmt.Sprintf(`"%s="`, flag[1]))
	}
	require.Contains(t, args, `"-reserved-enis="`)
	deployment := &appsv1.Deployment{}
	deployment.Namespace, deployment.Name = "kube-system", "karpenter"
	patch := `[{"op": "add", "path": "/spec/template/spec/containers/0/args", "value": [` + strings.Join(args, ",") + `, "-cluster-name=blue"]}]`
	require.NoError(t, cluster.Client.Patch(t.Context(), deployment, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

// forceConflicts returns the flag that Helm 4 needs, and that Helm 3 lacks.
func forceConflicts(t *testing.T, helm charts.Helm) []string {
	t.Helper()
	help, err := helm.Run(t.Context(), nil, "install", "--help")
	require.NoError(t, err)
	return regexp.MustCompile(`--force-conflicts`).FindAllString(string(help), 1)
}

func forgetRelease(t *testing.T, cluster *kube.Cluster, name string) {
	t.Helper()
	require.NoError(t, cluster.Client.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace("kube-system"), client.MatchingLabels{"owner": "helm", "name": name}))
}
