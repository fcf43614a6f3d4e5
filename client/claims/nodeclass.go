package claims

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/internal/storedclass"
	"sawmill.dev/sawmill/internal/suggest"
)

// Cloud decides the kind of NodeClass.
type Cloud string

// The clouds. Each is also the scheme of its nodes' provider IDs.
const (
	AWS   Cloud = "aws"
	Azure Cloud = "azure"
)

const (
	defaultClass = "default"
	// sample is how many objects are read to find out the cloud.
	sample = 20
)

var classKinds = map[Cloud]schema.GroupVersionKind{
	AWS:   {Group: "karpenter.k8s.aws", Version: "v1", Kind: "EC2NodeClass"},
	Azure: {Group: "karpenter.azure.com", Version: "v1beta1", Kind: "AKSNodeClass"},
}

// HasNodeClass reports whether the cluster has a NodeClass of its cloud with that name.
func (c *Client) HasNodeClass(ctx context.Context, name string) (bool, error) {
	kind, err := c.classKind(ctx)
	if err != nil {
		return false, err
	}
	class, err := c.getClass(ctx, kind, name)
	return class != nil, err
}

// DefaultNodeClass returns the NodeClass "default" as EnsureDefaultNodeClass would make it. It changes nothing.
func (c *Client) DefaultNodeClass(ctx context.Context) (*unstructured.Unstructured, error) {
	kind, err := c.classKind(ctx)
	if err != nil {
		return nil, err
	}
	// Unlike a numbered release, "Ubuntu" has an image for every version of Kubernetes.
	spec := map[string]any{"imageFamily": "Ubuntu"}
	if kind == classKinds[AWS] {
		if c.config.EKSCluster == "" {
			return nil, errorf(InvalidRequest, "there is no EC2NodeClass %q, and making it takes the EKS cluster's name; give that, or name another NodeClass", defaultClass)
		}
		discovered := func() []any {
			return []any{map[string]any{"tags": map[string]any{"karpenter.sh/discovery": c.config.EKSCluster}}}
		}
		spec = map[string]any{
			"role":                       "KarpenterNodeRole-" + c.config.EKSCluster,
			"amiSelectorTerms":           []any{map[string]any{"alias": "al2023@latest"}},
			"subnetSelectorTerms":        discovered(),
			"securityGroupSelectorTerms": discovered(),
			"instanceStorePolicy":        "RAID0",
		}
	}
	class := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	class.SetGroupVersionKind(kind)
	class.SetName(defaultClass)
	return class, nil
}

// EnsureDefaultNodeClass makes the NodeClass "default" if it is missing. It never changes one that exists.
func (c *Client) EnsureDefaultNodeClass(ctx context.Context) error {
	if exists, err := c.HasNodeClass(ctx, defaultClass); exists || err != nil {
		return err
	}
	class, err := c.DefaultNodeClass(ctx)
	if err != nil {
		return err
	}
	c.sayf("creating the %s %q", class.GetKind(), defaultClass)
	if err := persist(ctx, func() error { return c.config.Kube.Create(ctx, class) }); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating the %s %q: %w", class.GetKind(), defaultClass, err)
	}
	return nil
}

// awaitClass keeps claims from being made too early: one that waits for its class stalls all provisioning.
func (c *Client) awaitClass(ctx context.Context, kind schema.GroupVersionKind, name string) error {
	named := fmt.Sprintf("%s %q", kind.Kind, name)
	return c.await(ctx, func() (string, error) {
		class, err := c.getClass(ctx, kind, name)
		if err != nil {
			return "", err
		}
		if class == nil {
			return "", errorf(NodeClassNotReady, "there is no %s; create it, or name another", named)
		}
		switch ready := storedclass.Ready(class); {
		case class.GetDeletionTimestamp() != nil:
			return "", errorf(NodeClassNotReady, "%s is being deleted; name another, or retry once it is gone", named)
		case ready == nil:
			return "the shim has not resolved " + named, nil
		case ready.Status == metav1.ConditionFalse:
			return "", errorf(NodeClassNotReady, "%s is not ready: %s", named, ready.Message)
		case ready.Status != metav1.ConditionTrue:
			return fmt.Sprintf("the readiness of %s is unknown: %s", named, ready.Message), nil
		}
		return "", nil
	})
}

// getClass returns nil for a class that does not exist.
func (c *Client) getClass(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	class := &unstructured.Unstructured{}
	class.SetGroupVersionKind(kind)
	switch err := persist(ctx, func() error { return c.config.Kube.Get(ctx, client.ObjectKey{Name: name}, class) }); {
	case apierrors.IsNotFound(err):
		return nil, nil // Absence is an answer.
	case err != nil:
		return nil, fmt.Errorf("reading the %s %q: %w", kind.Kind, name, err)
	}
	return class, nil
}

func (c *Client) classKind(ctx context.Context) (kind schema.GroupVersionKind, err error) {
	cloud := c.config.Cloud
	if cloud == "" {
		if cloud, err = c.findCloud(ctx); err != nil {
			return kind, err
		}
	}
	kind, known := classKinds[cloud]
	if !known {
		return kind, errorf(InvalidRequest, "the cloud %.80q is unknown; %s", cloud, suggest.Fix(string(cloud), []string{string(AWS), string(Azure)}))
	}
	return kind, nil
}

// findCloud goes by the installed CRDs, then by the NodeClasses that exist, then by the nodes.
func (c *Client) findCloud(ctx context.Context) (Cloud, error) {
	var installed, used []Cloud
	for _, cloud := range slices.Sorted(maps.Keys(classKinds)) {
		var classes unstructured.UnstructuredList
		classes.SetGroupVersionKind(classKinds[cloud].GroupVersion().WithKind(classKinds[cloud].Kind + "List"))
		err := persist(ctx, func() error { return c.config.Kube.List(ctx, &classes, client.Limit(1)) })
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("finding out the cluster's cloud: %w", err)
		}
		if installed = append(installed, cloud); len(classes.Items) > 0 {
			used = append(used, cloud)
		}
	}
	switch {
	case len(installed) == 0:
		return "", errorf(NodeClassNotReady, "the cluster has no CRD for a NodeClass; check that it is the right cluster, and install Sawmill's CRDs")
	case len(installed) == 1:
		return installed[0], nil
	case len(used) == 1:
		return used[0], nil
	}
	var nodes corev1.NodeList
	if err := persist(ctx, func() error { return c.config.Kube.List(ctx, &nodes, client.Limit(sample)) }); err != nil {
		return "", fmt.Errorf("finding out the cluster's cloud: %w", err)
	}
	for _, node := range nodes.Items {
		if scheme, _, _ := strings.Cut(node.Spec.ProviderID, "://"); slices.Contains(installed, Cloud(scheme)) {
			return Cloud(scheme), nil
		}
	}
	return "", errorf(InvalidRequest, "nothing in the cluster shows its cloud; name the cloud, %s or %s, with --cloud or Config.Cloud", AWS, Azure)
}
