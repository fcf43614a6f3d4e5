package provider_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/apis/v1alpha1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"

	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/provider"
	"sawmill.dev/sawmill/client/shim/internal/shimtest"
	"sawmill.dev/sawmill/internal/storedclaim"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func requireJSON(t *testing.T, want string, got proto.Message) {
	t.Helper()
	require.JSONEq(t, want, protojson.Format(got))
}

func (r *rig) creates() []*sawmillv1.CreateRequest {
	return shimtest.Requests[*sawmillv1.CreateRequest](r.server)
}

func TestCreateCarriesEveryFieldBothWays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, claim := newRig(t), shimtest.PendingClaim("a")
		r.cluster.EditClass(func(c nodeclass.Class) {
			c.Annotations = map[string]string{"note": "kept", corev1.LastAppliedConfigAnnotation: "dropped"}
			c.Status.Fields.JSON = `{"profile":"p"}`
		})
		claim.Annotations["note"] = "ü $(x)"
		claim.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
			{Key: "cpus", Operator: karpv1.NodeSelectorOpGte, Values: []string{"2"}, MinValues: new(3)},
			{Key: "cpus", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"4"}},
		}
		claim.Spec.Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("1500m")}
		claim.Spec.Taints = []corev1.Taint{{Key: "k", Value: "v", Effect: "NoSchedule"}}
		claim.Spec.StartupTaints = []corev1.Taint{{Key: "s", Effect: "NoExecute"}}
		instance := &sawmillv1.Instance{
			ProviderId: "cloud://a", ImageId: "image-1", Labels: map[string]string{"l": "1"}, Annotations: map[string]string{"a": "2"},
			Capacity: map[string]string{"memory": "8Gi"}, Allocatable: map[string]string{"memory": "7Gi"},
		}
		shimtest.Reply[*sawmillv1.CreateRequest](r.server, &sawmillv1.CreateResponse{Instance: instance})
		time.Sleep(3 * time.Second)

		created, err := r.Create(t.Context(), claim)
		require.NoError(t, err)
		requireJSON(t, `{"cluster": "blue",
			"nodeClaim": {"name": "a", "uid": "uid-a", "age": "3s", "managed": true,
				"labels": {"karpenter.sh/nodepool": "pool"}, "annotations": {"note": "ü $(x)"}, "requests": {"cpu": "1500m"},
				"requirements": [{"key": "cpus", "operator": "Gte", "values": ["2"], "minValues": 3},
					{"key": "cpus", "operator": "NotIn", "values": ["4"]}],
				"taints": [{"key": "k", "value": "v", "effect": "NoSchedule"}], "startupTaints": [{"key": "s", "effect": "NoExecute"}]},
			"nodeClass": {"kind": "ExampleNodeClass", "name": "default", "uid": "uid-class", "generation": "1",
				"annotations": {"note": "kept"}, "spec": {"disk": {"size": 20}, "role": "node"}, "status": {"profile": "p"}},
			"clusterInfo": {"caBundle": "PEM", "kubernetesVersion": "1.34", "dnsIp": "10.0.0.10"}}`, r.creates()[0])
		requireJSON(t, protojson.Format(instance), &sawmillv1.Instance{
			ProviderId: created.Status.ProviderID, ImageId: created.Status.ImageID, Labels: created.Labels, Annotations: created.Annotations,
			Capacity: storedclaim.Quantities(created.Status.Capacity), Allocatable: storedclaim.Quantities(created.Status.Allocatable),
		})
	})
}

func TestTheAgeIsTakenOnceConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, claim := newRig(t), shimtest.PendingClaim("a")
		r.server.Stop()
		_, err := r.Create(t.Context(), claim)
		require.Contains(t, classify(err), "CreateInstanceFailed: cannot reach the Sawmill server")

		time.AfterFunc(10*time.Second, r.server.Start)
		_, err = r.Create(t.Context(), claim)
		require.NoError(t, err)
		require.Len(t, r.creates(), 1)
		require.Equal(t, time.Since(claim.CreationTimestamp.Time), r.creates()[0].GetNodeClaim().GetAge().AsDuration())
	})
}

func TestAClaimFromTheFutureStatesNoAge(t *testing.T) {
	r, claim := newRig(t), shimtest.PendingClaim("a")
	claim.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Hour))
	_, err := r.Create(t.Context(), claim)
	require.NoError(t, err)
	require.Nil(t, r.creates()[0].GetNodeClaim().GetAge())
}

func TestOnlyAClaimsFirstAttemptStatesAnAge(t *testing.T) {
	r, fresh, inherited := newRig(t), shimtest.PendingClaim("a"), shimtest.PendingClaim("b")
	fresh.StatusConditions() // Karpenter sets the conditions up before it calls Create.
	inherited.StatusConditions().SetUnknownWithReason(karpv1.ConditionTypeLaunched, "CreateInstanceFailed", "timed out")
	shimtest.Refuse[*sawmillv1.CreateRequest](r.server, shimtest.Error("CLOUD_UNAVAILABLE", "away"))
	var stated []bool
	for i, claim := range []*karpv1.NodeClaim{fresh, fresh, inherited} {
		_, err := r.Create(t.Context(), claim)
		require.Error(t, err)
		stated = append(stated, r.creates()[i].GetNodeClaim().GetAge() != nil)
	}
	require.Equal(t, []bool{true, false, false}, stated)
}

