package service

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/limits"
	"sawmill.dev/sawmill/server/internal/promise"
	"sawmill.dev/sawmill/server/internal/reply"
	"sawmill.dev/sawmill/server/internal/request"
	"sawmill.dev/sawmill/server/internal/tenancy"
)

func (s *provisioning) Create(ctx context.Context, req *pb.CreateRequest) (*pb.CreateResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	launch, err := request.Launch(cluster.Info, req)
	if err != nil {
		return nil, err
	}
	claim := promise.Claim{Cluster: cluster.Name, Name: launch.Claim.Name, UID: launch.Claim.UID}
	instance, err := s.Promises.Create(ctx, claim, func(ctx context.Context) (providers.Instance, error) {
		return s.Limiter.guard(cluster).Create(ctx, limits.Launch{Launch: launch, Replacement: req.GetReplacement(), Bytes: proto.Size(req)})
	})
	if err != nil {
		return nil, err
	}
	return &pb.CreateResponse{Instance: reply.Instance(instance)}, nil
}

func (s *provisioning) Delete(ctx context.Context, req *pb.DeleteRequest) (*pb.DeleteResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	remove := cluster.Provider.Delete
	if req.GetOrphaned() {
		remove = func(ctx context.Context, ref providers.InstanceRef) error { return s.collect(ctx, cluster, ref) }
	}
	if err := remove(ctx, request.Ref(req)); err != nil {
		return nil, err
	}
	return &pb.DeleteResponse{}, nil
}

// collect deletes a machine that no claim has, if the server's own facts allow it.
func (s *provisioning) collect(ctx context.Context, cluster *tenancy.Cluster, ref providers.InstanceRef) error {
	instance, err := cluster.Provider.Get(ctx, ref)
	if err != nil {
		return err
	}
	switch age := time.Since(instance.LaunchedAt); {
	case !instance.Collectable:
		return providers.Errorf(apierror.NotCollectable,
			"%s was not launched for a NodeClaim object, so it is no orphan; to remove it anyway, delete it without orphaned", ref.ProviderID)
	case instance.LaunchedAt.IsZero():
		return providers.Errorf(apierror.NotCollectable, "the cloud has not said when %s was launched; try again later", ref.ProviderID)
	case age < cluster.OrphanGracePeriod:
		return providers.Errorf(apierror.NotCollectable, "%s is %s old, within the cluster's grace period of %s; try again after it",
			ref.ProviderID, age.Truncate(time.Second), cluster.OrphanGracePeriod)
	case instance.State != providers.Terminating:
		if err := s.Limiter.guard(cluster).Collect(instance); err != nil {
			return err
		}
		s.Logger.Info("collecting an orphan", zap.String("cluster", cluster.Name),
			zap.String("providerId", ref.ProviderID), zap.String("claimUid", instance.ClaimUID))
	}
	// On some clouds provider IDs recur, and the next machine may have a claim.
	ref.ClaimUID = cmp.Or(instance.ClaimUID, ref.ClaimUID)
	return cluster.Provider.Delete(ctx, ref)
}

func (s *provisioning) Get(ctx context.Context, req *pb.GetRequest) (*pb.GetResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	instance, err := cluster.Provider.Get(ctx, request.Ref(req))
	if err != nil {
		return nil, err
	}
	return &pb.GetResponse{Instance: reply.Instance(instance)}, nil
}

func (s *provisioning) List(ctx context.Context, req *pb.ListRequest) (*pb.ListResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	if req.GetPageToken() != "" {
		return s.snapshots.Next(req)
	}
	instances, err := cluster.Provider.List(ctx)
	if err != nil {
		return nil, err
	}
	return s.snapshots.First(req, reply.Instances(instances)), nil
}

func (s *provisioning) IsDrifted(ctx context.Context, req *pb.IsDriftedRequest) (*pb.IsDriftedResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	launched, err := s.Rules.Drift(cluster.Info, req)
	if err != nil {
		return nil, err
	}
	reason, err := cluster.Provider.IsDrifted(ctx, launched)
	if err != nil {
		return nil, err
	}
	return &pb.IsDriftedResponse{Reason: string(reason)}, nil
}

func (s *provisioning) Reboot(ctx context.Context, req *pb.RebootRequest) (*pb.RebootResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	if err := cluster.Provider.Reboot(ctx, request.Ref(req), req.GetOperationId()); err != nil {
		return nil, err
	}
	return &pb.RebootResponse{}, nil
}

func (s *provisioning) UpdateInstance(ctx context.Context, req *pb.UpdateInstanceRequest) (*pb.UpdateInstanceResponse, error) {
	cluster, err := s.Clusters.Cluster(req.GetCluster())
	if err != nil {
		return nil, err
	}
	launched, err := request.Launched(cluster.Info, req, nil)
	if err != nil {
		return nil, err
	}
	changes, err := cluster.Provider.Update(ctx, launched)
	if err != nil {
		return nil, err
	}
	return reply.ClaimChanges(changes), nil
}
