package main

import (
	"context"
	"fmt"
	"maps"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// nodesPerChange makes one node in so many differ from the last report.
const nodesPerChange = 20

func (t *tenant) reportWhole(ctx context.Context) error {
	request := &sawmillv1.ReportClusterRequest{Interval: durationpb.New(reportInterval), State: &sawmillv1.ClusterState{
		Synced: true, NodePools: []*sawmillv1.NodePoolState{{Name: poolName(0), Resources: amounts(len(t.claims))}},
	}}
	for machine := range t.claims {
		request.Nodes = append(request.Nodes, t.nodeState(machine, 0))
	}
	return t.report(ctx, request)
}

func (t *tenant) reportChanges(ctx context.Context, round int) error {
	request := &sawmillv1.ReportClusterRequest{Version: t.reported}
	for machine := round % nodesPerChange; machine < len(t.claims); machine += nodesPerChange {
		request.Nodes = append(request.Nodes, t.nodeState(machine, round+1))
	}
	return t.report(ctx, request)
}

func (t *tenant) report(ctx context.Context, request *sawmillv1.ReportClusterRequest) error {
	request.Cluster = t.Cluster()
	answer, err := t.Fleet().ReportCluster(ctx, request)
	if t.reported = answer.GetVersion(); err == nil && t.reported == "" {
		err = fmt.Errorf("the server has lost the report of %s", t.Cluster())
	}
	return err
}

// nodeState has all that a shim reports of a running node. Its load differs by machine and round.
func (t *tenant) nodeState(machine, round int) *sawmillv1.NodeState {
	claim := t.claims[machine]
	name, pods := "node-"+claim.GetName(), 1+(machine+round)%29
	labels := maps.Clone(claim.GetLabels())
	labels["kubernetes.io/hostname"] = name
	annotations := maps.Clone(claim.GetAnnotations())
	annotations["csi.volume.kubernetes.io/nodeid"] = fmt.Sprintf(`{"ebs.csi.aws.com":%q}`, claim.GetProviderId())
	return &sawmillv1.NodeState{
		Id: claim.GetProviderId(), ProviderId: claim.GetProviderId(), NodeName: name, HostName: name, ClaimName: claim.GetName(),
		CreateTime: timestamppb.Now(), Labels: labels, Annotations: annotations,
		Managed: true, Registered: true, Initialized: true, Ready: true, ReschedulablePods: int32(pods),
		Capacity: amounts(32), Allocatable: amounts(30), Available: amounts(30 - pods), PodRequests: amounts(pods), PodLimits: amounts(2 * pods),
		DaemonSetRequests: amounts(1), DaemonSetLimits: amounts(2),
		Load: &sawmillv1.Load{
			RequestedMillicpu: int64(60 * pods), AllocatableMillicpu: 1800, RequestedMemoryBytes: int64(pods) * 230 << 20, AllocatableMemoryBytes: 6900 << 20,
			Pods: int64(pods), AllocatablePods: 30,
		},
		Blockers: []*sawmillv1.DisruptionBlocker{{
			Kind: sawmillv1.BlockerKind_BLOCKER_KIND_UNCONSOLIDATABLE, Prevents: []string{"Underutilized"}, Message: "Can't replace with a cheaper node",
		}},
	}
}

// amounts is the resources of so many pods.
func amounts(pods int) map[string]string {
	return map[string]string{
		"cpu": fmt.Sprint(60*pods, "m"), "memory": fmt.Sprint(230*pods, "Mi"), "ephemeral-storage": fmt.Sprint(600*pods, "Mi"), "pods": fmt.Sprint(pods),
	}
}
