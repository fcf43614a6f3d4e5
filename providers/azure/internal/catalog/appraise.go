package catalog

import (
	"context"
	"strings"

	"sawmill.dev/sawmill/providers"
)

// Appraise is providers.Appraiser.
func (c *Catalogs) Appraise(ctx context.Context, instances []providers.Instance) ([]providers.Appraisal, error) {
	if len(instances) == 0 {
		return nil, nil
	}
	if err := c.await(ctx); err != nil {
		return nil, providers.Errorf(providers.InstanceTypeResolutionFailed, "listing sizes: %w", err)
	}
	region, table := c.region.Load(), c.book.Table()
	appraisals := make([]providers.Appraisal, len(instances))
	for i, instance := range instances {
		a, name := &appraisals[i], instance.Labels[providers.LabelInstanceType]
		if size, listed := region.byName[strings.ToLower(name)]; listed {
			a.VCPUs, name = size.VCPUs, size.Name
		}
		a.Price, a.Priced = priceOf(table, name, instance.Labels[providers.LabelCapacityType])
	}
	return appraisals, nil
}
