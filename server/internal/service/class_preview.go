package service

import (
	"context"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/reply"
	"sawmill.dev/sawmill/server/internal/request"
)

func (s *diagnostics) PreviewNodeClass(ctx context.Context, req *pb.PreviewNodeClassRequest) (*pb.PreviewNodeClassResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	previewer, ok := cluster.Provider.(providers.ClassPreviewer)
	if !ok {
		return nil, providers.Errorf(providers.Unsupported, "the provider %s cannot preview a NodeClass", cluster.Info.Name)
	}
	class, info, err := request.ClassInCluster(cluster.Info, req)
	if err != nil {
		return nil, err
	}
	state, err := previewer.PreviewNodeClass(ctx, class, info)
	if err != nil {
		return nil, err
	}
	resolved, err := reply.NodeClassState(state)
	if err != nil {
		return nil, err
	}
	return &pb.PreviewNodeClassResponse{Conditions: resolved.GetConditions()}, nil
}
