package launch

import (
	"context"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
)

// Update gives a claim's machine the class's tags and, if it is a plain VM, the cluster's identities.
// The claim's annotation records what the machine was last given, so that tags which an Azure policy
// adds cause no call.
func (l *Launcher) Update(ctx context.Context, class *nodeclass.Resolved, claim providers.NodeClaim) (providers.ClaimChanges, error) {
	tags, identities := class.Tags(claim.Labels[providers.LabelNodePool]), class.Cluster.NodeIdentities
	if _, isMachine := claim.Annotations[keys.AnnotationMachineID]; isMachine {
		identities = nil
	}
	if claim.Annotations[keys.AnnotationInPlaceUpdateHash] == machine.Fingerprint(tags, identities) {
		return providers.ClaimChanges{}, nil
	}
	found, err := l.config.Machines.Owned(ctx, "nodeClaim.providerId", providers.InstanceRef{ProviderID: claim.ProviderID, ClaimUID: claim.UID})
	if err != nil {
		return providers.ClaimChanges{}, err
	}
	changes := providers.ClaimChanges{Annotations: map[string]string{keys.AnnotationInPlaceUpdateHash: machine.Fingerprint(tags, identities)}}
	if _, labelled := claim.Labels[providers.LabelNodePool]; !labelled {
		// A request without labels must not take the machine out of its NodePool.
		tags = class.Tags(found.Tags.Get(keys.TagNodePool))
	}
	if found.Has(tags, identities) {
		return changes, nil
	}
	l.mu.Lock()
	open := l.open[found.Name]
	l.mu.Unlock()
	if open != nil {
		if err := open.wait(ctx); err != nil {
			return providers.ClaimChanges{}, err
		}
	}
	err = l.change(ctx, found, func(current *machine.Machine) error {
		return l.config.Machines.Update(ctx, current, tags, identities)
	})
	if err != nil {
		return providers.ClaimChanges{}, err
	}
	return changes, nil
}

// change does work on a machine as it is now, while no other can take its name.
func (l *Launcher) change(ctx context.Context, m *machine.Machine, work func(current *machine.Machine) error) error {
	return l.names.with(ctx, m.Name, func() error {
		current, err := l.config.Machines.Read(ctx, m.Name)
		switch {
		case err != nil:
			return err
		case !same(current, m), current.State == machine.Deleting:
			return providers.Errorf(providers.CloudRefused, "%s is being deleted", m.Name)
		default:
			return work(current)
		}
	})
}
