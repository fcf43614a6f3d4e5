package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"sawmill.dev/sawmill/internal/cli/migrate"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func findingLines(report migrate.Report) string {
	var lines strings.Builder
	for _, f := range report.Findings {
		fmt.Fprintf(&lines, "%s %s: %s\n", f.Level, f.Subject, f.Detail)
	}
	return lines.String()
}

func TestMigrationVerdicts(t *testing.T) {
	type change = func(*testing.T, *upstreamWorld)
	editing := func(old, replacement string) change {
		return func(t *testing.T, w *upstreamWorld) { w.edit(t, old, replacement) }
	}
	unlisted := func(reason sawmillv1.ErrorReason) change {
		return func(_ *testing.T, w *upstreamWorld) { w.machines, w.lookup = nil, reason }
	}
	const safe, unsafe, unproven = migrate.Safe, migrate.Unsafe, migrate.Unproven
	for name, tc := range map[string]struct {
		change  change
		verdict migrate.Verdict
		fate    migrate.Fate
		finding string
	}{
		"all is well": {func(*testing.T, *upstreamWorld) {}, safe, migrate.Kept, "ok NodeClaims: 1 claim would be found and kept"},
		"no server":   {func(_ *testing.T, w *upstreamWorld) { w.cloud = "" }, unproven, migrate.Undecided, "unchecked server: UNKNOWN_CLUSTER; so these are not checked"},
		"other cloud": {func(_ *testing.T, w *upstreamWorld) { w.cloud = "azure" }, unsafe, migrate.Undecided, "it has blue on azure"},

		"a gate":     {editing("DRAEFA=false", "DRAEFA=true"), unsafe, migrate.Kept, "blocker setting AWS_FEATURE_GATES.DRAEFA"},
		"before v1":  {editing(":1.15.3@", ":0.37.7@"), unsafe, migrate.Kept, "0.37.7 is older than Karpenter's v1 API"},
		"newer":      {editing(":1.15.3@", ":v1.16.0@"), safe, migrate.Kept, "1.16.0 is newer than 1.15"},
		"no Lease":   {editing("-disable-dry-run", "--leader-election-name=mine"), safe, migrate.Kept, "warning leader election"},
		"node's DNS": {editing("dnsPolicy: Default", "hostNetwork: true"), safe, migrate.Kept, "warning DNS"},
		"Fargate": {func(_ *testing.T, w *upstreamWorld) {
			w.objects += "\n---\n{apiVersion: v1, kind: Node, metadata: {name: f, labels: {eks.amazonaws.com/compute-type: fargate}}, spec: {providerID: 'aws:///a/f'}}"
		}, safe, migrate.Kept, "warning Fargate"},
		"a shell":      {editing("args: [", "command: [sh, -c]\n          args: ["), unproven, migrate.Kept, "a shell starts it"},
		"no ConfigMap": {editing("configMapRef: {name: settings}", "configMapRef: {name: absent}"), unproven, migrate.Kept, "the ConfigMap absent"},

		"CEL, without a server": {func(t *testing.T, w *upstreamWorld) {
			w.cloud = ""
			w.edit(t, "  role:", "  kubelet: {maxPods: vcpus * 8}\n  role:")
		}, unsafe, migrate.Undecided, "Sawmill would refuse it: spec.kubelet.maxPods"},
		"a newer NodePool": {editing("spec: {template:", "spec: {novelty: 1, template:"), unsafe, migrate.Kept, `unknown field "spec.novelty"`},
		"an old hash":      {editing("'v6'", "v4"), safe, migrate.Kept, "1 claim with a NodeClass hash of version v4"},
		"an outdated hash": {editing("'7'", "'6'"), safe, migrate.AlreadyDrifted, "drifted already, for NodeClassDrift: web-1"},
		"another pool hash": {
			editing("'v6'", "v6, karpenter.sh/nodepool-hash: '1', karpenter.sh/nodepool-hash-version: v3"), unsafe, migrate.Drifts, "for NodePoolDrifted",
		},

		"Helm's CRDs": {func(_ *testing.T, w *upstreamWorld) {
			w.definitions[1].Annotations = map[string]string{"meta.helm.sh/release-name": "karpenter-crd", "meta.helm.sh/release-namespace": "karpenter"}
		}, safe, migrate.Kept, "the Helm release karpenter/karpenter-crd owns them"},
		"an old stored version": {func(_ *testing.T, w *upstreamWorld) {
			w.definitions[0].Status.StoredVersions = []string{"v1beta1", "v1"}
		}, unsafe, migrate.Kept, "may still be stored as v1beta1"},
		"a conversion webhook": {func(_ *testing.T, w *upstreamWorld) {
			w.definitions[0].Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
		}, unsafe, migrate.Kept, "through a webhook"},
		"an old CRD": {func(_ *testing.T, w *upstreamWorld) {
			delete(w.definitions[0].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "replicas")
		}, safe, migrate.Kept, "v1 lacks spec.replicas"},
		"no v1": {func(_ *testing.T, w *upstreamWorld) { w.definitions[1].Spec.Versions[0].Name = "v1beta1" }, unsafe, "", "does not serve v1"},

		"a refusal": {func(_ *testing.T, w *upstreamWorld) { w.ready.Status, w.ready.Message = "False", "not yours" }, unsafe, migrate.Undecided, "launch nothing: not yours"},
		"an outage": {func(_ *testing.T, w *upstreamWorld) { w.ready.Status = "Unknown" }, unproven, migrate.Undecided, "could not ask the cloud"},
		"no type":   {func(_ *testing.T, w *upstreamWorld) { w.explained.Refusal = "none" }, unsafe, migrate.Kept, "blocker NodePool web"},
		"a shortage": {func(_ *testing.T, w *upstreamWorld) {
			w.explained.Refusal, w.explained.Exclusions = "none", []*sawmillv1.Exclusion{{Cause: "Shortage"}}
		}, safe, migrate.Kept, "warning NodePool web"},
		"a denial": {func(_ *testing.T, w *upstreamWorld) { w.permissions[0].Allowed = new(false) }, unsafe, migrate.Kept, "the role may not call sqs:ReceiveMessage"},
		"no queue": {func(_ *testing.T, w *upstreamWorld) { w.permissions = nil }, unsafe, migrate.Kept, "blocker interruptions"},

		"drift":             {func(_ *testing.T, w *upstreamWorld) { w.drift.CurrentReason = "AMIDrift" }, unsafe, migrate.Drifts, "1 claim would drift, for AMIDrift: web-1"},
		"doubt":             {func(_ *testing.T, w *upstreamWorld) { w.drift.Fault = "throttled" }, unproven, migrate.Undecided, "not judged, as throttled"},
		"an unlisted zone":  {editing("zone: a", "zone: b"), unsafe, migrate.Drifts, "for InstanceTypeNotFound"},
		"an unlisted type":  {editing("instance-type: small", "instance-type: rare"), unsafe, migrate.Drifts, "for InstanceTypeNotFound"},
		"once reserved":     {editing("capacity-type: spot", "capacity-type: reserved"), safe, migrate.Kept, "found and kept"},
		"another pod limit": {editing(`pods: "29"`, `pods: "20"`), safe, migrate.Kept, "small from 20 to 29"},
		"no NodePool": {func(t *testing.T, w *upstreamWorld) {
			w.drift.CurrentReason = "AMIDrift"
			w.edit(t, "karpenter.sh/nodepool: web, ", "")
		}, safe, migrate.Kept, "found and kept"},

		"a new machine":     {unlisted(sawmillv1.ErrorReason_ERROR_REASON_UNSPECIFIED), safe, migrate.Kept, "found and kept"},
		"a lost machine":    {unlisted(sawmillv1.ErrorReason_ERROR_REASON_INSTANCE_NOT_FOUND), unsafe, migrate.NotFound, "no such machine: web-1"},
		"another's machine": {unlisted(sawmillv1.ErrorReason_ERROR_REASON_NOT_OWNED), unsafe, migrate.NotFound, "not tagged for blue"},
		"a silent cloud":    {unlisted(sawmillv1.ErrorReason_ERROR_REASON_CLOUD_UNAVAILABLE), unproven, migrate.Undecided, "CLOUD_UNAVAILABLE"},
		"an orphan": {func(_ *testing.T, w *upstreamWorld) {
			w.machines = append(w.machines, &sawmillv1.Instance{ProviderId: "aws:///a/i-2", Collectable: true}, &sawmillv1.Instance{ProviderId: "aws:///a/i-3"})
		}, unsafe, migrate.Kept, "terminate 1 machine without a NodeClaim: aws:///a/i-2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newUpstreamWorld(t, "aws")
			tc.change(t, w)
			report := w.report(t)
			require.Contains(t, findingLines(report), tc.finding)
			require.Equal(t, tc.verdict, report.Verdict, findingLines(report))
			var fate migrate.Fate
			for _, claim := range report.Claims {
				fate += claim.Fate
			}
			require.Equal(t, tc.fate, fate)
			for _, finding := range report.Findings {
				require.False(t, finding.Level == migrate.Blocker && finding.Fix == "", finding.Detail)
			}
		})
	}
}

