package classes

import (
	"context"
	"errors"
	"fmt"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// stamp is a drift hash with its version.
type stamp struct{ hash, version string }

func stampOf(kind *nodeclass.Kind, object *metav1.ObjectMeta) stamp {
	return stamp{hash: object.Annotations[kind.GetHashAnnotation()], version: object.Annotations[kind.GetHashVersionAnnotation()]}
}

func (s stamp) put(kind *nodeclass.Kind, object *metav1.ObjectMeta) {
	metav1.SetMetaDataAnnotation(object, kind.GetHashAnnotation(), s.hash)
	metav1.SetMetaDataAnnotation(object, kind.GetHashVersionAnnotation(), s.version)
}

// stampHash brings the claims to the server's hash version, and only then the class. That adopts
// the nodes of another provider, or of an older server, without drifting them.
func (c *Controller) stampHash(ctx context.Context, class nodeclass.Class, answer *sawmillv1.ResolveNodeClassResponse) error {
	current := stamp{hash: answer.GetHash(), version: answer.GetHashVersion()}
	if current.hash == "" {
		return nil
	}
	claims, err := c.claimsOf(ctx, class)
	if err != nil {
		return err
	}
	var failures []error
	for i := range claims {
		failures = append(failures, c.restamp(ctx, class, &claims[i], current))
	}
	if err := errors.Join(failures...); err != nil || stampOf(class.Kind, &class.ObjectMeta) == current {
		return err
	}
	stamped := class.Clone()
	current.put(class.Kind, &stamped.ObjectMeta)
	if err := c.config.Kube.Patch(ctx, stamped.Object, changesSince(class.Object)); err != nil {
		return fmt.Errorf("writing the hash: %w", err)
	}
	*class.Content = *stamped.Content
	return nil
}

func (c *Controller) restamp(ctx context.Context, class nodeclass.Class, claim *karpv1.NodeClaim, current stamp) error {
	old := stampOf(class.Kind, &claim.ObjectMeta)
	awaitsLaunch := old == stamp{} && claim.Status.ProviderID == ""
	if old.version == current.version || awaitsLaunch {
		return nil
	}
	if old.hash != "" && isOutdated(claim, old, stampOf(class.Kind, &class.ObjectMeta)) {
		current.hash = old.hash
	}
	stamped := claim.DeepCopy()
	current.put(class.Kind, &stamped.ObjectMeta)
	if err := c.config.Kube.Patch(ctx, stamped, client.MergeFrom(claim)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("restamping claim %s: %w", claim.Name, err)
	}
	return nil
}

// isOutdated reports whether the class had changed since the claim's launch. The claim's condition decides
// only where the hashes cannot: Karpenter may have cleared it already, or set it for a cause that can pass.
func isOutdated(claim *karpv1.NodeClaim, ofClaim, ofClass stamp) bool {
	if ofClass.hash != "" && ofClaim.version == ofClass.version {
		return ofClaim.hash != ofClass.hash
	}
	return claim.StatusConditions(status.WithObservedOnly()).IsTrue(karpv1.ConditionTypeDrifted)
}
