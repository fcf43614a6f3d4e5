package machine

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/body"
)

// Update gives a machine these tags in place of its own, and a plain VM the identities that it lacks.
func (s *Store) Update(ctx context.Context, m *Machine, tags Tags, identities []string) error {
	retag := Fingerprint(m.Tags, nil) != Fingerprint(tags, nil)
	tags = m.Tags.Replaced(tags)
	var err error
	switch {
	case m.Name.IsVM():
		var patch armcompute.VirtualMachineUpdate
		if patch.Identity = missingIdentities(m, identities); retag {
			patch.Tags = armapi.Pointers(tags)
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
	properties.Tags, current.Properties = armapi.Pointers(tags), &properties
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
