package migrate

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/orphan"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/suggest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// maxLookups bounds the cloud calls that a server with the wrong account would be made to spend.
const maxLookups = 50

// judgeMachines matches the claims with the server's list, both ways.
func (r rehearsal) judgeMachines(ctx context.Context) {
	const subject = "orphans"
	machines, err := r.server.List(ctx)
	if err != nil {
		r.addf(Unchecked, subject, tryAgain, "listing the machines: %v", err)
		r.undecide(r.launched, "the machines cannot be listed")
		return
	}
	listed, lookups := sets.New[string](), 0
	for _, machine := range machines {
		listed.Insert(machine.GetProviderId())
	}
	for i := range r.launched {
		switch claim := &r.launched[i]; {
		case listed.Has(claim.Status.ProviderID):
		case lookups < maxLookups:
			lookups++
			r.lookUp(ctx, claim)
		default:
			r.decide(claim, NotFound, "its list lacks it")
		}
	}

	// As in the shim, the claims are listed after the machines, so that a new machine's is among them.
	claims, err := r.kube.Claims(ctx)
	if err != nil {
		r.addf(Unchecked, subject, tryAgain, "%v", err)
		return
	}
	for _, machine := range orphan.Among(machines, claims) {
		r.Orphans = append(r.Orphans, machine.GetProviderId())
	}
	if len(r.Orphans) == 0 {
		r.addf(OK, subject, "", "of %s, the shim would collect none", plural.Count(len(machines), "machine"))
		return
	}
	r.addf(Blocker, subject, "see that --cluster and --context mean one cluster; then terminate them, or remove the tags that make them Karpenter's. "+
		"One that has just lost its claim is listed until the server's next refresh",
		"the shim would terminate %s without a NodeClaim: %s", plural.Count(len(r.Orphans), "machine"), suggest.List(r.Orphans))
}

// lookUp asks for a machine that the list lacks, which may only be new.
func (r rehearsal) lookUp(ctx context.Context, claim *karpv1.NodeClaim) {
	found, err := r.server.Provisioning().Get(ctx, &sawmillv1.GetRequest{Cluster: r.Cluster, ProviderId: claim.Status.ProviderID, ClaimUid: string(claim.UID)})
	switch reason := client.ReasonOf(err); {
	case err == nil && found.GetInstance().GetProviderId() != claim.Status.ProviderID:
		r.decide(claim, NotFound, "it spells the provider ID in another way")
	case err == nil:
	case reason == sawmillv1.ErrorReason_ERROR_REASON_INSTANCE_NOT_FOUND:
		r.decide(claim, NotFound, "its account and region have no such machine")
	case reason == sawmillv1.ErrorReason_ERROR_REASON_NOT_OWNED:
		r.decide(claim, NotFound, fmt.Sprintf("it is not tagged for %s, or lies elsewhere", r.Cluster))
	case reason == sawmillv1.ErrorReason_ERROR_REASON_INVALID_REQUEST:
		r.decide(claim, NotFound, "the provider ID is none of its cloud's")
	default:
		r.decide(claim, Undecided, err.Error())
	}
}
