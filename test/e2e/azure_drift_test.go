package e2e

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/test/internal/stack"
)

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// Each cause has a pool of its own, and must replace that pool's node once and no other.
func eachChangeReplacesItsOwnNode(f azureFixture) {
	causes := map[string]func(azureFixture, *karpv1.NodeClaim){
		"class": aSpecChangeDrifts, "version": anUpgradeDrifts, "image": aNewImageDrifts, "tags": aTagChangeIsAppliedInPlace,
	}
	if f.path == aksMachines {
		causes["config"] = aksVerdictDrifts
	}
	for name := range causes {
		spec := classSpec{}
		if name == "image" {
			spec["imageFamily"] = "AzureLinux"
		}
		f.applyPool(f.name(name), spec, "["+smallSize+"]")
		f.applyPods(f.name(name), 1)
	}
	tests := azureTests{}
	for name, cause := range causes {
		old := f.awaitPods(f.name(name), 1).Claims[0]
		f.requireOnPath(&old)
		tests[name] = func(f azureFixture) { cause(f, &old) }
	}
	f.together(tests)

	for name := range causes {
		launches := 2
		if name == "tags" {
			launches = 1
		}
		f.requireUndrifted(f.awaitPods(f.name(name), 1))
		f.requireLaunches(f.name(name), launches)
		f.removePool(f.name(name))
	}
}

func aSpecChangeDrifts(f azureFixture, old *karpv1.NodeClaim) {
	f.applyClass(old.Spec.NodeClassRef.Name, classSpec{"maxPods": 17}, metav1.ConditionTrue)
	require.EqualValues(f.t, 17, f.awaitReplacement(old, "NodeClassDrift").Nodes[0].Status.Capacity.Pods().Value())
}

// The local control plane cannot be upgraded, so the test records the higher version as the shim would.
func anUpgradeDrifts(f azureFixture, old *karpv1.NodeClaim) {
	running := version.MustParseGeneric(f.cluster.GitVersion)
	next := running.WithPatch(running.Patch() + 1).String()
	require.NoError(f.t, f.Azure.AddCluster(azuresim.Cluster{Name: f.cluster.Name, Version: next}))
	class := f.cluster.NodeClass(old.Spec.NodeClassRef.Name)
	require.NoError(f.t, f.cluster.Client.Status().Patch(f.t.Context(), class, mergePatch(`{"status": {"kubernetesVersion": %q}}`, next)))
	require.Equal(f.t, "v"+next, f.awaitReplacement(old, "K8sVersionDrift").Nodes[0].Status.NodeInfo.KubeletVersion)
}

func aNewImageDrifts(f azureFixture, old *karpv1.NodeClaim) {
	release := map[azurePath]string{plainVMs: "202512.01.0", aksMachines: "202512.02.0"}[f.path]
	require.NoError(f.t, f.Azure.PublishImage(release, "V3gen2"))
	require.Contains(f.t, f.vmOf(f.awaitReplacement(old, "ImageDrift").Claims[0].Status.ProviderID).ImageID, release)
}

func aksVerdictDrifts(f azureFixture, old *karpv1.NodeClaim) {
	require.NoError(f.t, f.Azure.SetDriftAction(old.Status.ProviderID, "Recreate"))
	f.awaitReplacement(old, "ClusterConfigDrift")
}

func aTagChangeIsAppliedInPlace(f azureFixture, old *karpv1.NodeClaim) {
	for _, team := range []string{"red", "gold"} {
		f.applyClass(old.Spec.NodeClassRef.Name, classSpec{"tags": map[string]any{"team": team}}, metav1.ConditionTrue)
		f.awaitTag(old.Status.ProviderID, "team", team)
	}
}

// It concerns every VM of the cluster, so it runs alone.
func aNewKubeletIdentityDrifts(f azureFixture) {
	const clientID = "44444444-4444-4444-8444-444444444444"
	pool := f.name("identity")
	f.applyPool(pool, classSpec{}, "["+smallSize+"]")
	old := f.runPods(pool, 1).Claims[0]
	require.NoError(f.t, f.Azure.AddCluster(azuresim.Cluster{Name: f.cluster.Name, KubeletClientID: clientID}))
	after := f.awaitReplacement(&old, "KubeletIdentityDrift")
	require.Equal(f.t, clientID, after.Nodes[0].Labels["kubernetes.azure.com/kubelet-identity-client-id"])
	f.removePool(pool)
}

func (f azureFixture) awaitTag(providerID, key, want string) {
	f.t.Helper()
	f.await(func(context.Context) error {
		if got := f.vmOf(providerID).Tags[key]; got != want {
			return fmt.Errorf("the tag %s of %s is %q; want %q", key, providerID, got, want)
		}
		return nil
	})
}

// awaitReplacement returns a pool once its one claim has drifted for the reason, and another runs its pod.
func (f azureFixture) awaitReplacement(old *karpv1.NodeClaim, reason string) stack.Workload {
	f.t.Helper()
	pool := old.Spec.NodeClassRef.Name
	f.await(func(ctx context.Context) error {
		if err := f.cluster.Client.Get(ctx, client.ObjectKeyFromObject(old), old); err != nil || old.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted) {
			return err
		}
		// A change in the cloud is otherwise noticed only at the next periodic check, minutes away.
		// A new tag makes the shim resolve the class, and Karpenter look at its claims.
		err := f.cluster.Client.Patch(ctx, f.cluster.NodeClass(pool), mergePatch(`{"spec": {"tags": {"nudge": "%d"}}}`, time.Now().Unix()/4))
		return errors.Join(err, fmt.Errorf("%s has not drifted", old.Name))
	})
	require.Equal(f.t, reason, old.StatusConditions().Get(karpv1.ConditionTypeDrifted).Reason)
	f.awaitGone(old)
	f.awaitNothingLeftOf(old)
	return f.awaitPods(pool, 1)
}

func (f azureFixture) requireUndrifted(workload stack.Workload) {
	f.t.Helper()
	for _, claim := range workload.Claims {
		require.Nil(f.t, claim.StatusConditions().Get(karpv1.ConditionTypeDrifted), claim.Name)
	}
}
