package machine

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
)

// ErrInUse means that a VM holds the interface that a launch needs.
var ErrInUse = errors.New("in use")

// Stray is an interface or OS disk that was made for a VM of the same name, and that no VM holds.
type Stray struct {
	Name     Name
	ClaimUID string
}

// part is an interface or a disk.
type part struct {
	name     string
	tags     Tags
	attached bool
}

func interfacePart(nic *armnetwork.Interface) part {
	return part{strings.ToLower(armapi.Value(nic.Name)), TagsOf(nic.Tags), armapi.Value(nic.Properties).VirtualMachine != nil}
}

// diskPart takes a data disk for attached: it is a user's, whatever its name and tags.
func diskPart(disk *armcompute.Disk) part {
	inUse := armapi.Value(disk.ManagedBy) != "" || armapi.Value(disk.Properties).OSType == nil
	return part{strings.ToLower(armapi.Value(disk.Name)), TagsOf(disk.Tags), inUse}
}

func (p part) stray() (Stray, bool) {
	return Stray{Name: Name{Resource: p.name}, ClaimUID: p.tags.Get(keys.TagClaimUID)},
		!p.attached && p.tags.Owned() && strings.HasPrefix(p.name, VMPrefix)
}

// InterfaceID is the resource ID of a plain VM's interface.
func (p Place) InterfaceID(name Name) string {
	return "/subscriptions/" + p.Subscription + "/resourceGroups/" + p.NodeResourceGroup + "/providers/Microsoft.Network/networkInterfaces/" + name.Resource
}

// Place says where the machines are. It may ask the cloud.
func (s *Store) Place(ctx context.Context) (Place, error) { return s.config.Locate(ctx) }

// PutInterface creates a VM's interface, or takes over one that an earlier launch has left, and waits for it.
func (s *Store) PutInterface(ctx context.Context, name Name, nic armnetwork.Interface) error {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return err
	}
	interfaces := s.config.Clients.Interfaces
	existing, err := interfaces.Get(ctx, place.NodeResourceGroup, name.Resource, nil)
	if err != nil && !absent(err) {
		return failed(err, "reading the interface", name)
	}
	found := interfacePart(&existing.Interface)
	switch _, stray := found.stray(); {
	case err != nil, stray:
	case found.tags.Owned():
		return providers.Errorf(providers.CreateInstanceFailed, "the interface %s is %w; retry", name, ErrInUse)
	default:
		return providers.Errorf(providers.CreateInstanceFailed, "the interface %s is not Karpenter's; give the claim another name", name)
	}
	return failed(complete(ctx, s.config.Pace, func(ctx context.Context) (interfacePut, error) {
		return interfaces.BeginCreateOrUpdate(ctx, place.NodeResourceGroup, name.Resource, nic, nil)
	}), "creating the interface", name)
}

// Strays lists them all, or fails.
func (s *Store) Strays(ctx context.Context) (map[Stray]bool, error) {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return nil, err
	}
	strays := map[Stray]bool{}
	add := func(listed part) {
		if stray, ok := listed.stray(); ok {
			strays[stray] = true
		}
	}
	clients, group := s.config.Clients, place.NodeResourceGroup
	err = armapi.EachPage(ctx, clients.Interfaces.NewListPager(group, nil), func(page armnetwork.InterfacesClientListResponse) {
		for _, nic := range page.Value {
			add(interfacePart(nic))
		}
	})
	if err != nil {
		return nil, failed(err, "listing the interfaces of", group)
	}
	err = armapi.EachPage(ctx, clients.Disks.NewListByResourceGroupPager(group, nil), func(page armcompute.DisksClientListByResourceGroupResponse) {
		for _, disk := range page.Value {
			add(diskPart(disk))
		}
	})
	return strays, failed(err, "listing the disks of", group)
}

// DeleteStray deletes the disk and the interface that have a stray's name and claim, and waits for that.
// It leaves them alone while there is a VM of that name, or a Machine that AKS may be making one for.
func (s *Store) DeleteStray(ctx context.Context, stray Stray) error {
	for _, name := range holdersOf(stray.Name.Resource) {
		if holder, err := s.Read(ctx, name); holder != nil || err != nil {
			return err
		}
	}
	return s.deleteParts(ctx, stray)
}

func (s *Store) deleteParts(ctx context.Context, stray Stray) error {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return err
	}
	clients, group, name := s.config.Clients, place.NodeResourceGroup, stray.Name.Resource
	matches := func(read part) bool {
		found, ok := read.stray()
		return ok && found == stray
	}
	disk, err := clients.Disks.Get(ctx, group, name, nil)
	if err == nil && matches(diskPart(&disk.Disk)) {
		err = complete(ctx, s.config.Pace, func(ctx context.Context) (diskDelete, error) {
			return clients.Disks.BeginDelete(ctx, group, name, nil)
		})
	}
	if err != nil && !absent(err) {
		return failed(err, "deleting the disk", name)
	}
	nic, err := clients.Interfaces.Get(ctx, group, name, nil)
	if err == nil && matches(interfacePart(&nic.Interface)) {
		err = complete(ctx, s.config.Pace, func(ctx context.Context) (interfaceDelete, error) {
			return clients.Interfaces.BeginDelete(ctx, group, name, nil)
		})
	}
	if err != nil && !absent(err) {
		return failed(err, "deleting the interface", name)
	}
	return nil
}
