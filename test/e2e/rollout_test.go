package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

func TestRollouts(t *testing.T) {
	s := stacktest.Start(t, stack.Config{
		Clusters: []string{"blue", clouds.AzureCluster}, FromCharts: true,
		// Karpenter has chosen a whole wave before its first replacement is there, as on a real cloud.
		BootDelay: 8 * time.Second,
		AWS:       awssim.Config{VisibilityLag: 200 * time.Millisecond, TerminationDelay: 500 * time.Millisecond},
		Azure:     azuresim.Config{OperationTime: time.Second, DeletionTime: time.Second},
	})
	for _, cluster := range s.Clusters {
		fixture{Stack: s, t: t, cluster: cluster}.applyf(`
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kube-system, name: sawmill-rollout}
data: {check-interval: 1s, poll-interval: 1s}
`)
	}
	// They run at once, however few cores there are: they mostly wait.
	var running sync.WaitGroup
	for name, test := range map[string]func(poolFixture){
		"groups": threeGroupsRollAcrossAKill, "groups-broken": aGroupsTrialNeverRegisters, "groups-blocked": aBudgetBlocksAGroup,
		"groups-scaled": groupsScaleAndDecommission,
		"karpenter":     aNodePoolRollsAcrossAKill, "karpenter-broken": aNodePoolsTrialNeverRegisters, "karpenter-blocked": aBudgetBlocksANodePool,
		"azure": anAzureNodePoolRolls,
	} {
		cluster := s.Clusters["blue"]
		if name == "azure" {
			cluster = s.Clusters[clouds.AzureCluster]
		}
		running.Go(func() {
			t.Run(name, func(t *testing.T) { test(poolFixture{fixture{Stack: s, t: t, cluster: cluster}, name}) })
		})
	}
	running.Wait()
}

// rollsAcrossAKill rolls 12 nodes with a surge of 3, kills the runner halfway, and runs it again.
func (f poolFixture) rollsAcrossAKill(old []corev1.Node, image string, flags ...string) {
	capacity, availability := f.extent(&corev1.NodeList{}, "pool"), f.extent(&corev1.PodList{}, "app")
	run := append([]string{"rollout", "run", f.name, "--surge", "3", "--yes"}, flags...)
	first := f.background(run...)
	f.awaitSurvivors(old, 7)
	first.Kill()
	require.Regexp(f.t, `Running|Interrupted`, f.sawmillctl(0, "rollout", "status", f.name))

	require.Contains(f.t, f.sawmillctl(0, run...), "is up to date")

	f.requireNoMarks(12)
	require.Zero(f.t, f.survivors(old))
	f.awaitApp(12)
	fewest, most := capacity()
	require.Equal(f.t, 12, fewest, "Ready nodes")
	if len(f.groups()) > 0 {
		require.LessOrEqual(f.t, most, 15, "Ready nodes")
	}
	fewest, _ = availability()
	require.GreaterOrEqual(f.t, fewest, 10, "running pods")
	for _, node := range f.nodes() {
		i := slices.IndexFunc(f.AWS.Instances(), func(i awssim.Instance) bool { return i.ProviderID == node.Spec.ProviderID && i.ImageID == image })
		require.GreaterOrEqual(f.t, i, 0, "%s runs another image", node.Name)
	}
	f.sawmillctl(0, "rollout", "wait", f.name)
}

func threeGroupsRollAcrossAKill(f poolFixture) {
	f.addGroups(4, "a", "b", "c")
	old, before, image := f.runApp(12, 2), f.groups(), f.newImage()
	f.changeGroups(awssim.GroupTemplate{ImageID: image})

	require.Contains(f.t, f.sawmillctl(0, "rollout", "run", f.name, "--dry-run"), "replace 12 nodes of pool groups of cluster blue, 3 at a time")
	require.Contains(f.t, f.sawmillctl(2, "rollout", "run", f.name), "pass --yes")
	astray := f
	astray.cluster = &stack.Cluster{Cluster: new(*f.cluster.Cluster)}
	astray.cluster.Kubeconfig = f.Clusters[clouds.AzureCluster].Kubeconfig
	require.Contains(f.t, astray.sawmillctl(2, "rollout", "run", f.name, "--yes"), `another cluster than "blue"`)
	require.Equal(f.t, before, f.groups())

	f.rollsAcrossAKill(old, image)
	f.requireGroupsAs(before)
}

