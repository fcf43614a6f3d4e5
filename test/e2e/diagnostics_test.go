package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// diagnose runs sawmillctl as a viewer.
func (f fixture) diagnose(status int, args ...string) stacktest.Result {
	f.t.Helper()
	result := stacktest.Run(f.t, stacktest.Path(f.t, programs.Ctl), "", append([]string{
		"--server", f.Address, "--ca-file", f.Viewer.CAFile, "--token-file", f.Viewer.TokenFile, "--timeout", "3m",
		"--cluster", f.cluster.Name, "--kubeconfig", f.cluster.Kubeconfig,
	}, args...)...)
	f.t.Logf("sawmillctl %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	require.Equal(f.t, status, result.Status)
	return result
}

// classFile saves a NodeClass with a byte order mark and CRLF.
func (f fixture) classFile(name string, spec classSpec) string {
	class := f.cluster.NodeClass(name)
	class.Object["spec"] = spec
	text, err := json.MarshalIndent(class.Object, "", "  ")
	require.NoError(f.t, err)
	path := filepath.Join(f.t.TempDir(), "class.yaml")
	require.NoError(f.t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	return path
}

// requireDiffComesTrue applies a change that diff has judged, and waits until the claims that it
// named, and no others, are drifted for the reasons that it gave. It returns each claim's effect and fields.
func (f fixture) requireDiffComesTrue(name string, spec classSpec) map[string]string {
	f.t.Helper()
	file := f.classFile(name, spec)
	f.diagnose(1, "diff", "-f", file)
	var diff struct {
		NodeClasses []struct {
			Nodes []struct {
				Claim, Effect, Reason string
				Fields                []string
			}
		}
	}
	require.NoError(f.t, json.Unmarshal([]byte(f.diagnose(1, "diff", "-f", file, "-o", "json").Stdout), &diff))
	f.applyClass(name, spec, metav1.ConditionTrue)
	effects := map[string]string{}
	for _, node := range diff.NodeClasses[0].Nodes {
		effects[node.Claim] = fmt.Sprint(node.Effect, node.Fields)
		if node.Effect == "NoLongerDrifted" {
			node.Reason = ""
		}
		f.await(func(ctx context.Context) error {
			claim, reason := &karpv1.NodeClaim{}, ""
			if err := f.cluster.Client.Get(ctx, client.ObjectKey{Name: node.Claim}, claim); err != nil {
				return err
			}
			if drifted := claim.StatusConditions().Get(karpv1.ConditionTypeDrifted); drifted.IsTrue() {
				reason = drifted.Reason
			}
			if reason != node.Reason {
				return fmt.Errorf("%s is drifted for %q, and diff said %q", node.Claim, reason, node.Reason)
			}
			return nil
		})
	}
	f.diagnose(0, "diff", "-f", file)
	return effects
}

// holdNodes keeps a pool's drifted nodes from being replaced.
func (f fixture) holdNodes(pool string) {
	held := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: pool}}
	require.NoError(f.t, f.cluster.Client.Patch(f.t.Context(), held, mergePatch(`{"spec": {"disruption": {"budgets": [{"nodes": "0"}]}}}`)))
}

