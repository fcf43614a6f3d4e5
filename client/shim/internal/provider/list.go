package provider

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/convert"
	"sawmill.dev/sawmill/client/shim/internal/lookup"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const concurrentGets = 20

// List returns all of the cluster's machines, or an error.
func (p *Provider) List(ctx context.Context) ([]*karpv1.NodeClaim, error) {
	instances, err := p.config.Server.List(ctx)
	if err != nil {
		return nil, err
	}
	machines, listed := make([]*karpv1.NodeClaim, len(instances)), sets.New[string]()
	for i, instance := range instances {
		if machines[i], err = convert.Instance(instance); err != nil {
			return nil, err
		}
		listed.Insert(instance.GetProviderId())
	}
	missed, err := p.unlisted(ctx, listed)
	if err != nil {
		return nil, err
	}
	return append(machines, missed...), nil
}

// unlisted returns the claims' machines that exist although the list lacks them. A server that has
// just started may not see a new machine yet, and Karpenter deletes the claim of a missing one.
func (p *Provider) unlisted(ctx context.Context, listed sets.Set[string]) ([]*karpv1.NodeClaim, error) {
	claims, err := lookup.Launched(ctx, p.config.Cache, p.config.Classes)
	if err != nil {
		return nil, err
	}
	found := make([]*karpv1.NodeClaim, len(claims))
	gets, ctx := errgroup.WithContext(ctx)
	gets.SetLimit(concurrentGets)
	for i := range claims {
		id, uid := claims[i].Status.ProviderID, claims[i].UID
		if listed.Has(id) {
			continue
		}
		gets.Go(func() (err error) {
			found[i], err = p.get(ctx, id, uid)
			if refusedForGood(err) {
				// Listing it spares its claim, as an error would, and holds up no other's collection.
				found[i] = &karpv1.NodeClaim{Status: karpv1.NodeClaimStatus{ProviderID: id}}
			} else if cloudprovider.IgnoreNodeClaimNotFoundError(err) != nil {
				return fmt.Errorf("confirming that the unlisted %s is gone: %w", id, err)
			}
			return nil
		})
	}
	if err := gets.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(machine *karpv1.NodeClaim) bool { return machine == nil }), nil
}

// refusedForGood says whether the server will never answer for this one machine.
func refusedForGood(err error) bool {
	reason := sawmill.ReasonOf(err)
	return reason == sawmillv1.ErrorReason_ERROR_REASON_NOT_OWNED || reason == sawmillv1.ErrorReason_ERROR_REASON_INVALID_REQUEST
}
