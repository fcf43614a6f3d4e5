package karpenter

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client/rollout/internal/pool"
)

func TestATrialKeepsANodesArchitectureOnlyIfTheClassBootsIt(t *testing.T) {
	class, nodePool := &unstructured.Unstructured{}, &karpv1.NodePool{}
	require.NoError(t, class.UnmarshalJSON([]byte(`{"kind": "Class", "status": {"amis": [
		{"requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]}]}}`)))
	nodePool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Kind: "Class", Name: "class"}
	for arch, want := range map[string][]karpv1.NodeSelectorRequirementWithMinValues{
		"amd64": {{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"amd64"}}},
		"arm64": nil,
	} {
		claim := &karpv1.NodeClaim{}
		claim.Labels = map[string]string{corev1.LabelArchStable: arch}
		v := view{
			Pool:     pool.Pool{Nodes: []pool.Node{{Claim: "a", Ready: true, Outdated: "image"}}},
			nodePool: nodePool, class: class, claims: map[string]*karpv1.NodeClaim{"a": claim},
		}
		require.Equal(t, want, v.trialClaim().Spec.Requirements, arch)
	}
}
