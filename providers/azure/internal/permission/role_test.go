package permission_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers/azure/internal/permission"
	"sawmill.dev/sawmill/providers/internal/sdktest"
)

const (
	vms        = "Microsoft.Compute/virtualMachines/"
	interfaces = "Microsoft.Network/networkInterfaces/"
	pools      = "Microsoft.ContainerService/managedClusters/agentPools/"
	gallery    = "Microsoft.Compute/locations/communityGalleries/images/versions/"
	// listing is called without an SDK client.
	listing = "Microsoft.Authorization/permissions/read"
)

// resourceTypes gives each SDK client's type of resource.
var resourceTypes = map[string]string{
	"armcompute.CommunityGalleryImageVersionsClient": gallery,
	"armcompute.DiskEncryptionSetsClient":            "Microsoft.Compute/diskEncryptionSets/",
	"armcompute.DisksClient":                         "Microsoft.Compute/disks/",
	"armcompute.ResourceSKUsClient":                  "Microsoft.Compute/skus/",
	"armcompute.UsageClient":                         "Microsoft.Compute/locations/usages/",
	"armcompute.VirtualMachineExtensionsClient":      vms + "extensions/",
	"armcompute.VirtualMachinesClient":               vms,
	"armcontainerservice.AgentPoolsClient":           pools,
	"armcontainerservice.Client":                     "Microsoft.ContainerService/locations/",
	"armcontainerservice.MachinesClient":             pools + "machines/",
	"armcontainerservice.ManagedClustersClient":      "Microsoft.ContainerService/managedClusters/",
	"armnetwork.InterfacesClient":                    interfaces,
	"armnetwork.LoadBalancersClient":                 "Microsoft.Network/loadBalancers/",
	"armnetwork.SecurityGroupsClient":                "Microsoft.Network/networkSecurityGroups/",
	"armnetwork.SubnetsClient":                       "Microsoft.Network/virtualNetworks/subnets/",
	"armnetwork.VirtualNetworksClient":               "Microsoft.Network/virtualNetworks/",
}

// operations gives each method's operation on its client's type.
var operations = map[string]string{
	"Get": "read", "NewListPager": "read", "NewListByResourceGroupPager": "read",
	"BeginCreateOrUpdate": "write", "BeginUpdate": "write", "UpdateTags": "write", "BeginDelete": "delete",
	"InstanceView": "instanceView/read", "NewListNodeImageVersionsPager": "nodeImageVersions/read",
	"BeginRestart": "restart/action", "BeginDeleteMachines": "deleteMachines/action",
}

// impliedBy holds what Azure demands although no call names it, by the call that needs it:
// the resources that a request's body links to, and the polls of a long operation.
var impliedBy = map[string]string{
	"Microsoft.Compute/disks/write":                                   vms + "write",
	"Microsoft.ManagedIdentity/userAssignedIdentities/assign/action":  vms + "write",
	interfaces + "join/action":                                        vms + "write",
	"Microsoft.Network/loadBalancers/backendAddressPools/join/action": interfaces + "write",
	"Microsoft.Network/networkSecurityGroups/join/action":             interfaces + "write",
	"Microsoft.Network/virtualNetworks/subnets/join/action":           interfaces + "write",
	"Microsoft.Compute/locations/operations/read":                     vms + "write",
	"Microsoft.Network/locations/operations/read":                     interfaces + "write",
	"Microsoft.Network/locations/operationResults/read":               interfaces + "delete",
	"Microsoft.ContainerService/locations/operations/read":            pools + "machines/write",
	"Microsoft.ContainerService/locations/operationResults/read":      pools + "deleteMachines/action",
}

// unchecked is granted because Azure lists it as an operation. Doctor does not ask for it, since Azure may not enforce it.
var unchecked = []string{
	listing, gallery + "read", "Microsoft.Network/locations/operationResults/read", "Microsoft.ContainerService/locations/operationResults/read",
}

func allowedBy(t *testing.T, role string) []string {
	t.Helper()
	text, err := os.ReadFile("../../../../deploy/azure/" + role + "-role.json")
	require.NoError(t, err)
	var definition struct{ Actions []string }
	require.NoError(t, json.Unmarshal(text, &definition))
	return definition.Actions
}

func calledActions(t *testing.T) map[string]bool {
	t.Helper()
	called := map[string]bool{listing: true}
	for _, function := range sdktest.Functions(t, "sawmill.dev/sawmill/providers/azure") {
		receiver := function.Signature().Recv()
		if receiver == nil || !strings.Contains(function.Pkg().Path(), "/sdk/resourcemanager/") {
			continue
		}
		if named := sdktest.Pointee(receiver.Type()); named != nil && strings.HasSuffix(named.Name(), "Client") {
			client := named.Pkg().Name() + "." + named.Name()
			require.Contains(t, resourceTypes, client)
			require.Contains(t, operations, function.Name())
			called[resourceTypes[client]+operations[function.Name()]] = true
		}
	}
	return called
}

func TestTheRolesAllowExactlyWhatTheSourceCalls(t *testing.T) {
	needed := calledActions(t)
	for action, call := range impliedBy {
		assert.False(t, needed[action], "%s is called, and so no longer implied", action)
		assert.True(t, needed[call], "%s is allowed for %s, which is never called", action, call)
		needed[action] = true
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(needed)), append(allowedBy(t, "subscription"), allowedBy(t, "cluster")...),
		"list A is what the source needs, and list B what deploy/azure allows")
}

func TestDoctorChecksWhatTheRolesAllow(t *testing.T) {
	checked := map[bool][]string{}
	for _, action := range permission.Actions {
		wide := action.Scope == permission.Subscription
		checked[wide] = append(checked[wide], action.Name)
	}
	assert.ElementsMatch(t, checked[false], allowedBy(t, "cluster"))
	assert.ElementsMatch(t, append(checked[true], unchecked...), allowedBy(t, "subscription"))
}

func TestTheSubscriptionsRoleOnlyReads(t *testing.T) {
	for _, action := range allowedBy(t, "subscription") {
		assert.True(t, strings.HasSuffix(action, "/read"), action)
	}
}
