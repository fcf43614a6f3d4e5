package azure

import (
	"context"

	"sawmill.dev/sawmill/providers"
)

var _ providers.ClassPreviewer = (*cluster)(nil)

// PreviewNodeClass leaves nothing out: on Azure, resolving only reads.
func (c *cluster) PreviewNodeClass(ctx context.Context, class providers.NodeClass, info providers.ClusterInfo) (providers.NodeClassState, error) {
	return c.ResolveNodeClass(ctx, class, info)
}
