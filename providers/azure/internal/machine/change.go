package machine

import (
	"context"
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
