package api

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"sawmill.dev/sawmill/client"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const karpenter = pb.PoolProfile_POOL_PROFILE_KARPENTER

func TestNodeGroups(t *testing.T) {
	t.Parallel()
	s := stacktest.Start(t, stack.Config{AWS: laggingAWS, WithAzure: true})
	for _, name := range []string{"web-a", "web-b"} {
		require.NoError(t, s.AWS.AddGroup(awssim.Group{Name: name, Cluster: "blue", Pool: "web", Min: 1, Desired: 1, Max: 1}))
	}
	for _, instance := range s.AWS.Instances() {
		require.NoError(t, s.AWS.ShowInstance(instance.ID))
	}
	t.Run("a pool is rolled across a crash of the server", func(t *testing.T) { rollAcrossCrash(t, s) })
	t.Run("a Karpenter pool is judged and terminated", func(t *testing.T) { endKarpenterPool(t, s) })
	t.Run("Azure has Karpenter pools, and no others", func(t *testing.T) { endAzurePool(t, s) })
	t.Run("what cannot apply is refused", func(t *testing.T) { refuseMisfits(t, s) })
}

func terminateUntilGone(t *testing.T, s *stack.Stack, request *pb.TerminateMachineRequest) {
	t.Helper()
	stacktest.Await(t, s, func(ctx context.Context) error {
		reply, err := s.Client(request.GetCluster()).NodeGroups().TerminateMachine(ctx, request)
		if err == nil && !reply.GetGone() {
			return errors.New("the machine is still there")
		}
		return err
	})
}

func rollAcrossCrash(t *testing.T, s *stack.Stack) {
	groups, before := s.Client("blue").NodeGroups(), s.AWS.Groups()
	_, err := s.AWS.AddGroupVersion("web-a", awssim.GroupTemplate{Labels: map[string]string{"new": "yes"}})
	require.NoError(t, err)
	locked, err := groups.LockPool(t.Context(), &pb.LockPoolRequest{Cluster: "blue", Pool: "web", Holder: "me"})
	require.NoError(t, err)
	old := before[0].Machines[0]
	for _, machine := range locked.GetPool().GetMachines() {
		require.True(t, machine.GetReady())
		if machine.GetProviderId() == old {
			require.Equal(t, pb.DifferenceKind_DIFFERENCE_KIND_USER_DATA, machine.GetOutdated()[0].GetKind())
		} else {
			require.Empty(t, machine.GetOutdated())
		}
	}
	scaled, err := groups.ScalePool(t.Context(), &pb.ScalePoolRequest{Cluster: "blue", Pool: "web", Holder: "me", Desired: new(int32(3)), Group: "web-a"})
	require.NoError(t, err)
	require.True(t, proto.Equal(&pb.GroupSizes{Min: 2, Desired: 3, Max: 3}, scaled.GetPool().GetSizes()), scaled)
	require.True(t, proto.Equal(&pb.GroupSizes{Min: 2, Desired: 2, Max: 2}, scaled.GetPool().GetSavedSizes()), scaled)
	unlock := &pb.UnlockPoolRequest{Cluster: "blue", Pool: "web", Holder: "me"}
	early, err := groups.UnlockPool(t.Context(), unlock)
	require.NoError(t, err)
	require.Equal(t, map[string]int32{"web-a": 1}, early.GetSurplus())

	// The server dies between the cloud's decrement and its answer.
	killed := killAt(t, s, func(call awssim.Call) bool {
		return call.Action == "TerminateInstanceInAutoScalingGroup" && call.Phase == awssim.After
	})
	terminate := &pb.TerminateMachineRequest{Cluster: "blue", Pool: "web", Holder: "me", ProviderId: old, Decrement: true}
	_, err = groups.TerminateMachine(t.Context(), terminate)
	require.Equal(t, codes.Unavailable, status.Code(err), err)
	<-killed
	require.NoError(t, s.Server.Start(t.Context()))
	terminateUntilGone(t, s, terminate)
	require.Equal(t, 1, s.AWS.Calls()["TerminateInstanceInAutoScalingGroup"])

	unlocked, err := groups.UnlockPool(t.Context(), unlock)
	require.NoError(t, err)
	require.Empty(t, unlocked.GetSurplus())
	after := s.AWS.Groups()
	require.Len(t, after[0].Machines, 1)
	require.NotEqual(t, old, after[0].Machines[0])
	after[0].Machines = before[0].Machines
	require.Equal(t, before, after)
}

