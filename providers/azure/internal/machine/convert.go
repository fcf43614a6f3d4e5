package machine

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
)

func (p Place) readVM(name string, vm *armcompute.VirtualMachine) *Machine {
	name = strings.ToLower(name)
	properties := armapi.Value(vm.Properties)
	image := armapi.Value(armapi.Value(properties.StorageProfile).ImageReference)
	read := &Machine{
		Name:         Name{Resource: name},
		ID:           ID{Subscription: strings.ToLower(p.Subscription), Group: strings.ToLower(p.NodeResourceGroup), VM: name},
		Size:         string(armapi.Value(armapi.Value(properties.HardwareProfile).VMSize)),
		Zone:         p.zoneOf(vm.Zones),
		CapacityType: capacityTypeOf(armapi.Value(properties.Priority)),
		UltraSSD:     armapi.Value(armapi.Value(properties.AdditionalCapabilities).UltraSSDEnabled),
		ImageID:      cmp.Or(armapi.Value(image.ID), armapi.Value(image.CommunityGalleryImageID), armapi.Value(image.SharedGalleryImageID)),
		Tags:         TagsOf(vm.Tags),
		State:        stateOf(properties.ProvisioningState),
		CreatedAt:    armapi.Value(properties.TimeCreated),
		Identities:   slices.Collect(maps.Keys(armapi.Value(vm.Identity).UserAssignedIdentities)),
		TakesParts:   takesParts(properties),
		extensions:   map[string]State{},

		systemIdentity: strings.Contains(string(armapi.Value(armapi.Value(vm.Identity).Type)), "SystemAssigned"),
	}
	for _, listed := range vm.Resources {
		extension := armapi.Value(listed)
		called := path.Base(cmp.Or(armapi.Value(extension.Name), armapi.Value(extension.ID)))
		read.extensions[strings.ToLower(called)] = stateOf(armapi.Value(extension.Properties).ProvisioningState)
	}
	return read
}

func takesParts(vm armcompute.VirtualMachineProperties) bool {
	staysBehind := func(nic *armcompute.NetworkInterfaceReference) bool {
		return armapi.Value(armapi.Value(armapi.Value(nic).Properties).DeleteOption) != armcompute.DeleteOptionsDelete
	}
	return armapi.Value(armapi.Value(armapi.Value(vm.StorageProfile).OSDisk).DeleteOption) == armcompute.DiskDeleteOptionTypesDelete &&
		!slices.ContainsFunc(armapi.Value(vm.NetworkProfile).NetworkInterfaces, staysBehind)
}

func (p Place) readMachine(name Name, resource *armcontainerservice.Machine) *Machine {
	properties := armapi.Value(resource.Properties)
	hardware, status := armapi.Value(properties.Hardware), armapi.Value(properties.Status)
	id, _ := idOfResource(armapi.Value(properties.ResourceID))
	action := armapi.Value(status.DriftAction)
	return &Machine{
		Name: name,
		ID:   id,
		MachineID: "/subscriptions/" + p.Subscription + "/resourceGroups/" + p.ResourceGroup +
			"/providers/Microsoft.ContainerService/managedClusters/" + p.Cluster + "/agentPools/" + name.Pool + "/machines/" + name.Resource,
		Size:         armapi.Value(hardware.VMSize),
		Zone:         p.zoneOf(resource.Zones),
		CapacityType: capacityTypeOf(armapi.Value(properties.Priority)),
		UltraSSD:     armapi.Value(hardware.UltraSsdEnabled),
		ImageID:      armapi.Value(properties.NodeImageVersion),
		Tags:         TagsOf(properties.Tags),
		State:        stateOf(properties.ProvisioningState),
		CreatedAt:    armapi.Value(status.CreationTimestamp),
		Drifted:      action != "" && action != armcontainerservice.DriftActionSynced,
		VMGone:       armapi.Value(status.VMState) == armcontainerservice.VMStateDeleted,
		Failure:      failureOf(status.ProvisioningError),
	}
}

// failureOf prefers the first detail, where AKS puts Compute's own error.
func failureOf(detail *armcontainerservice.ErrorDetail) error {
	if detail == nil {
		return nil
	}
	if len(detail.Details) > 0 && detail.Details[0] != nil {
		detail = detail.Details[0]
	}
	return armapi.Failure(armapi.Value(detail.Code), armapi.Value(detail.Message))
}

func (p Place) zoneOf(zones []*string) string {
	if len(zones) == 0 {
		return keys.NoZone
	}
	return keys.ZoneLabel(p.Region, armapi.Value(zones[0]))
}

func capacityTypeOf[P ~string](priority P) string {
	if strings.EqualFold(string(priority), "Spot") {
		return providers.Spot
	}
	return providers.OnDemand
}
