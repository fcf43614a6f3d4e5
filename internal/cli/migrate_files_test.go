package cli_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/internal/localca"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws"
	"sawmill.dev/sawmill/providers/azure"
	"sawmill.dev/sawmill/server"
)

// proposed has the server load the trial config, and the other with what the chart adds. It returns the files by name.
func proposed(t *testing.T, w *upstreamWorld, args ...string) map[string]string {
	t.Helper()
	dir, files := t.TempDir(), map[string]string{}
	write := func(name string, text []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	for _, file := range w.report(t, append(args, "--write-dir", dir)...).Files {
		written, err := os.ReadFile(filepath.Join(dir, file.Name))
		require.NoError(t, err)
		require.Equal(t, file.Text, string(written))
		files[file.Name] = file.Text
	}
	var values struct {
		Config      map[string]any    `json:"config"`
		ConfigFiles map[string]string `json:"configFiles"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(files[migrate.ServerValuesFile]), &values))
	for name, text := range values.ConfigFiles {
		write(name, []byte(text))
	}
	ca, err := localca.New("test")
	require.NoError(t, err)
	pair, err := ca.Issue(localca.Server("sawmill"))
	require.NoError(t, err)
	write("tls.crt", pair.CertPEM)
	write("tls.key", pair.KeyPEM)
	config, err := yaml.Marshal(values.Config)
	require.NoError(t, err)
	write("deployed.yaml", append(config, "security: {tls: {certFile: tls.crt, keyFile: tls.key}}\n"...))
	// The workload identity webhook sets these in the server's pod.
	t.Setenv("AZURE_CLIENT_ID", "00000000-aaaa-bbbb-cccc-dddddddddddd")
	t.Setenv("AZURE_TENANT_ID", "00000000-aaaa-bbbb-cccc-dddddddddddd")
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", filepath.Join(dir, "token"))
	for _, name := range []string{migrate.TrialFile, "deployed.yaml"} {
		clouds := []providers.Cloud{aws.NewCloud(aws.CloudConfig{}), azure.NewCloud(azure.CloudConfig{})}
		require.NoError(t, server.Check(server.CheckConfig{File: filepath.Join(dir, name), Clouds: clouds}))
	}
	return files
}

func TestMigrationFilesForAWS(t *testing.T) {
	w := newUpstreamWorld(t, "aws")
	w.objects += `---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: custom}
spec:
  role: platform/node
  amiFamily: AL2023
  amiSelectorTerms: [{ssmParameter: "/golden:3"}, {ssmParameter: /aws/service/x}, {name: "ours-*"}, {name: theirs, owner: amazon}]
  subnetSelectorTerms: [{id: subnet-1}, {tags: {tier: private, team: "*"}}, {tags: {kubernetes.io/cluster/blue: "*", tier: public}}]
  securityGroupSelectorTerms: [{name: nodes}, {tags: {karpenter.sh/discovery: green}}]
  capacityReservationSelectorTerms: [{instanceMatchCriteria: open}]
  placementGroupSelector: {name: near}
  blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {snapshotID: snap-1, kmsKeyID: alias/disks}}]
status: {amis: [{id: ami-1}], capacityReservations: [{id: cr-1}]}
`
	files := proposed(t, w, "--cluster=prod-blue")
	require.YAMLEq(t, `config:
  accounts: [{name: aws, aws: {region: us-west-2, accountID: "012345678901", interruptionQueue: sawmill}}]
  clusters:
    - name: prod-blue
      account: aws
      identity: {token: {issuer: "https://oidc.eks.us-west-2.amazonaws.com/id/EXAMPLE", subject: "system:serviceaccount:sawmill-shim:sawmill-shim"}}
      aws:
        clusterName: blue
        clusterEndpoint: https://blue.example.com
        reservedENIs: 2
        disableDryRun: true
        rebootForRepair: true
        vmMemoryOverheadPercent: 0.05
        allow:
          roles: [node]
          images: [ami-1, ours-*]
          ssmParameters: [/golden]
          subnets: [subnet-1, "tag:team=* tag:tier=private"]
          securityGroups: [nodes, "tag:karpenter.sh/discovery=green"]
          capacityReservations: [cr-1]
          placementGroups: [near]
          snapshots: [snap-1]
          kmsKeys: [alias/disks]`, files[migrate.ServerValuesFile])
	require.YAMLEq(t, `
