package body

import (
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
)

// Network is what AKS has made in a cluster's node resource group. Nothing in it may be changed.
type Network struct {
	// BackendPoolIDs is the load balancers' pools that every node joins.
	BackendPoolIDs    []string
	SecurityGroupID   string
	SecurityGroupName string
	RouteTableName    string
}

// NIC returns a VM's network interface, whose name is the VM's.
func NIC(launch Launch, network Network) armnetwork.Interface {
	class := launch.Class
	addresses := []*armnetwork.InterfaceIPConfiguration{address(launch.Name, class.Subnet.ID, true)}
	for _, id := range network.BackendPoolIDs {
		primary := addresses[0].Properties
		primary.LoadBalancerBackendAddressPools = append(primary.LoadBalancerBackendAddressPools, &armnetwork.BackendAddressPool{ID: &id})
	}
	if class.Cluster.PodsOnNodeSubnet() {
		// At least one pod of every node is on the host's network, and uses the primary address.
		for i := 1; i < int(class.MaxPods); i++ {
			addresses = append(addresses, address("ipconfig"+strconv.Itoa(i), class.Subnet.ID, false))
		}
	}
	properties := &armnetwork.InterfacePropertiesFormat{
		IPConfigurations:            addresses,
		EnableAcceleratedNetworking: new(launch.Size.AcceleratedNetworking),
		EnableIPForwarding:          new(false),
	}
	// In a network of its own, AKS attaches the group to the subnet instead.
	if !class.Cluster.ManagedVNet() {
		properties.NetworkSecurityGroup = &armnetwork.SecurityGroup{ID: &network.SecurityGroupID}
	}
	return armnetwork.Interface{Location: new(class.Cluster.Region), Tags: armapi.Pointers(launch.Tags), Properties: properties}
}

func address(name, subnetID string, primary bool) *armnetwork.InterfaceIPConfiguration {
	return &armnetwork.InterfaceIPConfiguration{
		Name: &name,
		Properties: &armnetwork.InterfaceIPConfigurationPropertiesFormat{
			Primary:                   &primary,
			PrivateIPAllocationMethod: new(armnetwork.IPAllocationMethodDynamic),
			Subnet:                    &armnetwork.Subnet{ID: &subnetID},
		},
	}
}
