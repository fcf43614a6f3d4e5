package e2e

import (
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/azuresim"
)

const (
	hashAnnotation        = "karpenter.azure.com/aksnodeclass-hash"
	hashVersionAnnotation = hashAnnotation + "-version"
	upstreamHash          = "4150302385613871902"
)

// leaveUpstreamNodes makes what the upstream provider leaves: a pool with a VM and a Machine.
// The shim must be stopped, or it would launch the claims before they have their status.
func (f azureFixture) leaveUpstreamNodes() {
	pool := f.name("adopted")
	f.applyf(`
apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata:
  name: %[1]s
  annotations: {%[2]s: "%[3]s", %[4]s: v3}
  finalizers: [karpenter.azure.com/termination]
spec: {imageFamily: Ubuntu2404, tags: {team: red}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  disruption: {consolidateAfter: Never}
  template: {spec: {nodeClassRef: %[5]s, requirements: [{key: karpenter.azure.com/sku-family, operator: In, values: [D]}]}}
`, pool, hashAnnotation, upstreamHash, hashVersionAnnotation, f.classRef(pool))
	f.leaveUpstreamNode(azuresim.UpstreamNode{NodePool: pool, Claim: pool + "-plain"})
	f.leaveUpstreamNode(azuresim.UpstreamNode{NodePool: pool, Claim: pool + "-aks", Machine: true})
	f.requireCheckKeeps(pool)
}

func (f azureFixture) leaveUpstreamNode(node azuresim.UpstreamNode) {
	node.Cluster, node.Size, node.Age, node.Tags = f.cluster.Name, smallSize, 24*time.Hour, map[string]string{"team": "red"}
	node.Version, node.Taints = f.cluster.GitVersion[1:], []string{karpv1.UnregisteredNoExecuteTaint.ToString()}
	vm, err := f.Azure.AddUpstreamNode(node)
	require.NoError(f.t, err)

	kind := f.cluster.ClassKind
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Claim, Finalizers: []string{karpv1.TerminationFinalizer},
			Labels: map[string]string{
				karpv1.NodePoolLabelKey: node.NodePool, karpv1.CapacityTypeLabelKey: vm.CapacityType,
				corev1.LabelInstanceTypeStable: vm.Size, corev1.LabelTopologyZone: vm.Zone, "karpenter.azure.com/sku-family": "D",
			},
			Annotations: map[string]string{hashAnnotation: upstreamHash, hashVersionAnnotation: "v3", "karpenter.azure.com/in-place-update-hash": "1789"},
		},
		Spec: karpv1.NodeClaimSpec{
			NodeClassRef: &karpv1.NodeClassReference{Group: kind.Group, Kind: kind.Kind, Name: node.NodePool},
			Requirements: []karpv1.NodeSelectorRequirementWithMinValues{},
		},
	}
	if aks := f.Azure.Cluster(f.cluster.Name); node.Machine {
		claim.Annotations[machineAnnotation] = aks.ID + "/agentPools/" + aks.MachinesPool + "/machines/" + vm.Machine
	}
	require.NoError(f.t, f.cluster.Client.Create(f.t.Context(), claim))
	claim.Status.ProviderID, claim.Status.ImageID = vm.ProviderID, vm.ImageID
	claim.StatusConditions().SetTrue(karpv1.ConditionTypeLaunched)
	require.NoError(f.t, f.cluster.Client.Status().Update(f.t.Context(), claim))
}

// It runs last, so the nodes have had time to drift or be collected.
func upstreamNodesWereAdopted(f azureFixture) {
	pool := f.name("adopted")
	adopted := f.runPods(pool, 2)
	f.requireUndrifted(adopted)
	require.Len(f.t, adopted.Claims, 2)
	f.requireLaunches(pool, 2)

	class := f.cluster.NodeClass(pool)
	require.NoError(f.t, f.cluster.Client.Patch(f.t.Context(), class, mergePatch(`{"spec": {"tags": {"team": "gold"}}}`)))
	for _, claim := range adopted.Claims {
		require.NotEqual(f.t, "v3", claim.Annotations[hashVersionAnnotation])
		require.Equal(f.t, class.GetAnnotations()[hashAnnotation], claim.Annotations[hashAnnotation])
		f.awaitTag(claim.Status.ProviderID, "team", "gold")
	}

	f.removePool(pool)
	for _, claim := range adopted.Claims {
		require.NoError(f.t, f.cluster.Client.Delete(f.t.Context(), &claim))
	}
	for _, claim := range adopted.Claims {
		f.awaitNothingLeftOf(&claim)
	}
}
