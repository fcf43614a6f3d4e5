// Package orphan says which machines have no claim.
package orphan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// clockSkew is how far the cloud's clock may lag the API server's.
const clockSkew = 2 * time.Minute

// Among returns the collectable machines that no claim records, or may yet record.
func Among(instances []*sawmillv1.Instance, claims []karpv1.NodeClaim) []*sawmillv1.Instance {
	recorded := sets.New[string]()
	var launching []*karpv1.NodeClaim
	for i := range claims {
		if id := claims[i].Status.ProviderID; id != "" {
			recorded.Insert(id)
		} else {
			launching = append(launching, &claims[i])
		}
	}
	return slices.DeleteFunc(slices.Clone(instances), func(instance *sawmillv1.Instance) bool {
		return !instance.GetCollectable() ||
			instance.GetState() == sawmillv1.InstanceState_INSTANCE_STATE_TERMINATING ||
			recorded.Has(instance.GetProviderId()) ||
			slices.ContainsFunc(launching, func(claim *karpv1.NodeClaim) bool { return couldOwn(claim, instance) })
	})
}

func couldOwn(claim *karpv1.NodeClaim, instance *sawmillv1.Instance) bool {
	if uid := instance.GetClaimUid(); uid != "" {
		return uid == string(claim.UID)
	}
	launched := instance.GetLaunchTime()
	return launched == nil || claim.CreationTimestamp.Time.Before(launched.AsTime().Add(clockSkew))
}
