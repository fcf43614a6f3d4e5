package kubeview

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/storedclaim"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// claimsPerPreview is the most that the RPC takes.
const claimsPerPreview = 100

// Launched returns the claims that have a machine and are not being deleted.
func Launched(claims []karpv1.NodeClaim) []karpv1.NodeClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(c karpv1.NodeClaim) bool { return c.Status.ProviderID == "" || c.DeletionTimestamp != nil })
}

// OfClass returns the claims of one NodeClass.
func OfClass(claims []karpv1.NodeClaim, kind, name string) []karpv1.NodeClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(claim karpv1.NodeClaim) bool {
		ref := claim.Spec.NodeClassRef
		return ref == nil || ref.Kind != kind || ref.Name != name
	})
}

// WidestClaim returns the claim that stands for all that a NodePool allows.
func WidestClaim(pool *karpv1.NodePool) *karpv1.NodeClaim {
	claim, template := &karpv1.NodeClaim{}, pool.Spec.Template
	claim.Name, claim.Labels = pool.Name, map[string]string{karpv1.NodePoolLabelKey: pool.Name}
	claim.Spec.NodeClassRef, claim.Spec.Requirements = template.Spec.NodeClassRef, slices.Clone(template.Spec.Requirements)
	for _, key := range slices.Sorted(maps.Keys(template.Labels)) {
		claim.Labels[key] = template.Labels[key]
		claim.Spec.Requirements = append(claim.Spec.Requirements,
			karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{template.Labels[key]}})
	}
	return claim
}

// PreviewDrift has the server judge any number of claims, which it puts in the request. nodes is by provider ID.
func PreviewDrift(
	ctx context.Context, server sawmillv1.DiagnosticsServiceClient, request *sawmillv1.PreviewDriftRequest,
	claims []karpv1.NodeClaim, nodes map[string]*sawmillv1.Node,
) (*sawmillv1.PreviewDriftResponse, error) {
	whole := &sawmillv1.PreviewDriftResponse{}
	for first := true; first || len(claims) > 0; first = false {
		batch := claims[:min(len(claims), claimsPerPreview)]
		claims, request.Claims = claims[len(batch):], nil
		for i := range batch {
			claim := storedclaim.Message(&batch[i])
			// Drift reads none, and they may list hundreds of types.
			claim.Requirements = nil
			request.Claims = append(request.Claims, &sawmillv1.LaunchedClaim{NodeClaim: claim, Node: nodes[claim.GetProviderId()]})
		}
		part, err := server.PreviewDrift(ctx, request)
		if err != nil {
			return nil, err
		}
		if len(part.GetClaims()) != len(batch) {
			return nil, fmt.Errorf("the server judged %d of %d claims", len(part.GetClaims()), len(batch))
		}
		whole.Changes, whole.Claims = part.GetChanges(), append(whole.Claims, part.GetClaims()...)
	}
	return whole, nil
}
