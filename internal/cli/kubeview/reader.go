// Package kubeview reads from Kubernetes what a shim would send to the server.
package kubeview

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// KarpenterV1 holds NodePool and NodeClaim.
var KarpenterV1 = schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}

// Reader reads one cluster.
type Reader struct {
	kubeclient.Client
	Config *rest.Config
}

// Object reads one object of a kind that has no namespace.
func (r Reader) Object(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := r.Get(ctx, kubeclient.ObjectKey{Name: name}, object); err != nil {
		return nil, fmt.Errorf("reading the %s %s: %w", kind.Kind, name, err)
	}
	return object, nil
}

// Objects lists a kind.
func (r Reader) Objects(ctx context.Context, kind schema.GroupVersionKind) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := r.List(ctx, list)
	return list.Items, err
}

// Claims returns every NodeClaim.
func (r Reader) Claims(ctx context.Context) ([]karpv1.NodeClaim, error) {
	var claims karpv1.NodeClaimList
	if err := r.List(ctx, &claims); err != nil {
		return nil, fmt.Errorf("listing NodeClaims: %w", err)
	}
	return claims.Items, nil
}

// Nodes returns the nodes by provider ID.
func (r Reader) Nodes(ctx context.Context) (map[string]*sawmillv1.Node, error) {
	var listed corev1.NodeList
	if err := r.List(ctx, &listed); err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	nodes := map[string]*sawmillv1.Node{}
	for _, node := range listed.Items {
		nodes[node.Spec.ProviderID] = &sawmillv1.Node{Name: node.Name, Labels: node.Labels, KubeletVersion: node.Status.NodeInfo.KubeletVersion}
	}
	return nodes, nil
}

// Raw reads a path of the API server that is no object.
func (r Reader) Raw(ctx context.Context, path string) ([]byte, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(r.Config)
	if err != nil {
		return nil, err
	}
	return discoverer.RESTClient().Get().AbsPath(path).SetHeader("Accept", "*/*").DoRaw(ctx)
}

// Version is the control plane's.
func (r Reader) Version() (*version.Version, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(r.Config)
	if err != nil {
		return nil, err
	}
	release, err := discoverer.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the Kubernetes version: %w", err)
	}
	return version.ParseGeneric(release.GitVersion)
}

// Info has the ConfigMaps that the provider asks for.
func (r Reader) Info(ctx context.Context, provider *sawmillv1.ProviderInfo) (*sawmillv1.ClusterInfo, error) {
	release, err := r.Version()
	if err != nil {
		return nil, err
	}
	authority := r.Config.CAData
	if len(authority) == 0 && r.Config.CAFile != "" {
		if authority, err = os.ReadFile(r.Config.CAFile); err != nil {
			return nil, err
		}
	}
	info := &sawmillv1.ClusterInfo{
		CaBundle: string(authority), ConfigMaps: map[string]*sawmillv1.ConfigMap{},
		KubernetesFullVersion: fmt.Sprintf("%d.%d.%d", release.Major(), release.Minor(), release.Patch()),
	}
	var dns corev1.Service
	if r.Get(ctx, kubeclient.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-dns"}, &dns) == nil {
		if address, err := netip.ParseAddr(dns.Spec.ClusterIP); err == nil {
			info.DnsIp = address.String()
		}
	}
	for _, qualified := range provider.GetConfigMaps() {
		var found corev1.ConfigMap
		namespace, name, _ := strings.Cut(qualified, "/")
		if err := r.Get(ctx, kubeclient.ObjectKey{Namespace: namespace, Name: name}, &found); err == nil {
			info.ConfigMaps[qualified] = &sawmillv1.ConfigMap{Data: found.Data}
		} else if !apierrors.IsNotFound(err) {
			info.UnreadableConfigMaps = append(info.UnreadableConfigMaps, qualified)
		}
	}
	return info, nil
}
