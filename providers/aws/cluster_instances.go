package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/drift"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
)

func (c *cluster) Get(ctx context.Context, ref providers.InstanceRef) (providers.Instance, error) {
	found, err := c.referenced(ctx, ref)
	if err != nil {
		return providers.Instance{}, err
	}
	return found.Neutral(), nil
}

func (c *cluster) List(ctx context.Context) ([]providers.Instance, error) {
	owned, err := c.account.instances.List(ctx, c.settings.ClusterName)
	if err != nil {
		return nil, err
	}
	listed := make([]providers.Instance, len(owned))
	for i, one := range owned {
		listed[i] = one.Neutral()
	}
	slices.SortFunc(listed, func(a, b providers.Instance) int { return cmp.Compare(a.ProviderID, b.ProviderID) })
	return listed, nil
}

func (c *cluster) Delete(ctx context.Context, ref providers.InstanceRef) error {
	found, err := c.referenced(ctx, ref)
	if err != nil {
		return err
	}
	return c.account.instances.Terminate(ctx, found)
}

func (c *cluster) Reboot(ctx context.Context, ref providers.InstanceRef, operationID string) error {
	found, err := c.referenced(ctx, ref)
	if err != nil {
		return err
	}
	return c.account.instances.Reboot(ctx, found.ID, operationID)
}

func (c *cluster) Update(ctx context.Context, launched providers.Launched) (providers.ClaimChanges, error) {
	found, err := c.claimed(ctx, launched.Claim)
	if err != nil {
		return providers.ClaimChanges{}, err
	}
	changes := providers.ClaimChanges{Labels: map[string]string{}}
	// Upstream marks a partition that it is waiting for with an empty label.
	partition, labelled := launched.Claim.Labels[keys.LabelPlacementGroupPartition]
	if _, awaiting := launched.Claim.Annotations[providers.AnnotationAwaitingLabels]; awaiting || (labelled && partition == "") {
		if found, err = c.withPartition(ctx, found); err != nil {
			return providers.ClaimChanges{}, err
		}
		changes.Labels[keys.LabelPlacementGroupPartition] = found.Partition
		changes.RemovedAnnotations = []string{providers.AnnotationAwaitingLabels}
	}
	if launched.Node.Name != "" {
		if err := c.account.instances.TagRegistered(ctx, found, launched.Claim, launched.Node.Name); err != nil {
			return providers.ClaimChanges{}, err
		}
		changes.Annotations = map[string]string{keys.AnnotationTagged: "true", keys.AnnotationClusterNameTagged: "true"}
	}
	if found.ReservationEnded {
		changes.Labels[providers.LabelCapacityType] = providers.OnDemand
		changes.RemovedLabels = reservationLabels()
		if launched.Claim.Labels[providers.LabelCapacityType] == providers.OnDemand {
			c.account.instances.Edit(found.ID, func(i *instance.Instance) { i.Relabelled = true })
		}
	}
	return changes, nil
}

func (c *cluster) withPartition(ctx context.Context, found *instance.Instance) (*instance.Instance, error) {
	if found.Partition != "" {
		return found, nil
	}
	found, err := c.account.instances.Refresh(ctx, found.ID)
	if err == nil && found.Partition == "" {
		err = providers.Errorf(providers.CloudUnavailable, "EC2 does not show the partition of %s yet; retry", found.ID)
	}
	return found, err
}

func (c *cluster) IsDrifted(ctx context.Context, launched providers.Launched) (providers.DriftReason, error) {
	found, err := c.claimed(ctx, launched.Claim)
	if err != nil {
		return "", err
	}
	class, err := c.resolver.Selected(ctx, launched.Class, launched.Cluster)
	if err != nil {
		return "", err
	}
	labels, err := c.account.catalogs.LabelsOf(ctx, c.catalogInput(class), found.Type)
	if err != nil {
		return "", fmt.Errorf("finding the type of %s: %w", found.ID, err)
	}
	subject := drift.Subject{Claim: launched.Claim, Instance: found, Class: class, TypeLabels: labels}
	if reason := drift.Find(subject); reason != drift.CapacityReservation {
		return reason, nil
	}
	// A reservation that has just ended is no longer selected, and its instances are not drifted but on-demand.
	if subject.Instance, err = c.account.instances.Refresh(ctx, found.ID); err != nil {
		return "", err
	}
	return drift.Find(subject), nil
}

func (c *cluster) referenced(ctx context.Context, ref providers.InstanceRef) (*instance.Instance, error) {
	return c.account.instances.Owned(ctx, c.settings.ClusterName, "providerId", ref)
}

func (c *cluster) claimed(ctx context.Context, claim providers.NodeClaim) (*instance.Instance, error) {
	ref := providers.InstanceRef{ProviderID: claim.ProviderID, ClaimUID: claim.UID}
	return c.account.instances.Owned(ctx, c.settings.ClusterName, "nodeClaim.providerId", ref)
}
