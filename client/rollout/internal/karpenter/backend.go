// Package karpenter is the backend of NodePools. Karpenter replaces their nodes, and the backend
// paces it through the NodePool's disruption budgets.
package karpenter

import (
	"cmp"
	"context"
	"fmt"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/internal/storedclass"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

var nodePoolKind = schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"}

// Backend is a pool.Backend.
type Backend struct {
	Kube          client.Client
	Groups        sawmillv1.NodeGroupServiceClient
	Cluster, Pool string
	// Change is what Roll applies first.
	Change Change
}

// Exists says whether the cluster has the NodePool.
func (b Backend) Exists(ctx context.Context) (bool, error) {
	_, err := b.nodePool(ctx, b.Pool)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, client.IgnoreNotFound(err)
}

// nodePool is unstructured, so that a write keeps unknown fields and the user's spelling of durations.
func (b Backend) nodePool(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	return b.object(ctx, nodePoolKind, name)
}

func (b Backend) object(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := b.Kube.Get(ctx, client.ObjectKey{Name: name}, object); err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", kind.Kind, name, err)
	}
	return object, nil
}

func (b Backend) nodeClass(ctx context.Context, ref *karpv1.NodeClassReference) (*unstructured.Unstructured, error) {
	mapping, err := b.Kube.RESTMapper().RESTMapping(ref.GroupKind())
	if err != nil {
		return nil, fmt.Errorf("the nodeClassRef of NodePool %s: %w", b.Pool, err)
	}
	return b.object(ctx, mapping.GroupVersionKind, ref.Name)
}

func typed(object *unstructured.Unstructured) (*karpv1.NodePool, error) {
	nodePool := &karpv1.NodePool{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, nodePool); err != nil {
		return nil, fmt.Errorf("reading NodePool %s: %w", object.GetName(), err)
	}
	if nodePool.Spec.Template.Spec.NodeClassRef == nil {
		return nil, fmt.Errorf("NodePool %s has no spec.template.spec.nodeClassRef", object.GetName())
	}
	return nodePool, nil
}

// view is one look at the pool.
type view struct {
	pool.Pool
	nodePool *karpv1.NodePool
	// class is nil if it does not exist.
	class *unstructured.Unstructured
	// claims leaves out trial claims.
	claims map[string]*karpv1.NodeClaim
}

// Get returns the pool.
func (b Backend) Get(ctx context.Context) (pool.Pool, error) {
	v, err := b.look(ctx)
	return v.Pool, err
}

func (b Backend) look(ctx context.Context) (view, error) {
	object, err := b.nodePool(ctx, b.Pool)
	if err != nil {
		return view{}, err
	}
	nodePool, err := typed(object)
	if err != nil {
		return view{}, err
	}
	class, err := b.nodeClass(ctx, nodePool.Spec.Template.Spec.NodeClassRef)
	if client.IgnoreNotFound(err) != nil {
		return view{}, err
	}
	return b.judge(ctx, nodePool, class, unresolved(nodePool, class))
}

// unresolved says why a class cannot be judged against yet, or nothing.
func unresolved(nodePool *karpv1.NodePool, class *unstructured.Unstructured) string {
	ref := nodePool.Spec.Template.Spec.NodeClassRef
	if class == nil {
		return fmt.Sprintf("%s %s does not exist", ref.Kind, ref.Name)
	}
	switch ready := storedclass.Ready(class); {
	case ready == nil:
		return fmt.Sprintf("the shim has not resolved %s %s yet", ref.Kind, ref.Name)
	case ready.Status != metav1.ConditionTrue:
		return fmt.Sprintf("%s %s is not ready: %s", ref.Kind, ref.Name, ready.Message)
	}
	return ""
}

