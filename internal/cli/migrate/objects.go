package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/providers"
)

const changeClassFirst = "change the NodeClass while upstream still runs; that may replace its nodes"

// judgeObjects reads the NodeClasses, NodePools and claims, and finds the faults that need no cloud.
func (c *check) judgeObjects(ctx context.Context) (err error) {
	if c.classes, err = c.kube.Objects(ctx, c.cloud.classKind()); err != nil {
		return fmt.Errorf("listing the NodeClasses: %w", err)
	}
	for i := range c.classes {
		if err := c.judgeClass(&c.classes[i]); err != nil {
			return err
		}
	}
	pools, err := c.kube.Objects(ctx, kubeview.KarpenterV1.WithKind("NodePool"))
	if err != nil {
		return fmt.Errorf("listing NodePools: %w", err)
	}
	for i := range pools {
		if err := c.judgePool(&pools[i]); err != nil {
			return err
		}
	}
	if c.nodes, err = c.kube.Nodes(ctx); err != nil {
		return err
	}
	c.judgeHosts()
	claims, err := c.kube.Claims(ctx)
	if err != nil {
		return err
	}
	claims = slices.DeleteFunc(claims, func(claim karpv1.NodeClaim) bool { return !c.isOurs(claim.Spec.NodeClassRef) })
	if c.launched = kubeview.Launched(claims); len(c.launched) < len(claims) {
		c.addf(Warning, claimsSubject, "swap when none is; a launch that is cut short may leave a machine for the shim to collect",
			"%s being launched or deleted, and not judged", plural.Count(len(claims)-len(c.launched), "claim"))
	}
	c.judgeHashes()
	return nil
}

// judgeHosts warns if only Fargate could run the shim, which keeps off Karpenter's nodes.
func (c *check) judgeHosts() {
	fargate := false
	for _, node := range c.nodes {
		switch labels := node.GetLabels(); {
		case labels["eks.amazonaws.com/compute-type"] == "fargate":
			fargate = true
		case labels[karpv1.NodePoolLabelKey] == "":
			return
		}
	}
	if fargate {
		c.addf(Warning, "Fargate", "add a Fargate profile for the shim's namespace; a server there needs one too, and IRSA",
			"every node is Fargate's or Karpenter's, so the shim's pods have nowhere to run")
	}
}

// isOurs is false for what another provider in the cluster looks after.
func (c *check) isOurs(ref *karpv1.NodeClassReference) bool {
	return ref != nil && ref.Kind == c.cloud.kind.Kind && ref.Group == c.cloud.kind.Group
}

func (c *check) class(name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(c.classes, func(class unstructured.Unstructured) bool { return class.GetName() == name }); i >= 0 {
		return &c.classes[i]
	}
	return nil
}

func classSubject(class *unstructured.Unstructured) string {
	return class.GetKind() + " " + class.GetName()
}

func (c *check) judgeClass(class *unstructured.Unstructured) error {
	spec, _, err := unstructured.NestedMap(class.Object, "spec")
	if err != nil {
		return fmt.Errorf("reading the %s: %w", classSubject(class), err)
	}
	encoded := json.RawMessage("{}")
	if spec != nil {
		if encoded, err = json.Marshal(spec); err != nil {
			return fmt.Errorf("reading the %s: %w", classSubject(class), err)
		}
	}
	source := providers.NodeClass{Kind: class.GetKind(), Name: class.GetName(), UID: string(class.GetUID()), Annotations: class.GetAnnotations(), Spec: encoded}
	if fault := c.cloud.checkClass(source); fault != nil {
		c.refused[class.GetName()] = true
		c.addf(Blocker, classSubject(class), changeClassFirst, "Sawmill would refuse it: %v", fault)
	}
	return nil
}

func (c *check) judgePool(object *unstructured.Unstructured) error {
	var pool karpv1.NodePool
	subject := "NodePool " + object.GetName()
	// A newer status does no harm.
	delete(object.Object, "status")
	unknown := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &pool, true)
	if unknown != nil && !runtime.IsStrictDecodingError(unknown) {
		return fmt.Errorf("reading the %s: %w", subject, unknown)
	}
	switch ref := pool.Spec.Template.Spec.NodeClassRef; {
	case !c.isOurs(ref):
		c.addf(Warning, subject, "see that its own provider goes on running", "its NodeClass is no %s, so the shim leaves it alone", c.cloud.kind.Kind)
		return nil
	case unknown != nil:
		c.addf(Blocker, subject, "remove those fields, or use a newer Sawmill", "the shim's Karpenter would ignore part of it: %v", unknown)
	case c.class(ref.Name) == nil:
		c.addf(Warning, subject, "create it, or delete the NodePool", "its %s %s does not exist, so it launches nothing under either provider", ref.Kind, ref.Name)
	}
	c.pools = append(c.pools, pool)
	return nil
}

// judgeHashes follows the shim, which restamps a claim with its own hash unless that differed from its class's.
func (c *check) judgeHashes() {
	kind := c.cloud.kind
	var unfamiliar []string
	for i := range c.launched {
		claim := &c.launched[i]
		c.fates[claim.Name] = &Claim{Name: claim.Name, NodePool: claim.Labels[karpv1.NodePoolLabelKey], ProviderID: claim.Status.ProviderID}
		version := claim.Annotations[kind.HashVersionAnnotation]
		if version != "" && version != c.cloud.hashVersion {
			unfamiliar = append(unfamiliar, version)
		}
		pool := c.poolOf(claim)
		if pool == nil {
			continue
		}
		if marked := claim.StatusConditions().Get(karpv1.ConditionTypeDrifted); marked.IsTrue() {
			c.decide(claim, AlreadyDrifted, marked.Reason)
		}
		if class := c.class(claim.Spec.NodeClassRef.Name); class != nil && hashesDiffer(claim.Annotations, class.GetAnnotations(), kind.HashAnnotation, kind.HashVersionAnnotation) {
			c.decide(claim, AlreadyDrifted, "NodeClassDrift")
		}
		const hash, hashVersion = karpv1.NodePoolHashAnnotationKey, karpv1.NodePoolHashVersionAnnotationKey
		if hashesDiffer(claim.Annotations, pool.Annotations, hash, hashVersion) {
			c.decide(claim, AlreadyDrifted, poolDrifted)
		}
		if hashesDiffer(claim.Annotations, map[string]string{hash: pool.Hash(), hashVersion: karpv1.NodePoolHashVersion}, hash, hashVersion) {
			c.decide(claim, Drifts, poolDrifted)
		}
	}
	if len(unfamiliar) > 0 {
		c.addf(Warning, claimsSubject, "if a change to a NodeClass is still to reach them, let upstream finish first",
			"%s with a NodeClass hash of version %s, where upstream's %s has %s; a hash of another version than Sawmill's is adopted, never compared",
			plural.Count(len(unfamiliar), "claim"), suggest.List(unfamiliar), c.cloud.release, c.cloud.hashVersion)
	}
}

// poolOf is nil for a claim that Karpenter never checks for drift.
func (c *check) poolOf(claim *karpv1.NodeClaim) *karpv1.NodePool {
	if i := slices.IndexFunc(c.pools, func(pool karpv1.NodePool) bool { return pool.Name == claim.Labels[karpv1.NodePoolLabelKey] }); i >= 0 {
		return &c.pools[i]
	}
	return nil
}

// hashesDiffer compares two objects' annotations as Karpenter does.
func hashesDiffer(a, b map[string]string, hash, version string) bool {
	return a[hash] != "" && b[hash] != "" && a[version] == b[version] && a[hash] != b[hash]
}