image: {repository: "", tag: ""}
sawmill: {server: "sawmill.invalid:7443", serverName: sawmill.sawmill.svc, cluster: prod-blue, cloud: aws}
leaderElectionNamespace: karpenter
controller: {resources: {limits: {memory: 1Gi}}, env: [{name: KUBE_CLIENT_QPS, value: "400"}]}
tolerations: [{key: system, operator: Exists}]
dnsPolicy: Default
logOutputPaths: [stdout, /dev/null]
settings:
  batchMaxDuration: 30s
  ignoreDRARequests: false
  featureGates: {spotToSpotConsolidation: true, reservedCapacity: false}
  schedulerConfig: {podTopologySpread: {defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}`, files[migrate.ShimValuesFile])
	require.NotContains(t, files[migrate.TrialFile], "interruptionQueue")
}

func TestMigrationFilesForAzure(t *testing.T) {
	for mode, tc := range map[string]struct{ has, lacks string }{
		"":                         {"provisionMode: aksscriptless", "sharedGallerySubscriptionID"},
		"aksmachineapiheaderbatch": {"sharedGallerySubscriptionID: 00000000-5555", "sshPublicKey"},
		"bootstrappingclient":      {"# CHECK: new nodes become AKS Machines", "bootstrapTokenFile"},
	} {
		w := newUpstreamWorld(t, "azure")
		if w.issuer = "https://kubernetes.default.svc"; mode != "" {
			w.setVariable(t, "PROVISION_MODE", mode)
		}
		values := proposed(t, w)[migrate.ServerValuesFile]
		for _, want := range []string{
			tc.has, "cloud: government", "nodeResourceGroup: MC_teal", "networkPluginMode: none", `cost.centre: "007"`, "subnets/batch", "keysFile: teal-keys.json",
		} {
			require.Contains(t, values, want)
		}
		require.NotContains(t, values, tc.lacks)
	}

	w := newUpstreamWorld(t, "azure")
	w.edit(t, "ssh-rsa AAAA azureuser", "BEGIN PRIVATE KEY hunter2")
	require.Contains(t, findingLines(w.report(t)), "setting SSH_PUBLIC_KEY: its value is malformed")
}

func TestMigrationMarksWhatItCannotKnow(t *testing.T) {
	for cloud, placeholders := range map[string]int{"aws": 3, "azure": 4} {
		w := newUpstreamWorld(t, cloud)
		w.objects, w.issuer = "{apiVersion: v1, kind: Node, metadata: {name: a}}", ""
		values := proposed(t, w, "--cluster=bare")[migrate.ServerValuesFile]
		require.Equal(t, placeholders, strings.Count(values, "# CHECK: a placeholder: "), values)
	}
}

func TestMigrationReplacesNoFile(t *testing.T) {
	w, dir := newUpstreamWorld(t, "aws"), filepath.Join(t.TempDir(), "new")
	require.Zero(t, w.run(t, "--write-dir", dir).status)
	require.Zero(t, w.run(t, "--write-dir", dir).status)
	path := filepath.Join(dir, migrate.ShimValuesFile)
	require.NoError(t, os.WriteFile(path, []byte("mine"), 0o600))
	got := w.run(t, "--write-dir", dir)
	require.Equal(t, 2, got.status)
	require.Contains(t, got.stderr, path+" exists with other content")
}

func TestMigrationKnowsEveryFlagAndGateOfKarpenters(t *testing.T) {
	flags := &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	new(options.Options).AddFlags(flags)
	var args strings.Builder
	flags.VisitAll(func(f *flag.Flag) { fmt.Fprintf(&args, "%q, ", "--"+f.Name+"="+f.DefValue) })
	w := newUpstreamWorld(t, "azure")
	w.edit(t, "args: [", "args: ["+args.String())
	report := w.report(t)
	require.Greater(t, len(report.Settings), 50)
	for _, setting := range report.Settings {
		require.NotEqual(t, migrate.NotKnown, setting.Destination, setting.Name)
	}
	require.NotContains(t, findingLines(report), "malformed")
}
