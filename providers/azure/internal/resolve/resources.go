package resolve

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

// resource is the outcome of reading one.
type resource struct {
	// subnetID and vnetGUID are set where they are wanted of it.
	subnetID, vnetGUID string
	// refusal is ARM's 403 or 404. Both are answers, which a user can mend.
	refusal error
}

func (r resource) forbidden() bool { return armapi.Status(r.refusal) == http.StatusForbidden }

func (a *Account) read(ctx context.Context, mode cache.Mode, id string, get func(context.Context) (resource, error)) (resource, error) {
	found, err := a.resources.Get(ctx, strings.ToLower(id), cache.Lookup[resource]{
		Mode: mode,
		Load: func(ctx context.Context) (cache.Answer[resource], error) {
			got, err := get(ctx)
			if status := armapi.Status(err); status == http.StatusForbidden || status == http.StatusNotFound {
				return cache.Answer[resource]{Value: resource{refusal: armapi.Classify(err)}}, nil
			}
			return cache.Answer[resource]{Value: got}, armapi.Classify(err)
		},
		Judge: func(found resource) cache.Found {
			if found.refusal != nil {
				return cache.Nothing
			}
			return cache.Everything
		},
	})
	if err != nil {
		return found, fmt.Errorf("reading %s: %w", id, err)
	}
	return found, nil
}

func (a *Account) checkEncryptionSet(ctx context.Context, mode cache.Mode, id string) error {
	parts, err := arm.ParseResourceID(id)
	if err != nil {
		return readiness.NotReady(reasonCluster, "", "the disk encryption set %q is not a resource ID; correct it in the server's config", id)
	}
	found, err := a.read(ctx, mode, id, func(ctx context.Context) (resource, error) {
		client, err := armapi.In(a.clients, parts.SubscriptionID, armcompute.NewDiskEncryptionSetsClient)
		if err == nil {
			_, err = client.Get(ctx, parts.ResourceGroupName, parts.Name, nil)
		}
		return resource{}, err
	})
	switch {
	case err != nil || found.refusal == nil:
		return err
	case found.forbidden():
		return readiness.NotReady("DiskEncryptionSetRBACMissing", "", "the server may not read %s; give its identity the Reader role on it", id)
	default:
		return readiness.NotReady("DiskEncryptionSetNotFound", "", "%s does not exist; correct it in the server's config", id)
	}
}
