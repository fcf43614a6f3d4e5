package body

import (
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
)

// The names of a VM's extensions, which are the upstream provider's.
const (
	ExtensionProvision = "cse-agent-karpenter"
	ExtensionBilling   = "computeAksLinuxBilling"
)

// Extensions returns what is added to a VM once it exists, in order and each with its Name. The
// first ends when the node's bootstrap does, and fails if that fails.
func Extensions(launch Launch) []armcompute.VirtualMachineExtension {
	return []armcompute.VirtualMachineExtension{
		launch.extension(ExtensionProvision, "Microsoft.Azure.Extensions", "CustomScript", "2.0",
			map[string]string{"commandToExecute": nodeController + " provision-wait"}),
		launch.extension(ExtensionBilling, "Microsoft.AKS", "Compute.AKS.Linux.Billing", "1.0", map[string]string{}),
	}
}

func (l Launch) extension(name, publisher, kind, version string, settings map[string]string) armcompute.VirtualMachineExtension {
	return armcompute.VirtualMachineExtension{
		Name:     &name,
		Location: new(l.Class.Cluster.Region),
		Tags:     armapi.Pointers(l.Tags),
		Properties: &armcompute.VirtualMachineExtensionProperties{
			Publisher:               &publisher,
			Type:                    &kind,
			TypeHandlerVersion:      &version,
			AutoUpgradeMinorVersion: new(true),
			Settings:                settings,
		},
	}
}
