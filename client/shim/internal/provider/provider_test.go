package provider_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/node/health"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/provider"
	"sawmill.dev/sawmill/client/shim/internal/shimtest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// rig is a provider with a Ready class, whose catalog has the types large and small.
type rig struct {
	*provider.Provider
	config  provider.Config
	cluster *shimtest.Cluster
	server  *shimtest.Server
}

func newRig(tb testing.TB, objects ...client.Object) *rig {
	tb.Helper()
	r := &rig{cluster: shimtest.NewCluster(tb, objects...), server: shimtest.NewServer(tb)}
	r.cluster.AddClass()
	r.cluster.SetReady("True", "")
	r.config = provider.Config{
		Server: r.server.Client, Info: shimtest.Provider(), Cache: r.cluster, Classes: r.cluster.Classes,
		Catalogs: catalog.NewStore(shimtest.Provider()), ClusterInfo: r.cluster.ClusterInfo, Recorder: r.cluster,
	}
	r.config.Catalogs.Follow([]*sawmillv1.NodeClass{{Kind: shimtest.Kind, Name: shimtest.ClassName, Uid: shimtest.ClassUID}})
	require.NoError(tb, r.config.Catalogs.Apply(shimtest.Catalog("v1", shimtest.Type("large", 2), shimtest.Type("small", 1))))
	r.Provider = provider.New(r.config)
	shimtest.Reply[*sawmillv1.CreateRequest](r.server, &sawmillv1.CreateResponse{Instance: &sawmillv1.Instance{ProviderId: "cloud://a"}})
	return r
}

func newPool() *karpv1.NodePool {
	pool := &karpv1.NodePool{}
	pool.Name, pool.Spec.Template.Spec.NodeClassRef = "pool", shimtest.Ref()
	return pool
}

func TestGetInstanceTypesNeedsNoServer(t *testing.T) {
	r, pool := newRig(t), newPool()
	r.server.Stop()
	types, err := r.GetInstanceTypes(t.Context(), pool)
	require.NoError(t, err)
	require.Len(t, types, 2)

	pool.Spec.Template.Spec.NodeClassRef.Name = "missing"
	_, err = r.GetInstanceTypes(t.Context(), pool)
	require.True(t, apierrors.IsNotFound(err), "got %v", err)

	pool.Spec.Template.Spec.NodeClassRef.Kind = "ForeignNodeClass"
	types, err = r.GetInstanceTypes(t.Context(), pool)
	require.NoError(t, err)
	require.Empty(t, types)
}

func TestAnOutageIsNeverNotFoundOrDrift(t *testing.T) {
	r, claim := newRig(t), shimtest.Claim("a")
	r.server.Stop()
	_, getErr := r.Get(t.Context(), claim.Status.ProviderID)
	listed, listErr := r.List(t.Context())
	drift, driftErr := r.IsDrifted(t.Context(), claim)
	for _, err := range []error{getErr, listErr, driftErr, r.Delete(t.Context(), claim), r.Reboot(t.Context(), claim, "op")} {
		require.Equal(t, "untyped", classify(err))
	}
	require.Empty(t, listed)
	require.Empty(t, drift)
}

func TestCallsOnAMachineNameItsClaim(t *testing.T) {
	claim := shimtest.Claim("a")
	r := newRig(t, claim)
	shimtest.Reply[*sawmillv1.GetRequest](r.server, &sawmillv1.GetResponse{Instance: &sawmillv1.Instance{ProviderId: "cloud://a"}})
	shimtest.Reply[*sawmillv1.DeleteRequest](r.server, &sawmillv1.DeleteResponse{})
	shimtest.Reply[*sawmillv1.RebootRequest](r.server, &sawmillv1.RebootResponse{})
	for _, id := range []string{"cloud://a", "cloud://unclaimed"} {
		_, err := r.Get(t.Context(), id)
		require.NoError(t, err)
	}
	require.NoError(t, r.Delete(t.Context(), claim))
	require.NoError(t, r.Reboot(t.Context(), claim, "op-1"))

	gets := shimtest.Requests[*sawmillv1.GetRequest](r.server)
	require.Equal(t, []string{"uid-a", ""}, []string{gets[0].GetClaimUid(), gets[1].GetClaimUid()})
	deleted := shimtest.Requests[*sawmillv1.DeleteRequest](r.server)[0]
	require.Equal(t, "uid-a", deleted.GetClaimUid())
	require.False(t, deleted.GetOrphaned())
	rebooted := shimtest.Requests[*sawmillv1.RebootRequest](r.server)[0]
	require.Equal(t, []string{"uid-a", "op-1"}, []string{rebooted.GetClaimUid(), rebooted.GetOperationId()})
}

