package azure

import (
	"context"

	"sawmill.dev/sawmill/providers"
)

var _ providers.Limitable = (*cluster)(nil)

func (c *cluster) Appraise(ctx context.Context, instances []providers.Instance) ([]providers.Appraisal, error) {
	return c.account.catalogs.Appraise(ctx, instances)
}

// Census, unlike List, has the Machines whose VM AKS has not named yet.
func (c *cluster) Census(ctx context.Context) (providers.Census, error) {
	all, err := c.machines.All(ctx)
	return providers.Census{Machines: neutral(all), Lag: c.account.settings.ConsistencyWindow + c.account.settings.RefreshInterval}, err
}