func (f poolFixture) newImage() string {
	return f.AWS.AddImage(awssim.Image{Tags: map[string]string{awssim.DiscoveryTag: f.cluster.Name}})
}

func imageSpec(image string) classSpec {
	return validSpec().with("amiFamily", "AL2023").with("amiSelectorTerms", []any{map[string]any{"id": image}})
}

func aNodePoolRollsAcrossAKill(f poolFixture) {
	f.addNodePool(imageSpec(f.newImage()), "m5.large")
	old, image := f.runApp(12, 2), f.newImage()
	file := f.classFile(f.name, imageSpec(image))
	require.Contains(f.t, f.sawmillctl(0, "rollout", "run", f.name, "-f", file, "--dry-run"), "replace 12 nodes")
	require.Contains(f.t, f.sawmillctl(2, "rollout", "run", f.name, "--yes", "-f", f.classFile(f.name, imageSpec(image).with("userDate", "x"))), "spec.userDate")

	f.rollsAcrossAKill(old, image, "-f", file, "--check-interval=3s")
}

func anAzureNodePoolRolls(f poolFixture) {
	f.addNodePool(classSpec{}, smallSize)
	old := f.runApp(2, 1)
	capacity := f.extent(&corev1.NodeList{}, "pool")

	f.sawmillctl(0, "rollout", "run", f.name, "--yes", "-f", f.classFile(f.name, classSpec{"maxPods": 17}))

	f.requireNoMarks(2)
	fewest, _ := capacity()
	require.Equal(f.t, len(old), fewest)
	for _, node := range f.nodes() {
		require.EqualValues(f.t, 17, node.Status.Capacity.Pods().Value())
	}

	f.sawmillctl(0, "group", "decommission", f.name, "--yes", "--force-eviction-grace-period=0s", "--force-eviction-interval=0s",
		"--min-pod-lifetime=0s", "--min-healthy-pdb-sibling-lifetime=0s", "--min-unhealthy-pdb-sibling-lifetime=0s")
	require.Empty(f.t, f.VMs(f.cluster.Name))
}

func aGroupsTrialNeverRegisters(f poolFixture) {
	f.addGroups(1, "a", "b")
	old := f.runApp(2, 1)
	before, pods := f.groups(), f.podNames()
	f.changeGroups(awssim.GroupTemplate{UserData: "#!/bin/sh"})

	output := f.sawmillctl(1, "rollout", "run", f.name, "--yes", "--node-timeout=20s")

	var launched []string
	for i, group := range f.groups() {
		launched = append(launched, group.Machines[len(before[i].Machines):]...)
	}
	require.Len(f.t, launched, 1)
	require.Contains(f.t, output, "after 20s: machine "+launched[0]+": it runs but has registered no Node")
	require.Equal(f.t, pods, f.podNames())
	require.Contains(f.t, f.sawmillctl(0, "rollout", "status", f.name), "Stopped")

	f.sawmillctl(0, "rollout", "abort", f.name, "--yes", "--node-timeout=5m")
	f.requireGroupsAs(before)
	f.requireNoMarks(2)
	require.Equal(f.t, 2, f.survivors(old))
}

func aNodePoolsTrialNeverRegisters(f poolFixture) {
	good := imageSpec(f.newImage())
	f.addNodePool(good, "m5.large")
	goodFile, old := f.classFile(f.name, good), f.runApp(2, 1)
	pods := f.podNames()
	broken := good.with("userData", "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    flags: [--no-such-flag]\n")

	output := f.sawmillctl(1, "rollout", "run", f.name, "--yes", "-f", f.classFile(f.name, broken), "--node-timeout=40s")

	launched := f.launched(f.name)
	require.Len(f.t, launched, len(old)+1)
	require.Regexp(f.t, "after 40s: machine "+launched[len(old)].ProviderID+" of claim .*: it runs but has registered no Node", output)
	require.Equal(f.t, pods, f.podNames())
	require.Equal(f.t, "0", f.budgets()[1].Nodes, "Karpenter must stay held")

	f.sawmillctl(0, "rollout", "run", f.name, "--yes", "-f", goodFile, "--node-timeout=5m")
	f.requireNoMarks(2)
	require.Equal(f.t, 2, f.survivors(old), "going back drifts nothing")
	var claims karpv1.NodeClaimList
	require.NoError(f.t, f.cluster.Client.List(f.t.Context(), &claims, client.MatchingLabels{"pool": f.name}))
	require.Len(f.t, claims.Items, 2)
}

