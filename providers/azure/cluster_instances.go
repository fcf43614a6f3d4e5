package azure

import (
	"context"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/drift"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
)

func (c *cluster) Get(ctx context.Context, ref providers.InstanceRef) (providers.Instance, error) {
	found, err := c.machines.Owned(ctx, "providerId", ref)
	if err != nil {
		return providers.Instance{}, err
	}
	return found.Neutral(), nil
}

func (c *cluster) List(ctx context.Context) ([]providers.Instance, error) {
	owned, err := c.machines.List(ctx)
	if err != nil {
		return nil, err
	}
	return neutral(owned), nil
}

func neutral(machines []*machine.Machine) []providers.Instance {
	instances := make([]providers.Instance, len(machines))
	for i, m := range machines {
		instances[i] = m.Neutral()
	}
	return instances
}

func (c *cluster) Delete(ctx context.Context, ref providers.InstanceRef) error {
	return c.launcher.Delete(ctx, ref)
}

func (c *cluster) Reboot(ctx context.Context, ref providers.InstanceRef, operationID string) error {
	return c.launcher.Reboot(ctx, ref, operationID)
}

func (c *cluster) Update(ctx context.Context, launched providers.Launched) (providers.ClaimChanges, error) {
	if launched.Class.Name == "" {
		return providers.ClaimChanges{}, nil
	}
	class, err := c.resolver.Selected(ctx, launched.Class, launched.Cluster)
	if err != nil {
		return providers.ClaimChanges{}, err
	}
	return c.launcher.Update(ctx, class, launched.Claim)
}

func (c *cluster) IsDrifted(ctx context.Context, launched providers.Launched) (providers.DriftReason, error) {
	const field = "nodeClaim.providerId"
	id, err := c.machines.Within(ctx, field, launched.Claim.ProviderID)
	if err != nil {
		return "", err
	}
	class, err := c.resolver.Selected(ctx, launched.Class, launched.Cluster)
	if err != nil {
		return "", err
	}
	subject := drift.Subject{Claim: launched.Claim, Node: launched.Node, Class: class}
	if subject.PatchAhead() {
		c.warnOfPatch(launched.Node, class.KubernetesVersion)
	}
	if reason := drift.Find(subject); reason != "" || !id.MayBeMachine() {
		return reason, nil
	}
	// One listing serves all of the cluster's Machines, where each would else be read alone.
	if err := c.machines.Freshen(ctx); err != nil {
		return "", err
	}
	found, err := c.machines.Owned(ctx, field, providers.InstanceRef{ProviderID: launched.Claim.ProviderID, ClaimUID: launched.Claim.UID})
	if err != nil || !found.Drifted {
		return "", err
	}
	return drift.ClusterConfig, nil
}

func (c *cluster) warnOfPatch(node providers.Node, wanted string) {
	c.warned.At([2]string{node.KubeletVersion, wanted}, func() struct{} {
		c.logger.Warn("a node runs a later patch of Kubernetes than was asked for, and is kept because its replacement would too",
			zap.String("node", node.Name), zap.String("reported", node.KubeletVersion), zap.String("asked", wanted))
		return struct{}{}
	})
}
