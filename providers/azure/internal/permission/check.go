package permission

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
)

const listingPath = "/providers/Microsoft.Authorization/permissions?api-version=2022-04-01"

// grant is what one role allows.
type grant struct {
	Actions    []string `json:"actions"`
	NotActions []string `json:"notActions"`
}

type listing struct {
	grants []grant
	err    error
}

// Check judges each action by Azure's listing of the server's permissions in its scope. If the cluster
// could not be described, undescribed says why, and cluster holds what the config states.
func Check(ctx context.Context, clients *armapi.Clients, cluster nodeclass.Cluster, undescribed error) ([]providers.Permission, error) {
	client, err := armapi.In(clients, "", func(_ string, credential azcore.TokenCredential, options *arm.ClientOptions) (*arm.Client, error) {
		return arm.NewClient("sawmill", "v1.0.0", credential, options)
	})
	if err != nil {
		return nil, err
	}
	listings := map[string]listing{}
	var checked []providers.Permission
	for _, action := range Actions {
		if action.Mode != both && cluster.Mode != "" && action.Mode != cluster.Mode {
			continue
		}
		verdict := providers.Permission{Action: action.Name, Purpose: action.Purpose}
		scopes := scopesOf(cluster, clients.SubscriptionID, action.Scope)
		if len(scopes) == 0 && undescribed != nil {
			verdict.Detail = "its scope is not known: " + undescribed.Error()
			checked = append(checked, verdict)
		}
		for _, scope := range scopes {
			if _, listed := listings[scope]; !listed {
				listings[scope] = list(ctx, client, scope)
			}
			verdict.Allowed, verdict.Detail = listings[scope].judge(action.Name, scope)
			checked = append(checked, verdict)
		}
	}
	return checked, ctx.Err()
}

func scopesOf(cluster nodeclass.Cluster, subscriptionID string, scope Scope) []string {
	subscription := "/subscriptions/" + subscriptionID
	subnet, hasSubnet := nodeclass.ParseSubnet(cluster.SubnetID)
	switch {
	case scope == Subscription:
		return []string{subscription}
	case scope == ManagedCluster:
		return []string{subscription + "/resourceGroups/" + cluster.ResourceGroup + "/providers/" + clusters + cluster.Name}
	case scope == NodeResourceGroup && cluster.NodeResourceGroup != "":
		return []string{subscription + "/resourceGroups/" + cluster.NodeResourceGroup}
	case scope == VirtualNetwork && hasSubnet:
		return []string{subnet.VNetID()}
	case scope == Subnet && hasSubnet:
		return []string{subnet.ID}
	case scope == NodeIdentities:
		return cluster.NodeIdentities
	case scope == DiskEncryptionSet && cluster.DiskEncryptionSetID != "":
		return []string{cluster.DiskEncryptionSetID}
	default:
		return nil
	}
}

func list(ctx context.Context, client *arm.Client, scope string) listing {
	type page struct {
		Value    []grant `json:"value"`
		NextLink string  `json:"nextLink"`
	}
	first := strings.TrimSuffix(client.Endpoint(), "/") + (&url.URL{Path: scope}).EscapedPath() + listingPath
	pager := armapi.LinkedPages(client.Pipeline(), first, func(last page) string { return last.NextLink })
	var grants []grant
	err := armapi.EachPage(ctx, pager, func(listed page) { grants = append(grants, listed.Value...) })
	return listing{grants: grants, err: err}
}

// judge follows Azure's rule that a role's notActions take nothing from another role.
func (l listing) judge(action, scope string) (allowed *bool, detail string) {
	covers := func(pattern string) bool {
		matched, err := regexp.MatchString("(?i)^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", action)
		return matched && err == nil
	}
	switch {
	case l.err != nil:
		return nil, fmt.Sprintf("listing the permissions on %s failed: %v", scope, l.err)
	case slices.ContainsFunc(l.grants, func(g grant) bool {
		return slices.ContainsFunc(g.Actions, covers) && !slices.ContainsFunc(g.NotActions, covers)
	}):
		return new(true), "a role allows it on " + scope[strings.LastIndex(scope, "/")+1:]
	default:
		return new(false), "no role allows it; assign the server one that does on " + scope
	}
}