// isBlockedUntilForced rolls a pool of one node, whose pod's budget can never be met.
func (f poolFixture) isBlockedUntilForced(old []corev1.Node, flags ...string) {
	pod := f.podNames()[0]
	blocker := "pod default/" + pod + " on " + old[0].Name + ": disruption budget " + f.name + " allows no eviction ever"
	require.Regexp(f.t, "default/"+pod+" .* allows no eviction", f.sawmillctl(1, append([]string{"rollout", "plan", f.name}, flags...)...))

	run := []string{"rollout", "run", f.name, "--yes"}
	first := f.background(slices.Concat(run, flags, []string{"--force-eviction-grace-period=0s"})...)
	f.await(func(ctx context.Context) error {
		var node corev1.Node
		if err := f.cluster.Client.Get(ctx, client.ObjectKeyFromObject(&old[0]), &node); err != nil || node.Annotations["sawmill.dev/drain-started"] != "" {
			return err
		}
		return fmt.Errorf("the drain of %s has not begun", node.Name)
	})
	require.Contains(f.t, f.sawmillctl(1, run...), "a pool has one at a time")
	require.Contains(f.t, f.sawmillctl(1, "rollout", "wait", f.name, "--timeout=20s"), blocker)
	require.Equal(f.t, []string{pod}, f.podNames(), "the pod is too young to force")

	f.sawmillctl(0, "rollout", "pause", f.name)
	require.Contains(f.t, f.sawmillctl(0, "rollout", "status", f.name), "Paused")
	require.Contains(f.t, f.sawmillctl(0, "rollout", "resume", f.name), "resumed")
	first.Stop()

	require.Contains(f.t, f.sawmillctl(0, append(run, "--min-pod-lifetime=1s")...), "forced pod default/"+pod)
	f.requireNoMarks(1)
	require.Zero(f.t, f.survivors(old))
	f.awaitApp(1)
}

func aBudgetBlocksAGroup(f poolFixture) {
	f.addGroups(1, "a")
	old := f.runApp(1, 0)
	f.changeGroups(awssim.GroupTemplate{ImageID: f.newImage()})
	f.isBlockedUntilForced(old)
}

func aBudgetBlocksANodePool(f poolFixture) {
	f.addNodePool(imageSpec(f.newImage()), "m5.large")
	old := f.runApp(1, 0)
	// The change is made beforehand. The pod's budget keeps Karpenter from acting on it.
	f.applyClass(f.name, imageSpec(f.newImage()), "True")
	f.isBlockedUntilForced(old)
}

func groupsScaleAndDecommission(f poolFixture) {
	f.addGroups(1, "a", "b")
	f.runApp(1, 1)
	desired := func() (sizes []int) {
		for _, group := range f.groups() {
			sizes = append(sizes, group.Desired)
			require.Empty(f.t, group.ScaledIn, "Auto Scaling ended an undrained machine")
		}
		return sizes
	}

	f.sawmillctl(0, "group", "scale", f.name, "4", "--yes")
	require.Equal(f.t, []int{2, 2}, desired())
	listed := stacktest.Ctl(f.t, f.Stack, "--cluster", "blue", "group", "list")
	require.Contains(f.t, strings.Join(strings.Fields(listed.Stdout), " "), "groups-scaled autoscaling groups-scaled-a 1 2 2 2 0 -", listed.Stderr)

	pod := f.pods()[0]
	require.Contains(f.t, f.sawmillctl(0, "drain", pod.Spec.NodeName, "--yes"), "default/"+pod.Name)
	require.NotContains(f.t, f.podNames(), pod.Name)

	f.sawmillctl(0, "group", "scale", f.name, "2", "--yes")
	require.Equal(f.t, []int{1, 1}, desired())
	f.requireNoMarks(2)

	f.sawmillctl(0, "group", "decommission", f.name, "--yes")
	require.Equal(f.t, []int{0, 0}, desired())
	f.requireNoMarks(0)
}
