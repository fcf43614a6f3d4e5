// Package permission lists every Azure action that the server needs, and finds out which it may call.
package permission

import "sawmill.dev/sawmill/providers/azure/internal/nodeclass"

// Scope is where an action is needed.
type Scope int

// The scopes. An action on a resource that a cluster lacks is not needed.
const (
	Subscription Scope = iota
	ManagedCluster
	NodeResourceGroup
	VirtualNetwork
	Subnet
	NodeIdentities
	DiskEncryptionSet
)

// Action is one action of Azure's role definitions.
type Action struct {
	Name  string
	Scope Scope
	// Mode is the one provision mode that needs the action. It is empty if both do.
	Mode    nodeclass.ProvisionMode
	Purpose string
}

const (
	both     = ""
	vm       = nodeclass.ModeVM
	machine  = nodeclass.ModeMachine
	compute  = "Microsoft.Compute/"
	network  = "Microsoft.Network/"
	clusters = "Microsoft.ContainerService/managedClusters/"
)

// Actions is all that the server calls, and what Azure demands for those calls besides. It leaves out
// prices, which need no role, and the reads for which Azure may not enforce one.
var Actions = []Action{
	{compute + "skus/read", Subscription, both, "list sizes"},
	{compute + "locations/usages/read", Subscription, both, "read vCPU quotas"},
	{compute + "locations/operations/read", Subscription, both, "follow operations on VMs"},
	{network + "locations/operations/read", Subscription, vm, "follow operations on interfaces"},
	{"Microsoft.ContainerService/locations/operations/read", Subscription, machine, "follow operations on Machines"},
	{"Microsoft.ContainerService/locations/nodeImageVersions/read", Subscription, machine, "select images"},

	{clusters + "read", ManagedCluster, both, "learn the cluster's network, identity and version"},
	{clusters + "agentPools/machines/read", ManagedCluster, machine, "list Machines"},
	{clusters + "agentPools/machines/write", ManagedCluster, machine, "launch and tag Machines"},
	{clusters + "agentPools/deleteMachines/action", ManagedCluster, machine, "remove Machines"},

	{compute + "virtualMachines/read", NodeResourceGroup, both, "list VMs"},
	{compute + "virtualMachines/instanceView/read", NodeResourceGroup, both, "learn why a VM failed"},
	{compute + "virtualMachines/restart/action", NodeResourceGroup, both, "reboot machines for repair"},
	{compute + "virtualMachines/write", NodeResourceGroup, vm, "launch and tag VMs"},
	{compute + "virtualMachines/delete", NodeResourceGroup, both, "remove VMs"},
	{compute + "virtualMachines/extensions/write", NodeResourceGroup, vm, "add AKS's extensions to VMs"},
	{compute + "disks/read", NodeResourceGroup, both, "find stray disks"},
	{compute + "disks/write", NodeResourceGroup, vm, "make and tag disks"},
	{compute + "disks/delete", NodeResourceGroup, both, "remove stray disks"},
	{network + "networkInterfaces/read", NodeResourceGroup, both, "find stray interfaces"},
	{network + "networkInterfaces/write", NodeResourceGroup, vm, "make and tag interfaces"},
	{network + "networkInterfaces/join/action", NodeResourceGroup, vm, "give a VM its interface"},
	{network + "networkInterfaces/delete", NodeResourceGroup, both, "remove stray interfaces"},
	{network + "loadBalancers/read", NodeResourceGroup, vm, "find the cluster's backend pools"},
	{network + "loadBalancers/backendAddressPools/join/action", NodeResourceGroup, vm, "put an interface in the backend pools"},
	{network + "networkSecurityGroups/read", NodeResourceGroup, vm, "find the cluster's security group"},
	{network + "networkSecurityGroups/join/action", NodeResourceGroup, vm, "put an interface in the security group"},

	{network + "virtualNetworks/read", VirtualNetwork, both, "check a NodeClass's network"},
	{network + "virtualNetworks/subnets/read", Subnet, both, "check a NodeClass's subnet"},
	{network + "virtualNetworks/subnets/join/action", Subnet, both, "put a machine in its subnet"},
	{"Microsoft.ManagedIdentity/userAssignedIdentities/assign/action", NodeIdentities, vm, "give VMs their identities"},
	{compute + "diskEncryptionSets/read", DiskEncryptionSet, both, "encrypt disks with the cluster's key"},
}