func endKarpenterPool(t *testing.T, s *stack.Stack) {
	launch := parseRequest(t, createRequest)
	cluster, class := launch.GetCluster(), launch.GetNodeClass()
	groups := s.Client("blue").NodeGroups()
	launch.NodeClaim.Labels = map[string]string{providers.LabelNodePool: "default"}
	created, err := s.Client("blue").Provisioning().Create(t.Context(), launch)
	require.NoError(t, err)
	id := created.GetInstance().GetProviderId()

	class.Spec.Fields["tags"], err = structpb.NewValue(map[string]any{"team": "a"})
	require.NoError(t, err)
	stacktest.Await(t, s, func(ctx context.Context) error {
		listed, err := groups.ListPools(ctx, &pb.ListPoolsRequest{Cluster: cluster, NodeClasses: map[string]*pb.NodeClass{"default": class}})
		if err != nil {
			return err
		}
		pool := listed.GetPools()[len(listed.GetPools())-1]
		if outdated := pool.GetMachines()[0].GetOutdated(); len(outdated) == 0 || outdated[0].GetKind() != pb.DifferenceKind_DIFFERENCE_KIND_TAGS {
			return errors.New("its tags are not outdated: " + pool.String())
		}
		return nil
	})

	terminate := &pb.TerminateMachineRequest{Cluster: cluster, Pool: "other", Profile: karpenter, ProviderId: id}
	_, err = groups.TerminateMachine(t.Context(), terminate)
	require.Equal(t, pb.ErrorReason_ERROR_REASON_NOT_OWNED, client.ReasonOf(err))
	terminate.Pool = "default"
	terminateUntilGone(t, s, terminate)
	got, err := groups.GetPool(t.Context(), &pb.GetPoolRequest{Cluster: cluster, Pool: "default", Profile: karpenter})
	require.NoError(t, err)
	require.Empty(t, got.GetPool().GetMachines())
	require.False(t, got.GetPool().GetJudged())
}

func endAzurePool(t *testing.T, s *stack.Stack) {
	launch := parseRequest(t, `{"cluster": "teal", "nodeClaim": {"name": "web", "uid": "web", "labels": {"karpenter.sh/nodepool": "default"}},
		"nodeClass": {"kind": "AKSNodeClass", "name": "default", "spec": {}}}`)
	cluster, class, groups := launch.GetCluster(), launch.GetNodeClass(), s.Client(launch.GetCluster()).NodeGroups()
	created, err := s.Client(cluster).Provisioning().Create(t.Context(), launch)
	require.NoError(t, err)
	id := created.GetInstance().GetProviderId()
	differences := func() (kinds []pb.DifferenceKind) {
		got, err := groups.GetPool(t.Context(), &pb.GetPoolRequest{Cluster: cluster, Pool: "default", Profile: karpenter, NodeClass: class})
		require.NoError(t, err)
		require.True(t, got.GetPool().GetJudged())
		require.Len(t, got.GetPool().GetMachines(), 1)
		for _, difference := range got.GetPool().GetMachines()[0].GetOutdated() {
			kinds = append(kinds, difference.GetKind())
		}
		return kinds
	}
	require.Empty(t, differences())
	class.Spec.Fields = map[string]*structpb.Value{"maxPods": structpb.NewNumberValue(17)}
	require.Equal(t, []pb.DifferenceKind{pb.DifferenceKind_DIFFERENCE_KIND_NODE_CLASS}, differences())

	listed, err := groups.ListPools(t.Context(), &pb.ListPoolsRequest{Cluster: cluster})
	require.NoError(t, err)
	require.Len(t, listed.GetPools(), 1)
	require.Equal(t, id, listed.GetPools()[0].GetMachines()[0].GetProviderId())
	for _, err := range []error{
		errorOf(groups.ListPools(t.Context(), &pb.ListPoolsRequest{Cluster: cluster, Profile: pb.PoolProfile_POOL_PROFILE_AUTO_SCALING})),
		errorOf(groups.GetPool(t.Context(), &pb.GetPoolRequest{Cluster: cluster, Pool: "default"})),
		errorOf(groups.LockPool(t.Context(), &pb.LockPoolRequest{Cluster: cluster, Pool: "default", Holder: "me"})),
		errorOf(groups.TerminateMachine(t.Context(), &pb.TerminateMachineRequest{Cluster: cluster, Pool: "default", Holder: "me", ProviderId: id})),
	} {
		require.Equal(t, pb.ErrorReason_ERROR_REASON_UNSUPPORTED, client.ReasonOf(err))
		require.ErrorContains(t, err, "has no Auto Scaling groups")
	}

	terminate := &pb.TerminateMachineRequest{Cluster: cluster, Pool: "other", Profile: karpenter, ProviderId: id}
	require.Equal(t, pb.ErrorReason_ERROR_REASON_NOT_OWNED, client.ReasonOf(errorOf(groups.TerminateMachine(t.Context(), terminate))))
	terminate.Pool = "default"
	terminateUntilGone(t, s, terminate)
	require.Empty(t, s.VMs(cluster))
}

