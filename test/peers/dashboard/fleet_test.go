//go:build peers

package dashboard

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/classes"
	"sawmill.dev/sawmill/test/internal/stack"
)

// launch gets a real machine from the server.
func launch(t *testing.T, s *stack.Stack, cluster, name, pool, instanceType string) (*pb.Instance, error) {
	class := classes.EC2(cluster)
	if cluster == clouds.AzureCluster {
		class = classes.AKS(cluster)
	}
	created, err := s.Client(cluster).Provisioning().Create(t.Context(), &pb.CreateRequest{Cluster: cluster, NodeClass: class, NodeClaim: &pb.NodeClaim{
		Name: name, Uid: name, Labels: map[string]string{"karpenter.sh/nodepool": pool, "node.kubernetes.io/instance-type": instanceType},
	}})
	return created.GetInstance(), err
}

// populate launches machines of the given types, and returns them as the nodes that a shim would report.
func populate(t *testing.T, s *stack.Stack, cluster, pool string, types ...string) []*pb.NodeState {
	t.Helper()
	nodes := make([]*pb.NodeState, len(types))
	var launches errgroup.Group
	for i, instanceType := range types {
		launches.Go(func() error {
			name := fmt.Sprintf("%s-%s-%d", cluster, pool, i)
			instance, err := launch(t, s, cluster, name, pool, instanceType)
			nodes[i] = readyNode(name, instance.GetProviderId(), len(cluster)+len(pool)+i)
			maps.Copy(nodes[i].GetLabels(), instance.GetLabels())
			return err
		})
	}
	require.NoError(t, launches.Wait())
	return nodes
}

// readyNode has a load that varies with spread.
func readyNode(name, providerID string, spread int) *pb.NodeState {
	percent := int64(25 + spread*37%70)
	return &pb.NodeState{
		Id: providerID, ProviderId: providerID, NodeName: name, ClaimName: name, Labels: map[string]string{},
		Managed: true, Registered: true, Initialized: true, Ready: true, CreateTime: timestamppb.New(time.Now().Add(-time.Duration(percent) * time.Hour)),
		Load: &pb.Load{
			RequestedMillicpu: 40 * percent, AllocatableMillicpu: 4000, RequestedMemoryBytes: (110 - percent) << 27, AllocatableMemoryBytes: 100 << 27,
			Pods: percent / 3, AllocatablePods: 58,
		},
	}
}

func report(t *testing.T, s *stack.Stack, cluster string, interval time.Duration, nodes ...*pb.NodeState) {
	t.Helper()
	_, err := s.Client(cluster).Fleet().ReportCluster(t.Context(), &pb.ReportClusterRequest{
		Cluster: cluster, Interval: durationpb.New(interval), State: &pb.ClusterState{Synced: true}, Nodes: nodes,
	})
	require.NoError(t, err)
}
