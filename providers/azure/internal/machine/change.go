package machine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/body"
)

// The SDK's pollers.
type (
	vmPut           = *runtime.Poller[armcompute.VirtualMachinesClientCreateOrUpdateResponse]
	vmPatch         = *runtime.Poller[armcompute.VirtualMachinesClientUpdateResponse]
	vmDelete        = *runtime.Poller[armcompute.VirtualMachinesClientDeleteResponse]
	vmRestart       = *runtime.Poller[armcompute.VirtualMachinesClientRestartResponse]
	extensionPut    = *runtime.Poller[armcompute.VirtualMachineExtensionsClientCreateOrUpdateResponse]
	extensionPatch  = *runtime.Poller[armcompute.VirtualMachineExtensionsClientUpdateResponse]
	diskDelete      = *runtime.Poller[armcompute.DisksClientDeleteResponse]
	interfacePut    = *runtime.Poller[armnetwork.InterfacesClientCreateOrUpdateResponse]
	interfaceDelete = *runtime.Poller[armnetwork.InterfacesClientDeleteResponse]
	machinePut      = *runtime.Poller[armcontainerservice.MachinesClientCreateOrUpdateResponse]
	machineDelete   = *runtime.Poller[armcontainerservice.AgentPoolsClientDeleteMachinesResponse]
)