func TestAnAttemptIsCalledTheFirstOnlyWhenThatIsSure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		saysFirst := func(claim *karpv1.NodeClaim) bool {
			_, err := r.Create(t.Context(), claim)
			require.Error(t, err)
			return r.creates()[len(r.creates())-1].GetNodeClaim().GetFirstAttempt()
		}
		away := shimtest.Error("NO_OWNER", "away")
		shimtest.Refuse[*sawmillv1.CreateRequest](r.server, away)
		require.False(t, saysFirst(shimtest.PendingClaim("unelected")))
		require.NoError(t, r.Start(t.Context()))
		early := shimtest.PendingClaim("early")
		time.Sleep(time.Minute)
		require.False(t, saysFirst(early), "the last leader may have sent it")

		claim := shimtest.PendingClaim("fresh")
		shimtest.Refuse[*sawmillv1.CreateRequest](r.server, shimtest.UnservedError{Err: away})
		require.True(t, saysFirst(claim))
		claim.StatusConditions().SetUnknownWithReason(karpv1.ConditionTypeLaunched, "CreateInstanceFailed", "away")
		shimtest.Refuse[*sawmillv1.CreateRequest](r.server, away)
		require.True(t, saysFirst(claim), "no owner saw the last")
		shimtest.Refuse[*sawmillv1.CreateRequest](r.server, shimtest.UnservedError{Err: away})
		require.False(t, saysFirst(claim))
		require.False(t, saysFirst(claim))
		time.Sleep(time.Hour)
		require.False(t, saysFirst(claim), "its attempts are forgotten")
	})
}

func TestCreateNeedsAReadyClass(t *testing.T) {
	const unresolved = `NodeClassReadinessUnknown: the current spec of ExampleNodeClass "default" has not been resolved yet`
	remove := func(c *shimtest.Cluster) { require.NoError(t, c.Delete(t.Context(), c.Class().Object)) }
	for name, tc := range map[string]struct {
		spoil       func(*shimtest.Cluster)
		want, cause string
	}{
		"missing": {remove, "class not ready", "not found"},
		"deleting": {func(c *shimtest.Cluster) {
			c.EditClass(func(class nodeclass.Class) { class.Finalizers = []string{shimtest.Finalizer} })
			remove(c)
		}, "class not ready", "being deleted"},
		"false": {func(c *shimtest.Cluster) { c.SetReady("False", "no image") }, "class not ready", "no image"},
		"unknown": {
			func(c *shimtest.Cluster) { c.SetReady("Unknown", "cloud away") },
			`NodeClassReadinessUnknown: ExampleNodeClass "default": cloud away`, "",
		},
		"false for an older spec": {func(c *shimtest.Cluster) {
			c.SetReady("False", "no image")
			c.EditClass(func(class nodeclass.Class) { class.Generation++ })
		}, unresolved, ""},
		"no status": {func(c *shimtest.Cluster) {
			c.EditClass(func(class nodeclass.Class) { class.Status.Conditions = nil })
		}, unresolved, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			tc.spoil(r.cluster)
			_, err := r.Create(t.Context(), shimtest.PendingClaim("a"))
			require.Equal(t, tc.want, classify(err))
			require.ErrorContains(t, err, tc.cause)
			require.Empty(t, r.creates())
		})
	}
}

func smallClaim() *karpv1.NodeClaim {
	claim := shimtest.PendingClaim("a")
	claim.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
		{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"small"}},
	}
	return claim
}

func TestAShortageWaitsForTheSnapshot(t *testing.T) {
	for soldOut, want := range map[int]time.Duration{0: 2 * time.Second, 1: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			shimtest.Refuse[*sawmillv1.CreateRequest](r.server, shimtest.Error("INSUFFICIENT_CAPACITY", "none"))
			types := []*sawmillv1.InstanceType{shimtest.Type("large", 2), shimtest.Type("small", 1)}
			types[soldOut].Offerings[0].Available = false
			time.AfterFunc(time.Second, func() { _ = r.config.Catalogs.Apply(shimtest.Catalog("v2", types...)) })

			start := time.Now()
			_, err := r.Create(t.Context(), smallClaim())
			require.Equal(t, "insufficient capacity", classify(err))
			require.Equal(t, want, time.Since(start), "%s sold out", types[soldOut].GetName())
		})
	}
}

func TestCreateSendsWhatOverlaysChange(t *testing.T) {
	r, store := newRig(t), nodeoverlay.NewInstanceTypeStore()
	r.config.Overlays = store
	cloud := provider.New(r.config)
	_, err := cloud.Create(t.Context(), smallClaim())
	require.Contains(t, classify(err), "InstanceTypeResolutionFailed", "no launch before overlays are evaluated")

	overlay := &v1alpha1.NodeOverlay{ObjectMeta: metav1.ObjectMeta{Name: "discount"}, Spec: v1alpha1.NodeOverlaySpec{
		Requirements:    []v1alpha1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"b"}}},
		PriceAdjustment: new("-50%"),
		Capacity:        corev1.ResourceList{"example.com/fuse": resource.MustParse("4")},
	}}
	kube := fake.NewClientBuilder().WithObjects(newPool(), overlay).WithStatusSubresource(overlay).Build()
	evaluator := nodeoverlay.NewController(clock.RealClock{}, kube, cloud, store, state.NewCluster(clock.RealClock{}, kube, cloud))
	_, err = evaluator.Reconcile(t.Context(), reconcile.Request{})
	require.NoError(t, err)

	_, err = cloud.Create(t.Context(), smallClaim())
	require.NoError(t, err)
	requireJSON(t, `{"overlays": [{"instanceType": "small", "capacity": {"example.com/fuse": "4"},
		"prices": [{"zone": "b", "capacityType": "on-demand", "price": 0.5}]}]}`,
		&sawmillv1.CreateRequest{Overlays: r.creates()[0].GetOverlays()})
}
