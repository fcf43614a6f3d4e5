package migrate

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/providers"
)

// cloud is what differs between the upstream providers.
type cloud struct {
	name string
	kind providers.NodeClassKind
	// release is the newest minor version of the provider whose settings and fields Sawmill knows.
	release string
	// hashVersion is that release's.
	hashVersion string
	checkClass  func(providers.NodeClass) error
	rules       func(controller) rules
	// propose adds what the config needs besides upstream's settings, which then override it.
	propose func(*check, *proposal) error
}

func (c *cloud) classKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: c.kind.Group, Version: c.kind.Version, Kind: c.kind.Kind}
}

// detectCloud goes by the installed CRDs, and if both clouds' are there, by which is in use.
func (c *check) detectCloud(ctx context.Context) (*cloud, error) {
	var found *cloud
	for _, candidate := range []*cloud{awsCloud(), azureCloud()} {
		wanted, err := kubeview.Wanted(candidate.kind.Kind)
		if err != nil {
			return nil, err
		}
		if _, err := c.kube.Definition(ctx, wanted.Name); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		// A kind that cannot be listed is reported with the definitions.
		if classes, _ := c.kube.Objects(ctx, candidate.classKind()); found == nil || len(classes) > 0 {
			found = candidate
		}
	}
	if found == nil {
		return nil, errors.New("the cluster has no CRD for EC2NodeClass or AKSNodeClass, so it runs no provider that Sawmill replaces; check --kubeconfig and --context")
	}
	return found, nil
}