// CreateVM fails if the VM exists: a second PUT would be an update.
func (s *Store) CreateVM(ctx context.Context, name Name, vm armcompute.VirtualMachine) (*Machine, *Operation, error) {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.departed.forget(name)
	operation, err := begin(ctx, s.config.Pace, func(ctx context.Context) (vmPut, error) {
		return s.config.Clients.VMs.BeginCreateOrUpdate(ctx, place.NodeResourceGroup, name.Resource, vm,
			&armcompute.VirtualMachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
	})
	var created armcompute.VirtualMachine
	if err == nil {
		err = runtime.UnmarshalAsJSON(operation.last, &created)
	}
	if err != nil {
		return nil, nil, failed(err, "creating the VM", name)
	}
	return s.accept(place.readVM(name.Resource, &created)), operation, nil
}

// CreateMachine fails if the Machine exists.
func (s *Store) CreateMachine(ctx context.Context, name Name, resource armcontainerservice.Machine) (*Machine, *Operation, error) {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.departed.forget(name)
	operation, err := begin(ctx, s.config.Pace, func(ctx context.Context) (machinePut, error) {
		return s.config.Clients.Machines.BeginCreateOrUpdate(policy.WithHTTPHeader(ctx, body.MachineHeader()),
			place.ResourceGroup, place.Cluster, name.Pool, name.Resource, resource,
			&armcontainerservice.MachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
	})
	var created armcontainerservice.Machine
	if err == nil {
		err = runtime.UnmarshalAsJSON(operation.last, &created)
	}
	if err != nil {
		return nil, nil, failed(err, "creating the Machine", name)
	}
	return s.accept(place.readMachine(name, &created)), operation, nil
}

// AddExtension starts an extension on a plain VM.
func (s *Store) AddExtension(ctx context.Context, m *Machine, extension armcompute.VirtualMachineExtension) (*Operation, error) {
	name := armapi.Value(extension.Name)
	operation, err := begin(ctx, s.config.Pace, func(ctx context.Context) (extensionPut, error) {
		return s.config.Clients.Extensions.BeginCreateOrUpdate(ctx, m.ID.Group, m.ID.VM, name, extension, nil)
	})
	return operation, failed(err, "adding the extension", name)
}

// Delete starts a machine's removal. It returns no operation for one that is gone.
func (s *Store) Delete(ctx context.Context, m *Machine) (*Operation, error) {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return nil, err
	}
	var operation *Operation
	if m.Name.IsVM() {
		operation, err = begin(ctx, s.config.Pace, func(ctx context.Context) (vmDelete, error) {
			return s.config.Clients.VMs.BeginDelete(ctx, m.ID.Group, m.ID.VM, &armcompute.VirtualMachinesClientBeginDeleteOptions{ForceDeletion: new(true)})
		})
	} else {
		operation, err = begin(ctx, s.config.Pace, func(ctx context.Context) (machineDelete, error) {
			return s.config.Clients.AgentPools.BeginDeleteMachines(ctx, place.ResourceGroup, place.Cluster, m.Name.Pool,
				armcontainerservice.AgentPoolDeleteMachinesParameter{MachineNames: []*string{&m.Name.Resource}}, nil)
		}, m.Name.Resource)
	}
	if err != nil && !absent(err) {
		return nil, failed(err, "deleting", m.Name)
	}
	s.edit(m.Name, func(m *Machine) { m.State, m.deletedAt = Deleting, time.Now() })
	return operation, nil
}

// Restart starts a reboot. The Machine API has none, so for a Machine too it goes to the VM.
func (s *Store) Restart(ctx context.Context, m *Machine) error {
	operation, err := begin(ctx, s.config.Pace, func(ctx context.Context) (vmRestart, error) {
		return s.config.Clients.VMs.BeginRestart(ctx, m.ID.Group, m.ID.VM, nil)
	})
	if err == nil {
		// Only the audit log wants its end.
		s.config.Life.GoFor(ctx, func(ctx context.Context) { _, _ = operation.Wait(ctx) })
	}
	return failed(err, "restarting", m.ID.VM)
}

// Update gives a machine these tags in place of its own, and a plain VM the identities that it lacks.
func (s *Store) Update(ctx context.Context, m *Machine, tags Tags, identities []string) error {
	retag := Fingerprint(m.Tags, nil) != Fingerprint(tags, nil)
	tags = m.Tags.Replaced(tags)
	var err error
	switch {
	case m.Name.IsVM():
		var patch armcompute.VirtualMachineUpdate
		if patch.Identity = missingIdentities(m, identities); retag {
			patch.Tags = tags.pointers()
		}
		err = s.patchVM(ctx, m, patch)
	case retag:
		err = s.retagMachine(ctx, m.Name, tags)
	}
	if err == nil && retag {
		s.edit(m.Name, func(m *Machine) { m.Tags = tags })
	}
	return failed(err, "updating", m.Name)
}

// missingIdentities returns nil if there is none. A patch adds identities and leaves the others alone.
func missingIdentities(m *Machine, wanted []string) *armcompute.VirtualMachineIdentity {
	missing := body.Identity(slices.DeleteFunc(slices.Clone(wanted), func(id string) bool {
		return slices.ContainsFunc(m.Identities, func(has string) bool { return strings.EqualFold(has, id) })
	}))
	if missing != nil && m.systemIdentity {
		missing.Type = new(armcompute.ResourceIdentityTypeSystemAssignedUserAssigned)
	}
	return missing
}

// patchVM changes the VM last, so that an update that stops halfway is made again.
func (s *Store) patchVM(ctx context.Context, m *Machine, patch armcompute.VirtualMachineUpdate) error {
	if patch.Tags == nil && patch.Identity == nil {
		return nil
	}
	if patch.Tags != nil {
		if err := s.retagParts(ctx, m, patch.Tags); err != nil {
			return err
		}
	}
	return complete(ctx, s.config.Pace, func(ctx context.Context) (vmPatch, error) {
		return s.config.Clients.VMs.BeginUpdate(ctx, m.ID.Group, m.ID.VM, patch, nil)
	})
}

func (s *Store) retagParts(ctx context.Context, m *Machine, tags map[string]*string) error {
	if _, err := s.config.Clients.Interfaces.UpdateTags(ctx, m.ID.Group, m.ID.VM, armnetwork.TagsObject{Tags: tags}, nil); err != nil && !absent(err) {
		return err
	}
	for _, name := range []string{body.ExtensionProvision, body.ExtensionBilling} {
		if _, has := m.Extension(name); !has {
			continue
		}
		err := complete(ctx, s.config.Pace, func(ctx context.Context) (extensionPatch, error) {
			return s.config.Clients.Extensions.BeginUpdate(ctx, m.ID.Group, m.ID.VM, name, armcompute.VirtualMachineExtensionUpdate{Tags: tags}, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// retagMachine sends the Machine back as it was read, since its API has no PATCH.
func (s *Store) retagMachine(ctx context.Context, name Name, tags Tags) error {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return err
	}
	machines := s.config.Clients.Machines
	current, err := machines.Get(ctx, place.ResourceGroup, place.Cluster, name.Pool, name.Resource, nil)
	if err != nil {
		return err
	}
	properties := armapi.Value(current.Properties)
	properties.Tags, current.Properties = tags.pointers(), &properties
	return complete(ctx, s.config.Pace, func(ctx context.Context) (machinePut, error) {
		return machines.BeginCreateOrUpdate(policy.WithHTTPHeader(ctx, body.MachineHeader()),
			place.ResourceGroup, place.Cluster, name.Pool, name.Resource, current.Machine,
			&armcontainerservice.MachinesClientBeginCreateOrUpdateOptions{IfMatch: properties.ETag})
	})
}

// Has reports whether Update would leave the machine as it is.
func (m *Machine) Has(tags Tags, identities []string) bool {
	return Fingerprint(m.Tags, nil) == Fingerprint(tags, nil) && (!m.Name.IsVM() || missingIdentities(m, identities) == nil)
}
