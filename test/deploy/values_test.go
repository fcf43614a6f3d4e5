package deploy_test

import (
	"flag"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"sawmill.dev/sawmill/test/internal/charts"
)

func TestWrongValuesAreRefusedByName(t *testing.T) {
	for name, tc := range map[string]struct {
		chart, file, changes string
		want                 []string
	}{
		"the server's required values": {
			charts.Server, "server.yaml", `{image: {}, config: {}, certManager: {}, serviceMonitor: {enabled: true}}`,
			[]string{"image: give image.repository", "tls: give tls.secretName", "config.clusters: list at least one", "serviceMonitor.tokenSecretName:"},
		},
		"the server's schema": {
			charts.Server, "server.yaml",
			`{replicaCount: 2, logLevel: loud, ports: {api: 70000}, config: {accounts: [{name: a, aws: {region: r, accountID: 123456789012, interruptionQeue: q}}],
			clusters: [{name: b, account: a, orphanGracePeriod: 5, aws: {kubernetesVersion: 1.30}}]}}`,
			[]string{"replicaCount", "logLevel", "api", "accountID", "interruptionQeue", "orphanGracePeriod", "kubernetesVersion"},
		},
		"secrets in a ConfigMap": {
			charts.Server, "server.yaml",
			`{configFiles: {key.pem: "-----BEGIN PRIVATE KEY-----hunter2"}, config: {clusters: [{name: b, account: c}], security: {tls: {certFile: x}}, accounts: [
			{name: a, aws: {region: r, credentials: {secretAccessKey: hunter2}}},
			{name: z, azure: {region: r, subscriptionID: s, credentials: {type: clientSecret, clientSecret: hunter2}}}]}}`,
			[]string{
				"config.accounts[0].aws.credentials.secretAccessKey: a secret must not", "config.accounts[1].azure.credentials.clientSecret: a secret must not",
				"configFiles.key.pem: a secret must not", "config.accounts[0].aws.accountID:", `there is no account "c"`, "config.security: the chart sets",
			},
		},
		"the shim's required values": {
			charts.Shim, "shim.yaml", `{image: {repository: r}, sawmill: {caBundle: ca.crt}}`,
			[]string{"image: give", "sawmill.server: give", "sawmill.cluster: give", "sawmill.cloud: give", "sawmill.caBundle: give PEM"},
		},
		"a Service's name without the cluster's DNS": {
			charts.Shim, "shim.yaml", `{dnsPolicy: Default, sawmill: {server: "sawmill.sawmill.svc:7443", cluster: blue, cloud: aws}}`,
			[]string{"knows no .svc name"},
		},
		"a Service's name on the host's network": {
			charts.Shim, "shim.yaml", `{hostNetwork: true, sawmill: {server: "sawmill.sawmill.svc:7443", cluster: blue, cloud: aws}}`,
			[]string{"knows no .svc name"},
		},
		"the shim's schema": {
			charts.Shim, "shim.yaml", `{settings: {batchMaxDuration: 10, preferencePolicy: respect, featureGates: {nodeOverlays: true}}}`,
			[]string{"batchMaxDuration", "preferencePolicy", "nodeOverlays"},
		},
		"upstream's cloud settings": {
			charts.Shim, "shim.yaml",
			`{settings: {clusterName: blue, interruptionQueue: q, vmMemoryOverheadPercent: 0, reservedENIs: 1, awsFeatureGates: {rebootForRepair: true}},
			serviceAccount: {annotations: {eks.amazonaws.com/role-arn: r}},
			controller: {image: {tag: v1}, env: [{name: VNET_SUBNET_ID, value: s}, {name: FEATURE_GATES, value: g}]}}`,
			[]string{
				"settings.clusterName: use sawmill.cluster", "settings.interruptionQueue: it is accounts[].aws.interruptionQueue",
				"settings.vmMemoryOverheadPercent: it is", "settings.reservedENIs: it is", "rebootForRepair: it is clusters[].aws.rebootForRepair",
				"cloudIdentity.aws.roleARN in the server's chart", "controller.image:", "VNET_SUBNET_ID: it is clusters[].azure.vnetSubnetID",
				"FEATURE_GATES: the chart sets it",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newHelm(t).Render(t.Context(), tc.chart, valuesOf(t, tc.file, tc.changes))
			for _, want := range tc.want {
				require.ErrorContains(t, err, want)
			}
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestKarpenterReadsTheUpstreamValuesFromTheShimsPod(t *testing.T) {
	var pod charts.Pod
	require.NoError(t, render(t, charts.Shim, valuesOf(t, "shim.yaml", "")).Get("Deployment", charts.Shim, &pod.Deployment))
	args, env, err := pod.Command()
	require.NoError(t, err)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	var core options.Options
	flags := &options.FlagSet{FlagSet: flag.NewFlagSet("shim", flag.ContinueOnError)}
	core.AddFlags(flags)
	require.NoError(t, core.Parse(flags, args...))

	for name, want := range map[string]any{
		"log-level": "debug", "log-output-paths": "stdout,stderr", "metrics-port": 8000, "health-probe-port": 8001,
		"batch-idle-duration": 2 * time.Second, "batch-max-duration": 90 * time.Second, "preference-policy": "Ignore", "min-values-policy": "BestEffort",
		"cpu-requests": int64(2000), "memory-limit": int64(1 << 30), "kube-client-qps": 77, "leader-election-namespace": charts.Shim,
	} {
		assert.Equal(t, want, flags.Lookup(name).Value.(flag.Getter).Get(), name)
	}
	assert.False(t, core.IgnoreDRARequests)
	assert.True(t, core.LegacyNodeRepair)
	assert.True(t, core.DisableClusterStateObservability)
	assert.EqualValues(t, 3, core.SchedulerConfig.PodTopologySpread.DefaultConstraints[0].MaxSkew)
	gates := options.DefaultFeatureGates()
	gates.NodeRepair, gates.ReservedCapacity = true, false
	assert.Equal(t, gates, core.FeatureGates)
}

func TestTheShimsChartHasEachOfKarpentersGatesAtItsDefault(t *testing.T) {
	want := map[string]bool{}
	for _, gate := range options.KarpenterFeatureGates {
		want[strings.ToLower(gate.Name[:1])+gate.Name[1:]] = gate.Default
	}
	values := parse[struct {
		Settings struct {
			FeatureGates map[string]bool `yaml:"featureGates"`
		}
	}](t, read(t, root+"deploy/charts/sawmill-shim/values.yaml"))
	assert.Equal(t, want, values.Settings.FeatureGates)
}

func TestUpstreamValuesAreSentToKeysThatExist(t *testing.T) {
	targets := regexp.MustCompile(`(accounts|clusters)\[\][\w.]+`).FindAllString(read(t, root+"deploy/charts/sawmill-shim/files/moved.yaml"), -1)
	require.NotEmpty(t, targets)
	assert.Subset(t, configPaths(t), targets)
}

func TestTheInstallPagesValuesRender(t *testing.T) {
	block := regexp.MustCompile("(?s)```yaml\n# (server|shim)\\.yaml\n(.*?)```")
	for _, page := range []string{"install-aws.md", "install-azure.md"} {
		matches := block.FindAllStringSubmatch(read(t, root+"docs/"+page), -1)
		require.Len(t, matches, 2, page)
		for _, match := range matches {
			manifest := render(t, map[string]string{"server": charts.Server, "shim": charts.Shim}[match[1]], parse[charts.Values](t, match[2]))
			assert.NotEmpty(t, manifest)
		}
	}
}

func TestAPackagedChartDefaultsToItsOwnImage(t *testing.T) {
	helm := newHelm(t)
	for chart, file := range map[string]string{charts.Server: "server.yaml", charts.Shim: "shim.yaml"} {
		dir := t.TempDir()
		_, err := helm.Run(t.Context(), nil, "package", helm.Dir(chart), "--version=1.2.3", "--app-version=1.2.3", "--destination="+dir)
		require.NoError(t, err)
		digest := "sha256:" + strings.Repeat("a", 64)
		for set, want := range map[string]string{"image.tag=": "r:1.2.3", "image.tag=mine": "r:mine", "image.digest=" + digest: "r@" + digest} {
			out, err := helm.Run(t.Context(), nil, "template", chart, dir+"/"+chart+"-1.2.3.tgz", "--kube-version=1.34.0",
				"--values=testdata/"+file, "--set=image.repository=r,"+set)
			require.NoError(t, err)
			assert.Contains(t, string(out), `image: "`+want+`"`)
		}
	}
}
