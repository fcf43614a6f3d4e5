package classes_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/shimtest"
)

func stamp(hash, version string) map[string]string {
	return map[string]string{shimtest.HashKey: hash, shimtest.HashVersionKey: version}
}

func stamped(name, hash, version string) *karpv1.NodeClaim {
	claim := shimtest.Claim(name)
	claim.Annotations = stamp(hash, version)
	return claim
}

func TestANewHashVersionAdoptsClaimsWithoutDrift(t *testing.T) {
	current, ancient := stamped("current", "old", "theirs"), stamped("ancient", "other", "ancient")
	oldImage, drifted := stamped("old-image", "old", "theirs"), stamped("drifted", "other", "ancient")
	oldImage.StatusConditions().SetTrue(karpv1.ConditionTypeDrifted)
	drifted.StatusConditions().SetTrue(karpv1.ConditionTypeDrifted)
	outdated, ours := stamped("outdated", "older", "theirs"), stamped("ours", "earlier", "ours")
	pending := shimtest.PendingClaim("pending")
	r := newRig(t, current, ancient, oldImage, drifted, outdated, ours, pending)
	r.cluster.EditClass(func(c nodeclass.Class) { c.Annotations = stamp("old", "theirs") })
	r.reconcile()

	require.Equal(t, stamp("new", "ours"), r.cluster.Class().Annotations)
	for claim, want := range map[*karpv1.NodeClaim]map[string]string{
		current:  stamp("new", "ours"),
		ancient:  stamp("new", "ours"),
		oldImage: stamp("new", "ours"),
		drifted:  stamp("other", "ours"),
		outdated: stamp("older", "ours"),
		ours:     stamp("earlier", "ours"),
		pending:  nil,
	} {
		r.cluster.Reload(claim)
		require.Equal(t, want, claim.Annotations, claim.Name)
	}
}

func TestTheClassIsStampedOnlyAfterItsClaims(t *testing.T) {
	r := newRig(t, stamped("a", "old", "theirs"))
	r.cluster.EditClass(func(c nodeclass.Class) { c.Annotations = stamp("old", "theirs") })
	r.kube = interceptor.NewClient(r.cluster, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
			if _, isClaim := o.(*karpv1.NodeClaim); isClaim {
				return errors.New("refused")
			}
			return c.Patch(ctx, o, patch, opts...)
		},
	})
	_, err := r.try()
	require.ErrorContains(t, err, "refused")
	require.Equal(t, stamp("old", "theirs"), r.cluster.Class().Annotations)
	require.True(t, r.cluster.Class().Ready().IsTrue(), "the status does not wait for the hash")
}
