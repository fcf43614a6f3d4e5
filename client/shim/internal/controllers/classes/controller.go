// Package classes keeps each NodeClass's status, hash and finalizer.
package classes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/reasonable"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	readyInterval    = time.Minute
	notReadyInterval = 5 * time.Second
	conflictInterval = 200 * time.Millisecond
	// catalogTimeout outlasts a new server's wait for prices.
	catalogTimeout = 45 * time.Second
	workers        = 10
)

// Config sets up a Controller.
type Config struct {
	Kind        *nodeclass.Kind
	Server      *sawmill.Client
	Kube        client.Client
	Classes     *nodeclass.Reader
	Catalogs    *catalog.Store
	ClusterInfo func() *sawmillv1.ClusterInfo
	Recorder    events.Recorder
}

// Controller reconciles the NodeClasses of one kind.
type Controller struct{ config Config }

// New returns a Controller.
func New(config Config) *Controller { return &Controller{config: config} }

// Register adds the controller to a manager.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).
		Named("sawmill."+strings.ToLower(c.config.Kind.GetKind())).
		For(c.config.Kind.New(), builder.WithPredicates(predicate.Funcs{UpdateFunc: c.Concerns})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: reasonable.RateLimiter()}).
		Complete(c)
}

// Concerns says whether an update needs a reconcile at once. Deletion changes the generation too,
// but `kubectl replace` can drop the finalizer and the hash without doing so.
func (c *Controller) Concerns(update event.UpdateEvent) bool {
	before, after, kind := update.ObjectOld, update.ObjectNew, c.config.Kind
	dropped := func(annotation string) bool {
		return before.GetAnnotations()[annotation] != "" && after.GetAnnotations()[annotation] == ""
	}
	return before.GetGeneration() != after.GetGeneration() || dropped(kind.GetHashAnnotation()) || dropped(kind.GetHashVersionAnnotation()) ||
		(controllerutil.ContainsFinalizer(before, kind.GetFinalizer()) && !controllerutil.ContainsFinalizer(after, kind.GetFinalizer()))
}

// Reconcile resolves a class, or lets it go once it is deleted and unused.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	class := c.config.Kind.Wrap(c.config.Kind.New())
	if err := c.config.Kube.Get(ctx, request.NamespacedName, class.Object); err != nil {
		if apierrors.IsNotFound(err) {
			c.config.Classes.Memory.Forget(nodeclass.Key{Kind: c.config.Kind.GetKind(), Name: request.Name})
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	step := c.resolve
	if !class.DeletionTimestamp.IsZero() {
		step = c.finalize
	}
	next, err := step(ctx, class)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictInterval}, nil
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// resolve returns when to resolve the class again.
func (c *Controller) resolve(ctx context.Context, class nodeclass.Class) (time.Duration, error) {
	// The finalizer comes first, because resolving may create things in the cloud.
	stored := class.Clone()
	if controllerutil.AddFinalizer(class.Object, class.Kind.GetFinalizer()) {
		if err := c.config.Kube.Patch(ctx, class.Object, changesSince(stored.Object)); err != nil {
			return 0, fmt.Errorf("adding the finalizer: %w", err)
		}
	}
	message, err := c.config.Classes.Message(class)
	if err != nil {
		return 0, err
	}
	answer, err := c.config.Server.Provisioning().ResolveNodeClass(ctx, &sawmillv1.ResolveNodeClassRequest{
		Cluster: c.config.Server.Cluster(), NodeClass: message, ClusterInfo: c.config.ClusterInfo(),
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "failed resolving NodeClass")
		return notReadyInterval, c.reportFailure(ctx, class, err)
	}
	if readiness(answer) == statusTrue && !class.Ready().IsTrue() {
		c.awaitCatalog(ctx, class)
	}
	// A claim that cannot be restamped must not hold up the status.
	if err := errors.Join(c.stampHash(ctx, class, answer), c.report(ctx, class, answer)); err != nil {
		return 0, err
	}
	if readiness(answer) == statusTrue {
		return readyInterval, nil
	}
	return notReadyInterval, nil
}

// awaitCatalog keeps a class from turning ready without instance types. Karpenter would skip its
// pools, and give pods to those of a lower weight or try again only after 10 seconds.
func (c *Controller) awaitCatalog(ctx context.Context, class nodeclass.Class) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	c.config.Catalogs.Await(ctx, class.Key(), catalog.RevisionOf(class))
}

// finalize returns when to look at the class again, or zero.
func (c *Controller) finalize(ctx context.Context, class nodeclass.Class) (time.Duration, error) {
	if !controllerutil.ContainsFinalizer(class.Object, class.Kind.GetFinalizer()) {
		return 0, nil
	}
	claims, err := c.claimsOf(ctx, class)
	if err != nil {
		return 0, err
	}
	if len(claims) > 0 {
		c.config.Recorder.Publish(events.Event{
			InvolvedObject: class.Object,
			Type:           corev1.EventTypeNormal,
			Reason:         "WaitingOnNodeClaimTermination",
			Message:        fmt.Sprintf("Deletion waits for the NodeClaims of this class: %d left, such as %s", len(claims), claims[0].Name),
			DedupeValues:   []string{string(class.UID)},
		})
		return notReadyInterval, nil
	}
	message, err := c.config.Classes.Message(class)
	if err != nil {
		return 0, err
	}
	if _, err := c.config.Server.Provisioning().ReleaseNodeClass(ctx, &sawmillv1.ReleaseNodeClassRequest{
		Cluster: c.config.Server.Cluster(), NodeClass: message,
	}); err != nil {
		return 0, fmt.Errorf("releasing the cloud resources of %s: %w", class.Key(), err)
	}
	stored := class.Clone()
	controllerutil.RemoveFinalizer(class.Object, class.Kind.GetFinalizer())
	return 0, c.config.Kube.Patch(ctx, class.Object, changesSince(stored.Object))
}

// claimsOf returns claims that are shared with the informer cache: copy one before editing it.
func (c *Controller) claimsOf(ctx context.Context, class nodeclass.Class) ([]karpv1.NodeClaim, error) {
	var claims karpv1.NodeClaimList
	if err := c.config.Kube.List(ctx, &claims, nodeclaimutils.ForNodeClass(class.Object), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the claims of %s: %w", class.Key(), err)
	}
	return claims.Items, nil
}

// changesSince is a merge patch that also removes keys, and fails if another writer came between.
func changesSince(stored client.Object) client.Patch {
	return client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})
}