func TestListMarksOnlyTerminatingMachinesDeleted(t *testing.T) {
	r, launched := newRig(t), time.Unix(1700000000, 0)
	shimtest.Reply[*sawmillv1.ListRequest](r.server, &sawmillv1.ListResponse{Instances: []*sawmillv1.Instance{
		{ProviderId: "cloud://a", State: sawmillv1.InstanceState_INSTANCE_STATE_STOPPED, LaunchTime: timestamppb.New(launched)},
		{ProviderId: "cloud://b", State: sawmillv1.InstanceState_INSTANCE_STATE_TERMINATING},
	}})
	claims, err := r.List(t.Context())
	require.NoError(t, err)
	require.True(t, claims[0].DeletionTimestamp.IsZero())
	require.True(t, launched.Equal(claims[0].CreationTimestamp.Time))
	require.False(t, claims[1].DeletionTimestamp.IsZero())
}

func TestListConfirmsAMachineThatItLacks(t *testing.T) {
	foreign := shimtest.Claim("foreign")
	foreign.Spec.NodeClassRef.Kind = "ForeignNodeClass"
	r := newRig(t, shimtest.Claim("listed"), shimtest.Claim("new"), shimtest.Claim("gone"), shimtest.PendingClaim("pending"), foreign)
	shimtest.Reply[*sawmillv1.ListRequest](r.server, &sawmillv1.ListResponse{Instances: []*sawmillv1.Instance{{ProviderId: "cloud://listed"}}})
	shimtest.On(r.server, func(request *sawmillv1.GetRequest) (*sawmillv1.GetResponse, error) {
		if request.GetClaimUid() == "uid-gone" {
			return nil, shimtest.Error("INSTANCE_NOT_FOUND", "gone")
		}
		return &sawmillv1.GetResponse{Instance: &sawmillv1.Instance{ProviderId: request.GetProviderId()}}, nil
	})
	machines, err := r.List(t.Context())
	require.NoError(t, err)
	var ids []string
	for _, machine := range machines {
		ids = append(ids, machine.Status.ProviderID)
	}
	require.Equal(t, []string{"cloud://listed", "cloud://new"}, ids)

	for _, reason := range []string{"NOT_OWNED", "INVALID_REQUEST"} {
		shimtest.Refuse[*sawmillv1.GetRequest](r.server, shimtest.Error(reason, "never"))
		machines, err = r.List(t.Context())
		require.NoError(t, err)
		require.Len(t, machines, 3, "a machine that the server will not answer for counts as present")
	}

	shimtest.Refuse[*sawmillv1.GetRequest](r.server, shimtest.Error("CLOUD_UNAVAILABLE", "cannot tell yet"))
	machines, err = r.List(t.Context())
	require.ErrorContains(t, err, "cannot tell yet")
	require.Empty(t, machines)
}

func TestKarpenterAcceptsTheRepairPolicies(t *testing.T) {
	r := newRig(t)
	require.Equal(t, []cloudprovider.RepairPolicy{
		{ConditionType: "Ready", ConditionStatus: "False", TolerationDuration: 30 * time.Minute, Action: cloudprovider.ReplaceNode},
		{
			ConditionType: "GPUReady", ConditionStatus: "False", ReasonRegex: "Fault.*", Priority: 7, Action: cloudprovider.RebootNode,
			TolerationDuration: 10 * time.Minute, TerminationGracePeriod: new(time.Duration(0)),
		},
	}, r.RepairPolicies())
	gates := &options.Options{FeatureGates: options.FeatureGates{NodeRepair: true}}
	matcher, err := health.NewRepairPolicyMatcher(gates.ToContext(t.Context()), r.Provider)
	require.NoError(t, err)
	require.NotNil(t, matcher)
}

func TestSupportedNodeClassesAreNewObjects(t *testing.T) {
	r := newRig(t)
	r.GetSupportedNodeClasses()[0].SetName("decoded")
	require.Empty(t, r.GetSupportedNodeClasses()[0].GetName())
}

// oneClass reads as cheaply as an informer cache does. The fake client goes through JSON.
type oneClass struct {
	client.Reader
	class nodeclass.Class
}

func (c oneClass) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	*c.class.Kind.Wrap(into.(nodeclass.Object)).Content = *c.class.Content
	return nil
}

func BenchmarkGetInstanceTypes(b *testing.B) {
	r, pool := newRig(b), newPool()
	var types []*sawmillv1.InstanceType
	for i := range 1000 {
		types = append(types, shimtest.Type(fmt.Sprint("type-", i), float64(i)))
	}
	require.NoError(b, r.config.Catalogs.Apply(shimtest.Catalog("v2", types...)))
	r.cluster.Classes.Cache = oneClass{class: r.cluster.Class()}
	b.ReportAllocs()
	for b.Loop() {
		if got, err := r.GetInstanceTypes(b.Context(), pool); len(got) != len(types) {
			b.Fatal(err)
		}
	}
}
