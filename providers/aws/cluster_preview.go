package aws

import (
	"context"

	"sawmill.dev/sawmill/providers"
)

var _ providers.ClassPreviewer = (*cluster)(nil)

func (c *cluster) PreviewNodeClass(ctx context.Context, class providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	return c.resolver.Preview(ctx, class, info)
}