func errorOf[T any](_ T, err error) error { return err }

func refuseMisfits(t *testing.T, s *stack.Stack) {
	const invalid, unsupported = pb.ErrorReason_ERROR_REASON_INVALID_REQUEST, pb.ErrorReason_ERROR_REASON_UNSUPPORTED
	ctx, groups, before := t.Context(), s.Client("blue").NodeGroups(), s.AWS.Groups()
	id, class := before[0].Machines[0], parseRequest(t, createRequest).GetNodeClass()
	terminate := func(request *pb.TerminateMachineRequest) error {
		request.Cluster, request.Pool, request.ProviderId = "blue", "web", id
		return errorOf(groups.TerminateMachine(ctx, request))
	}
	for _, tc := range []struct {
		err    error
		reason pb.ErrorReason
		field  string
	}{
		{errorOf(groups.GetPool(ctx, &pb.GetPoolRequest{Cluster: "green", Pool: "web"})), pb.ErrorReason_ERROR_REASON_UNKNOWN_POOL, "pool"},
		{errorOf(groups.GetPool(ctx, &pb.GetPoolRequest{Cluster: "blue", Pool: "web", NodeClass: class})), invalid, "nodeClass"},
		{errorOf(groups.LockPool(ctx, &pb.LockPoolRequest{Cluster: "blue", Pool: "web", Holder: "a b"})), invalid, "holder"},
		{errorOf(groups.LockPool(ctx, &pb.LockPoolRequest{Cluster: "blue", Pool: "web", Holder: "me", Profile: karpenter})), unsupported, "profile"},
		{errorOf(groups.ScalePool(ctx, &pb.ScalePoolRequest{Cluster: "blue", Pool: "web", Holder: "me"})), invalid, "desired"},
		{errorOf(groups.MarkPoolForDecommission(ctx, &pb.MarkPoolForDecommissionRequest{Cluster: "blue", Pool: "web", Profile: karpenter})), unsupported, "profile"},
		{terminate(&pb.TerminateMachineRequest{}), invalid, "holder"},
		{terminate(&pb.TerminateMachineRequest{Holder: "me"}), pb.ErrorReason_ERROR_REASON_POOL_LOCKED, "holder"},
		{terminate(&pb.TerminateMachineRequest{Profile: karpenter, Decrement: true}), invalid, "decrement"},
		{terminate(&pb.TerminateMachineRequest{Profile: karpenter}), pb.ErrorReason_ERROR_REASON_NOT_OWNED, "providerId"},
	} {
		var failure *client.Error
		require.ErrorAs(t, tc.err, &failure)
		require.Equal(t, tc.reason, failure.Reason, failure)
		require.Equal(t, tc.field, failure.Field, failure)
	}
	require.Equal(t, before, s.AWS.Groups())
}
