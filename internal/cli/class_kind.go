package cli

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// classKindOf finds one of a provider's kinds.
func classKindOf(provider *sawmillv1.ProviderInfo, name string) (*sawmillv1.NodeClassKind, schema.GroupVersionKind, error) {
	for _, kind := range provider.GetNodeClassKinds() {
		if kind.GetKind() == name {
			return kind, schema.GroupVersionKind{Group: kind.GetGroup(), Version: kind.GetVersion(), Kind: name}, nil
		}
	}
	return nil, schema.GroupVersionKind{}, fmt.Errorf("the cluster is on %s, which has no %q; check --cluster and nodeClassRef", provider.GetName(), name)
}
