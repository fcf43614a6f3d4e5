package body

import (
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"

	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
)

// VM returns a plain VM. Its custom data holds the token, so the result must not be logged.
// The interface need not exist yet: a launch that is refused here has then created nothing.
func VM(launch Launch, network Network, nicID string, token yamlfile.Secret) (armcompute.VirtualMachine, error) {
	if err := Validate(launch.Class); err != nil {
		return armcompute.VirtualMachine{}, err
	}
	image, err := launch.image()
	if err != nil {
		return armcompute.VirtualMachine{}, err
	}
	data, err := launch.customData(network, token)
	if err != nil {
		return armcompute.VirtualMachine{}, err
	}
	properties := &armcompute.VirtualMachineProperties{
		HardwareProfile: &armcompute.HardwareProfile{VMSize: new(armcompute.VirtualMachineSizeTypes(launch.Size.Name))},
		StorageProfile: &armcompute.StorageProfile{
			ImageReference: &armcompute.ImageReference{CommunityGalleryImageID: &image.ID},
			OSDisk:         launch.osDisk(),
		},
		NetworkProfile: &armcompute.NetworkProfile{NetworkInterfaces: []*armcompute.NetworkInterfaceReference{{
			ID:         &nicID,
			Properties: &armcompute.NetworkInterfaceReferenceProperties{Primary: new(true), DeleteOption: new(armcompute.DeleteOptionsDelete)},
		}}},
		OSProfile:       launch.osProfile(data),
		SecurityProfile: launch.securityProfile(),
		Priority:        new(armcompute.VirtualMachinePriorityTypesRegular),
	}
	if launch.spot() {
		properties.Priority = new(armcompute.VirtualMachinePriorityTypesSpot)
		properties.EvictionPolicy = new(armcompute.VirtualMachineEvictionPolicyTypesDelete)
		// At -1, Azure never evicts a VM for its price.
		properties.BillingProfile = &armcompute.BillingProfile{MaxPrice: new(-1.0)}
	}
	if launch.ultraSSD() {
		properties.AdditionalCapabilities = &armcompute.AdditionalCapabilities{UltraSSDEnabled: new(true)}
	}
	return armcompute.VirtualMachine{
		Location:   new(launch.Class.Cluster.Region),
		Zones:      launch.zones(),
		Tags:       armapi.Pointers(launch.Tags),
		Identity:   Identity(launch.Class.Cluster.NodeIdentities),
		Properties: properties,
	}, nil
}

// Identity assigns managed identities to a VM. It is nil if there are none.
func Identity(ids []string) *armcompute.VirtualMachineIdentity {
	if len(ids) == 0 {
		return nil
	}
	assigned := make(map[string]*armcompute.UserAssignedIdentitiesValue, len(ids))
	for _, id := range ids {
		assigned[id] = &armcompute.UserAssignedIdentitiesValue{}
	}
	return &armcompute.VirtualMachineIdentity{Type: new(armcompute.ResourceIdentityTypeUserAssigned), UserAssignedIdentities: assigned}
}

func (l Launch) osDisk() *armcompute.OSDisk {
	disk := &armcompute.OSDisk{
		Name:         &l.Name,
		DiskSizeGB:   new(l.Class.Spec.OSDiskSizeGB),
		CreateOption: new(armcompute.DiskCreateOptionTypesFromImage),
		DeleteOption: new(armcompute.DiskDeleteOptionTypesDelete),
	}
	if placement, fits := l.ephemeralPlacement(); fits {
		disk.Caching = new(armcompute.CachingTypesReadOnly)
		disk.DiffDiskSettings = &armcompute.DiffDiskSettings{
			Option:    new(armcompute.DiffDiskOptionsLocal),
			Placement: new(armcompute.DiffDiskPlacement(placement)),
		}
	}
	if id := l.Class.Cluster.DiskEncryptionSetID; id != "" {
		disk.ManagedDisk = &armcompute.ManagedDiskParameters{DiskEncryptionSet: &armcompute.DiskEncryptionSetParameters{ID: &id}}
	}
	return disk
}

func (l Launch) osProfile(customData string) *armcompute.OSProfile {
	user := l.Class.Cluster.AdminUsername
	return &armcompute.OSProfile{
		ComputerName:  &l.Name,
		AdminUsername: &user,
		CustomData:    &customData,
		LinuxConfiguration: &armcompute.LinuxConfiguration{
			DisablePasswordAuthentication: new(true),
			SSH: &armcompute.SSHConfiguration{PublicKeys: []*armcompute.SSHPublicKey{{
				Path:    new("/home/" + user + "/.ssh/authorized_keys"),
				KeyData: new(l.Class.Cluster.SSHPublicKey),
			}}},
		},
	}
}

func (l Launch) securityProfile() *armcompute.SecurityProfile {
	// A subscription without the feature is refused the field, so false is left out.
	profile := armcompute.SecurityProfile{EncryptionAtHost: unlessZero(l.Class.EncryptionAtHost())}
	if trusted := l.Class.Spec.Security.TrustedLaunch; l.Class.TrustedLaunch() {
		profile.SecurityType = new(armcompute.SecurityTypesTrustedLaunch)
		profile.UefiSettings = &armcompute.UefiSettings{VTpmEnabled: &trusted.VTPM, SecureBootEnabled: &trusted.SecureBoot}
	}
	return unlessZero(profile)
}
