package resolve

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

// findSubnet fills in the class's subnet, and the cluster's if AKS made its network.
func (a *Account) findSubnet(ctx context.Context, mode cache.Mode, found *outcome) error {
	const field, invalid = "spec.vnetSubnetID", "SubnetIDInvalid"
	resolved := found.resolved
	cluster := &resolved.Cluster
	if cluster.SubnetID == "" {
		managed, err := a.managedNetwork(ctx, mode, *cluster)
		if err != nil {
			return err
		}
		cluster.SubnetID, found.listedGUID = managed.subnetID, managed.vnetGUID
	}
	own, ok := nodeclass.ParseSubnet(cluster.SubnetID)
	if !ok {
		return readiness.NotReady(invalid, "", "the cluster's subnet %q is not a subnet's resource ID; correct it in the server's config", cluster.SubnetID)
	}
	switch chosen, set := nodeclass.ParseSubnet(resolved.Spec.VNetSubnetID); {
	case !set || strings.EqualFold(chosen.ID, own.ID):
		resolved.Subnet = own
	case !strings.EqualFold(chosen.VNetID(), own.VNetID()):
		return readiness.NotReady(invalid, field, "is outside the cluster's virtual network; name a subnet of %s", own.VNetID())
	case cluster.ManagedVNet():
		return readiness.NotReady(invalid, field, "AKS manages the cluster's virtual network, and allows no other subnet in it; remove the field")
	default:
		resolved.Subnet = chosen
		return admit(*cluster, chosen, field)
	}
	return nil
}

// managedNetwork gives the network's GUID only if it has seen the subnet in it.
func (a *Account) managedNetwork(ctx context.Context, mode cache.Mode, cluster nodeclass.Cluster) (resource, error) {
	found, err := a.read(ctx, mode, "the virtual networks of "+cluster.NodeResourceGroup, func(ctx context.Context) (managed resource, err error) {
		client, err := armapi.In(a.clients, cluster.SubscriptionID, armnetwork.NewVirtualNetworksClient)
		if err != nil {
			return managed, err
		}
		err = armapi.EachPage(ctx, client.NewListPager(cluster.NodeResourceGroup, nil), func(page armnetwork.VirtualNetworksClientListResponse) {
			for _, network := range page.Value {
				if cluster.SubnetID = armapi.Value(armapi.Value(network).ID) + "/subnets/aks-subnet"; cluster.ManagedVNet() {
					managed = resource{subnetID: cluster.SubnetID, vnetGUID: guidIfHolds(network, cluster.SubnetID)}
				}
			}
		})
		return managed, err
	})
	if err == nil && found.subnetID == "" {
		err = readiness.NotReady("SubnetNotFound", "",
			"AKS names no subnet for the cluster, and the server sees no network of AKS's in %s; state the subnet in the server's config",
			cluster.NodeResourceGroup)
	}
	return found, err
}

func guidIfHolds(network *armnetwork.VirtualNetwork, subnetID string) string {
	properties := armapi.Value(network.Properties)
	for _, subnet := range properties.Subnets {
		if strings.EqualFold(armapi.Value(armapi.Value(subnet).ID), subnetID) {
			return armapi.Value(properties.ResourceGUID)
		}
	}
	return ""
}

// checkSubnet also fills in the GUID of the virtual network, where VMs need it.
func (a *Account) checkSubnet(ctx context.Context, mode cache.Mode, resolved *nodeclass.Resolved, listedGUID string) error {
	subnet, cluster := resolved.Subnet, &resolved.Cluster
	needsGUID := cluster.Mode == nodeclass.ModeVM && cluster.Overlay() && cluster.VNetGUID == ""
	if listedGUID != "" {
		if needsGUID {
			cluster.VNetGUID = listedGUID
		}
		return nil
	}
	found, err := a.read(ctx, mode, subnet.ID, func(ctx context.Context) (resource, error) {
		client, err := armapi.In(a.clients, subnet.SubscriptionID, armnetwork.NewSubnetsClient)
		if err == nil {
			_, err = client.Get(ctx, subnet.ResourceGroup, subnet.VNet, subnet.Name, nil)
		}
		return resource{}, err
	})
	if err == nil && found.refusal == nil && needsGUID {
		found, err = a.readVNetGUID(ctx, mode, subnet)
		cluster.VNetGUID = found.vnetGUID
	}
	switch {
	case err != nil || found.refusal == nil:
		return err
	case found.forbidden():
		return readiness.NotReady("SubnetUnknownError", "", "the server may not read %s; give its identity the Network Contributor role on the virtual network", subnet.ID)
	case resolved.Spec.VNetSubnetID == "":
		return readiness.NotReady("SubnetNotFound", "", "the cluster's subnet %s does not exist; correct it in the server's config", subnet.ID)
	default:
		return readiness.NotReady("SubnetNotFound", "spec.vnetSubnetID", "the subnet %q does not exist in %s; create it or name another", subnet.Name, subnet.VNet)
	}
}

func (a *Account) readVNetGUID(ctx context.Context, mode cache.Mode, subnet nodeclass.Subnet) (resource, error) {
	return a.read(ctx, mode, subnet.VNetID(), func(ctx context.Context) (resource, error) {
		client, err := armapi.In(a.clients, subnet.SubscriptionID, armnetwork.NewVirtualNetworksClient)
		if err != nil {
			return resource{}, err
		}
		got, err := client.Get(ctx, subnet.ResourceGroup, subnet.VNet, nil)
		return resource{vnetGUID: armapi.Value(armapi.Value(got.Properties).ResourceGUID)}, err
	})
}
