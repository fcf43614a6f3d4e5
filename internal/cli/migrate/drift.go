package migrate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/suggest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// judgeDrift asks what Karpenter asks, in its order: whether the catalog has the claim's offering, and then the provider.
func (r rehearsal) judgeDrift(ctx context.Context, class *sawmillv1.NodeClass, claims []karpv1.NodeClaim) error {
	catalog, err := r.server.Provisioning().GetInstanceTypes(ctx, &sawmillv1.GetInstanceTypesRequest{Cluster: r.Cluster, NodeClass: class, ClusterInfo: r.info})
	if err != nil {
		return err
	}
	types := map[string]*sawmillv1.InstanceType{}
	for _, listed := range catalog.GetInstanceTypes() {
		types[listed.GetName()] = listed
	}
	var resized []string
	for i := range claims {
		claim := &claims[i]
		listed := types[claim.Labels[corev1.LabelInstanceTypeStable]]
		if !slices.ContainsFunc(listed.GetOfferings(), func(offering *sawmillv1.Offering) bool { return r.sells(offering, claim.Labels) }) {
			r.decide(claim, Drifts, typeNotFound)
		} else if has, gets := claim.Status.Capacity.Pods(), listed.GetCapacity()[string(corev1.ResourcePods)]; !has.IsZero() && has.String() != gets {
			resized = append(resized, listed.GetName()+" from "+has.String()+" to "+gets)
		}
	}
	if len(resized) > 0 {
		r.addf(Warning, class.GetKind()+" "+class.GetName(), "compare the server's config with the proposed one, such as reservedENIs or the network plugin",
			"new nodes would have another limit of pods: %s", suggest.List(resized))
	}

	request := &sawmillv1.PreviewDriftRequest{Cluster: r.Cluster, NodeClass: class, ProposedNodeClass: class, ClusterInfo: r.info}
	previewed, err := kubeview.PreviewDrift(ctx, r.server.Diagnostics(), request, claims, r.nodes)
	for i, drift := range previewed.GetClaims() {
		if drift.GetFault() != "" {
			r.decide(&claims[i], Undecided, drift.GetFault())
		} else if drift.GetCurrentReason() != "" {
			r.decide(&claims[i], Drifts, drift.GetCurrentReason())
		}
	}
	return err
}

// sells reports whether a claim could have come from an offering. Like Karpenter, it allows for a reservation that has ended.
func (r rehearsal) sells(offering *sawmillv1.Offering, claimed map[string]string) bool {
	offered := map[string]string{corev1.LabelTopologyZone: offering.GetZone(), karpv1.CapacityTypeLabelKey: offering.GetCapacityType()}
	maps.Copy(offered, offering.GetLabels())
	reserved := claimed[karpv1.CapacityTypeLabelKey] == karpv1.CapacityTypeReserved
	for key, value := range offered {
		has, labelled := claimed[key]
		has = cmp.Or(r.provider.GetLabelValueAliases()[key].GetAliases()[has], has)
		lapsed := reserved && (slices.Contains(r.provider.GetReservationLabels(), key) || (key == karpv1.CapacityTypeLabelKey && value == karpv1.CapacityTypeOnDemand))
		if labelled && has != value && !lapsed {
			return false
		}
	}
	return true
}