func TestDiagnostics(t *testing.T) {
	const name = "diagnosed"
	f := inBlue(t)
	f.applyPool(name, "[m5.large]")
	f.holdNodes(name)
	claim := f.runPods(name, 1).Claims[0]

	t.Run("explain", func(t *testing.T) {
		f := inBlue(t)
		require.Regexp(t, `1 +m5.large +on-demand +\$0\.\d+ `, f.diagnose(0, "explain", "nodepool", name).Stdout)
		require.Contains(t, f.diagnose(0, "explain", "nodeclaim/"+claim.Name, "-o", "yaml", "--instance-type", "m5.large").Stdout, "rank: 1")
		require.Contains(t, f.diagnose(1, "explain", "nodepool", name, "--requests", "cpu=3").Stdout, "less than 3 of cpu")
		require.Contains(t, f.diagnose(2, "explain", "nodepool", name, "--instance-type", "m5.larg").Stderr, `"m5.large"`)
		require.Contains(t, f.diagnose(0, "explain", "-f", "examples/nodepool.yaml", "--kubeconfig", "absent").Stderr, "NodeOverlays")
		require.Contains(t, f.diagnose(1, "explain", "-f", "examples/nodepool.yaml", "--instance-type", "m5.xlarge").Stdout, "instance-generation Gt")
	})

	t.Run("doctor", func(t *testing.T) {
		f := inBlue(t)
		healthy := f.diagnose(0, "doctor")
		require.Contains(t, healthy.Stderr, "0 failed, 0 unchecked")
		require.Regexp(t, `identity +ok +viewer:`, healthy.Stdout)
		require.Regexp(t, `version +ok +the server \(`, healthy.Stdout)
		allow := f.AWS.Deny("ec2:RunInstances")
		defer allow()
		other := f.diagnose(1, "doctor", "--cluster", "green").Stdout
		for _, check := range []string{"shim", "same cluster", "ec2:RunInstances"} {
			require.Regexp(t, check+` +failed `, other)
		}
		require.Regexp(t, `TLS +failed `, f.diagnose(1, "doctor", "--server-name", "another").Stdout)
	})

	t.Run("diff", func(t *testing.T) {
		f := inBlue(t)
		var own, others []any
		for _, id := range f.subnetsOf(name) {
			if id == f.launched(name)[0].SubnetID {
				own = append(own, map[string]any{"id": id})
			} else {
				others = append(others, map[string]any{"id": id})
			}
		}
		moved := validSpec().with("subnetSelectorTerms", others)
		require.Contains(t, f.diagnose(2, "diff", "-f", f.classFile(name, validSpec().with("userDta", "x"))).Stderr, "userDta")
		require.Equal(t, "Unaffected[]", f.requireDiffComesTrue(name, validSpec().with("subnetSelectorTerms", own))[claim.Name])
		require.Equal(t, "Drifts[spec.subnetSelectorTerms]", f.requireDiffComesTrue(name, moved)[claim.Name])
		require.Contains(t, f.diagnose(1, "diff", "-f", f.classFile(name, moved.with("ipPrefixCount", 1))).Stdout, "AlreadyDrifted")
		require.Equal(t, "NoLongerDrifted[]", f.requireDiffComesTrue(name, validSpec())[claim.Name])
		require.Equal(t, "Drifts[spec.kubelet.maxPods]", f.requireDiffComesTrue(name, validSpec().with("kubelet", classSpec{"maxPods": 17}))[claim.Name])
	})
}

// subnetsOf returns the subnets that a NodeClass's first fleet could launch into.
func (f fixture) subnetsOf(nodeClass string) (ids []string) {
	for _, fleet := range f.Fleets(f.cluster.Name) {
		if fleet.Tags["instance"][nodeClassTag] == nodeClass && ids == nil {
			for _, override := range fleet.Overrides {
				ids = append(ids, override.SubnetID)
			}
		}
	}
	return ids
}

func diagnosticsHoldOnAzure(f azureFixture) {
	name := f.name("diagnosed")
	f.applyPool(name, classSpec{}, "["+smallSize+"]")
	f.holdNodes(name)
	claim := f.runPods(name, 1).Claims[0]
	require.Regexp(f.t, `1 +`+smallSize+` +on-demand`, f.diagnose(0, "explain", "nodepool", name).Stdout)
	require.Regexp(f.t, `machines/write +ok`, f.diagnose(0, "doctor").Stdout)
	tagged := classSpec{"tags": classSpec{"team": "platform"}}
	require.Equal(f.t, "Unaffected[]", f.requireDiffComesTrue(name, tagged)[claim.Name])
	require.Equal(f.t, "Drifts[spec.maxPods]", f.requireDiffComesTrue(name, tagged.with("maxPods", 17))[claim.Name])
	f.removePool(name)
}