// judge does not rely on the Drifted condition alone. That lags a change, and a rollout that
// trusted it could end before it began, and leave the change to Karpenter untried.
func (b Backend) judge(ctx context.Context, nodePool *karpv1.NodePool, class *unstructured.Unstructured, unjudged string) (view, error) {
	v := view{nodePool: nodePool, class: class, claims: map[string]*karpv1.NodeClaim{}}
	v.Pool = pool.Pool{Name: b.Pool, Profile: pool.Karpenter, Unjudged: unjudged}
	if replicas := nodePool.Spec.Replicas; replicas != nil {
		v.Sizes = &pool.Sizes{Min: int(*replicas), Desired: int(*replicas), Max: int(*replicas)}
	}
	var claims karpv1.NodeClaimList
	if err := b.Kube.List(ctx, &claims, client.MatchingLabels{karpv1.NodePoolLabelKey: b.Pool}); err != nil {
		return view{}, fmt.Errorf("listing NodeClaims: %w", err)
	}
	if unjudged != "" {
		class = nil
	}
	machines, err := b.machines(ctx, class)
	if err != nil {
		return view{}, err
	}
	registered, err := pool.ListRegistered(ctx, b.Kube)
	if err != nil {
		return view{}, err
	}
	differences := map[string]string{}
	for _, machine := range machines {
		v.Machines, differences[machine.GetProviderId()] = append(v.Machines, machine.GetProviderId()), pool.Differences(machine)
	}
	hash := nodePool.Hash()
	for i := range claims.Items {
		claim := &claims.Items[i]
		if metav1.HasLabel(claim.ObjectMeta, trialLabel) {
			continue
		}
		node := join(registered, claim)
		node.Outdated = cmp.Or(templateDifference(nodePool, hash, claim), differences[node.ProviderID], driftReason(claim))
		v.Nodes, v.claims[claim.Name] = append(v.Nodes, node), claim
	}
	return v, nil
}

// machines returns the pool's machines, judged against the class if there is one.
func (b Backend) machines(ctx context.Context, class *unstructured.Unstructured) ([]*sawmillv1.PoolMachine, error) {
	request := &sawmillv1.GetPoolRequest{Cluster: b.Cluster, Pool: b.Pool, Profile: sawmillv1.PoolProfile_POOL_PROFILE_KARPENTER}
	if class != nil {
		var err error
		if request.NodeClass, err = storedclass.Message(class); err != nil {
			return nil, fmt.Errorf("%s %s: %w", class.GetKind(), class.GetName(), err)
		}
	}
	got, err := b.Groups.GetPool(ctx, request)
	return got.GetPool().GetMachines(), err
}

func join(registered pool.Registered, claim *karpv1.NodeClaim) pool.Node {
	node := pool.Node{
		Claim: claim.Name, ProviderID: claim.Status.ProviderID, Zone: claim.Labels[corev1.LabelTopologyZone], Leaving: claim.DeletionTimestamp != nil,
	}
	if node.ProviderID == "" {
		node.Unready = explained("it has not launched", claim, karpv1.ConditionTypeLaunched)
	}
	node = registered.Join(node)
	if node.Ready && !condition(claim, karpv1.ConditionTypeInitialized).IsTrue() {
		node.Ready, node.Unready = false, explained("it is not initialized", claim, karpv1.ConditionTypeInitialized)
	}
	return node
}

func templateDifference(nodePool *karpv1.NodePool, hash string, claim *karpv1.NodeClaim) string {
	if claim.Annotations[karpv1.NodePoolHashVersionAnnotationKey] == karpv1.NodePoolHashVersion &&
		cmp.Or(claim.Annotations[karpv1.NodePoolHashAnnotationKey], hash) != hash {
		return "NodePool template"
	}
	// Until it has launched, a claim lacks the labels that requirements ask for.
	if condition(claim, karpv1.ConditionTypeLaunched).IsTrue() && !meetsRequirements(nodePool, claim) {
		return "NodePool requirements"
	}
	return ""
}

func meetsRequirements(nodePool *karpv1.NodePool, claim *karpv1.NodeClaim) bool {
	required := scheduling.NewNodeSelectorRequirementsWithMinValues(nodePool.Spec.Template.Spec.Requirements...)
	return scheduling.NewLabelRequirements(claim.Labels).Compatible(required) == nil
}

func driftReason(claim *karpv1.NodeClaim) string {
	if drifted := condition(claim, karpv1.ConditionTypeDrifted); drifted.IsTrue() {
		return cmp.Or(drifted.Reason, karpv1.ConditionTypeDrifted)
	}
	return ""
}

func condition(claim *karpv1.NodeClaim, kind string) *status.Condition {
	return claim.StatusConditions(status.WithObservedOnly()).Get(kind)
}

// complaint is what Karpenter has said of a condition, once it has looked at it.
func complaint(claim *karpv1.NodeClaim, kind string) string {
	if c := condition(claim, kind); c != nil && c.Reason != "AwaitingReconciliation" {
		return c.Message
	}
	return ""
}

func explained(fact string, claim *karpv1.NodeClaim, kind string) string {
	if cause := complaint(claim, kind); cause != "" {
		return fact + ": " + cause
	}
	return fact
}
