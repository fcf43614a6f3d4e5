// Package service holds the gRPC handlers. They convert, call and convert; interceptors do the rest.
package service

import (
	"context"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/version"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/server/internal/paging"
	"sawmill.dev/sawmill/server/internal/promise"
	"sawmill.dev/sawmill/server/internal/reply"
	"sawmill.dev/sawmill/server/internal/request"
	"sawmill.dev/sawmill/server/internal/tenancy"
	"sawmill.dev/sawmill/server/internal/watch"
)

// Config is what the handlers need.
type Config struct {
	Clusters *tenancy.Registry
	Promises *promise.Shelf
	Limiter  *Limiter
	// Rules are those whose codec decodes the requests.
	Rules  *request.Rules
	Logger *zap.Logger
}

type provisioning struct {
	pb.UnimplementedProvisioningServiceServer
	Config
	snapshots paging.Snapshots
	hub       watch.Hub
}

// NewProvisioning returns the ProvisioningService.
func NewProvisioning(config Config) pb.ProvisioningServiceServer {
	return &provisioning{Config: config}
}

func (s *provisioning) GetProviderInfo(_ context.Context, req *pb.GetProviderInfoRequest) (*pb.GetProviderInfoResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	return &pb.GetProviderInfoResponse{Provider: reply.ProviderInfo(cluster.Info), ServerVersion: version.String()}, nil
}
