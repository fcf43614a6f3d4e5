package service

import (
	"context"
	"fmt"

	"go.uber.org/zap"
	"google.golang.org/grpc"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/metrics"
	"sawmill.dev/sawmill/server/internal/request"
	"sawmill.dev/sawmill/server/internal/watch"
)

func (s *provisioning) Watch(req *pb.WatchRequest, stream grpc.ServerStreamingServer[pb.WatchResponse]) error {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return err
	}
	clusterInfo, err := request.ClusterInfo(req.GetClusterInfo())
	if err != nil {
		return err
	}
	classes, err := watchedClasses(cluster.Info, req.GetNodeClasses())
	if err != nil {
		return err
	}
	defer metrics.Watching(cluster)()
	// The headers tell the caller that the stream is accepted, even if there is nothing to send.
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	subscription := watch.Subscription{
		Source:       cluster.Provider,
		Cluster:      clusterInfo,
		Classes:      classes,
		Events:       req.GetEvents(),
		PriceChanges: req.GetPriceChanges(),
		Logger:       s.Logger.With(zap.String("cluster", cluster.Name)),
	}
	if req.GetHeadroom() {
		subscription.Headroom = s.Limiter.guard(cluster).FollowHeadroom
	}
	return s.hub.Serve(stream.Context(), subscription, stream.Send)
}

// watchedClasses lets a class that cannot be read fail alone.
func watchedClasses(info providers.Info, messages []*pb.WatchedNodeClass) ([]watch.Class, error) {
	type identity struct{ kind, name string }
	seen := map[identity]bool{}
	var classes []watch.Class
	for i, message := range messages {
		field := fmt.Sprintf("nodeClasses[%d].nodeClass", i)
		class, invalid := request.Class(info, field, message.GetNodeClass())
		if seen[identity{class.Kind, class.Name}] {
			return nil, providers.FieldErrorf(providers.InvalidRequest, field+".name", "%q is listed twice; remove one", class.Name)
		}
		seen[identity{class.Kind, class.Name}] = true
		classes = append(classes, watch.Class{
			NodeClass:        class,
			Generation:       message.GetNodeClass().GetGeneration(),
			ShapesVersion:    message.GetShapesVersion(),
			OfferingsVersion: message.GetOfferingsVersion(),
			Invalid:          invalid,
		})
	}
	return classes, nil
}

func (s *provisioning) AcknowledgeEvent(ctx context.Context, req *pb.AcknowledgeEventRequest) (*pb.AcknowledgeEventResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	if err := cluster.Provider.Acknowledge(ctx, req.GetEventId()); err != nil {
		return nil, err
	}
	return &pb.AcknowledgeEventResponse{}, nil
}