func TestMigrationFindsUpstreamsDeployment(t *testing.T) {
	w := newUpstreamWorld(t, "aws")
	other := "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: x, name: %s}, spec: {template: {spec: {containers: [%s]}}}}\n"
	w.objects += fmt.Sprintf(other, "shim", "{image: karpenter/controller, env: [{name: SAWMILL_SERVER}]}")
	require.Equal(t, &migrate.Upstream{
		Namespace: "karpenter", Name: "karpenter", Version: "1.15.3", ServiceAccount: "karpenter", CloudIdentity: "arn:aws:iam::012345678901:role/karpenter",
	}, w.report(t).Upstream)

	w.objects += fmt.Sprintf(other, "second", "{env: [{name: KARPENTER_SERVICE}]}")
	require.Equal(t, migrate.Safe, w.report(t, "--deployment=karpenter/karpenter").Verdict)
	for flag, want := range map[string]string{
		"":          "karpenter/karpenter, x/second all look like upstream's",
		"karpenter": "write NAMESPACE/NAME",
		"x/absent":  "reading the Deployment x/absent",
		"x/second":  "pass --cluster NAME",
	} {
		got := w.run(t, "--deployment="+flag)
		require.Equal(t, 2, got.status)
		require.Contains(t, got.stderr, want)
	}

	w.objects = awsObjects
	require.Contains(t, w.run(t).stderr, "no Deployment runs upstream; check --context")
	report := w.report(t, "--cluster=blue")
	require.Equal(t, migrate.Unproven, report.Verdict)
	require.Contains(t, findingLines(report), "unchecked upstream: no Deployment runs it")

	w.definitions = w.definitions[:2]
	require.Contains(t, w.run(t).stderr, "no CRD for EC2NodeClass or AKSNodeClass")
}

func TestMigrationAsATable(t *testing.T) {
	w := newUpstreamWorld(t, "aws")
	w.drift.CurrentReason = "AMIDrift"
	w.setVariable(t, "GODEBUG", "a\x1b[2Jb")
	got := w.run(t)
	require.Subset(t, got.rows(), []string{
		"RESERVED_ENIS 2 server clusters[].aws.reservedENIs",
		"FEATURE_GATES.ReservedCapacity false shim settings.featureGates.reservedCapacity",
		"AWS_SECRET_ACCESS_KEY (not shown) not needed the server has a cloud identity of its own",
		"TEAM_TOKEN (not shown) unknown -",
		"--- # server-values.yaml", "--- # shim-values.yaml",
		"blocker NodeClaims: 1 claim would drift, for AMIDrift: web-1",
	})
	require.NotContains(t, got.stdout, "\x1b")
	require.Equal(t, "sawmillctl: the swap is not safe: 1 blocker, 0 unchecked, 4 warnings\n", got.stderr)
	require.Contains(t, w.run(t, "-o", "wide").rows(), "web-1 web aws:///a/i-1 Drifts AMIDrift")
}
