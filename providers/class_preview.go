package providers

import "context"

// ClassPreviewer is the extra face of a Provider that judges a NodeClass without changing the cloud.
type ClassPreviewer interface {
	// PreviewNodeClass is ResolveNodeClass, less what that creates and the checks that need it.
	PreviewNodeClass(ctx context.Context, class NodeClass, cluster ClusterInfo) (NodeClassState, error)
}
