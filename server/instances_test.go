package server_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/api/resource"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

func TestCreateCarriesEveryField(t *testing.T) {
	const bundle = "-----BEGIN CERTIFICATE-----\r\nAA==\r\n-----END CERTIFICATE-----\r\n"
	h := start(t)
	h.blue.set(func(a *answers) {
		a.instances = []providers.Instance{{
			ProviderID: "memory:///1", ImageID: "image", Labels: map[string]string{"l": "1"}, Annotations: map[string]string{"a": "2"},
			Capacity: providers.Resources{"cpu": resource.MustParse("2")}, Allocatable: providers.Resources{"cpu": resource.MustParse("1930m")},
			State: providers.Pending, LaunchedAt: time.Unix(60, 0), ClaimUID: "1", ClaimName: "web", Collectable: true,
		}}
	})
	before := time.Now()
	got, err := h.Create(t.Context(), parse[pb.CreateRequest](t, `{"cluster": "blue",
		"nodeClaim": {"name": "web", "uid": "1", "labels": {"l": "1"}, "annotations": {"a": "any text"}, "age": "3600s", "managed": true,
			"requirements": [{"key": "beta.kubernetes.io/arch", "operator": "In", "values": ["aarch64"], "minValues": 1},
				{"key": "kubernetes.io/arch", "operator": "NotIn", "values": ["amd64", "aarch64"]}],
			"requests": {"memory": "4Gi"}, "providerId": "p", "imageId": "i",
			"taints": [{"key": "t", "value": "v", "effect": "NoSchedule"}], "startupTaints": [{"key": "s", "effect": "NoExecute"}]},
		"nodeClass": {"kind": "MemoryNodeClass", "name": "default", "uid": "2", "annotations": {"c": "3"},
			"spec": {"z": [1e6, 1e21, -0.0, 0.5, null, true], "a": {"y": "é", "x": {}}}, "status": {"s": 1},
			"observedMemory": [{"instanceType": "small", "imageId": "i", "memory": "1Gi"}]},
		"clusterInfo": {"caBundle": `+asJSON(t, bundle)+`, "kubernetesFullVersion": "1.30.2", "dnsIp": "10.100.0.10",
			"configMaps": {"ops/window": {"data": {"start": "noon"}}}, "unreadableConfigMaps": ["ops/other"]},
		"overlays": [{"instanceType": "small", "capacity": {"a/b": "1"},
			"prices": [{"zone": "z", "capacityType": "spot", "labels": {"id": "1"}, "price": 0}]}]}`))
	require.NoError(t, err)
	requireJSON(t, `{"providerId": "memory:///1", "imageId": "image", "labels": {"l": "1"}, "annotations": {"a": "2"},
		"capacity": {"cpu": "2"}, "allocatable": {"cpu": "1930m"}, "state": "INSTANCE_STATE_PENDING",
		"launchTime": "1970-01-01T00:01:00Z", "claimUid": "1", "claimName": "web", "collectable": true}`, got.GetInstance())

	launch := h.blue.received()[0].arguments[0].(providers.Launch)
	require.WithinRange(t, launch.Claim.CreatedAt.Add(time.Hour), before, time.Now())
	require.Equal(t, providers.Launch{
		Claim: providers.NodeClaim{
			Name: "web", UID: "1", Labels: map[string]string{"l": "1"}, Annotations: map[string]string{"a": "any text"},
			Requirements: []providers.Requirement{
				{Key: "kubernetes.io/arch", Operator: providers.In, Values: []string{"arm64"}, MinValues: 1},
				{Key: "kubernetes.io/arch", Operator: providers.NotIn, Values: []string{"amd64", "arm64"}},
			},
			Requests:      providers.Resources{"memory": resource.MustParse("4Gi")},
			Taints:        []providers.Taint{{Key: "t", Value: "v", Effect: "NoSchedule"}},
			StartupTaints: []providers.Taint{{Key: "s", Effect: "NoExecute"}},
			CreatedAt:     launch.Claim.CreatedAt, ProviderID: "p", ImageID: "i", Managed: true,
		},
		Class: providers.NodeClass{
			Kind: "MemoryNodeClass", Name: "default", UID: "2", Annotations: map[string]string{"c": "3"},
			Spec:           []byte(`{"a":{"x":{},"y":"é"},"z":[1000000,1000000000000000000000,0,0.5,null,true]}`),
			Status:         []byte(`{"s":1}`),
			ObservedMemory: []providers.ObservedMemory{{InstanceType: "small", ImageID: "i", Memory: resource.MustParse("1Gi")}},
		},
		Cluster: providers.ClusterInfo{
			CABundle: bundle, KubernetesVersion: "1.30", KubernetesFullVersion: "1.30.2", DNSIP: netip.MustParseAddr("10.100.0.10"),
			ConfigMaps: map[string]map[string]string{"ops/window": {"start": "noon"}}, UnreadableConfigMaps: []string{"ops/other"},
		},
		Overlays: []providers.Overlay{{
			InstanceType: "small", Capacity: providers.Resources{"a/b": resource.MustParse("1")},
			Prices: []providers.Offering{{Zone: "z", CapacityType: "spot", Labels: map[string]string{"id": "1"}, Priced: true}},
		}},
	}, launch)
}

func TestCallsAboutALaunchedMachine(t *testing.T) {
	h := start(t)
	const ref = `"cluster": "blue", "providerId": "p", "claimUid": "1"`
	const launched = `"cluster": "blue", "nodeClaim": {"name": "web", "uid": "1", "providerId": "p"},
		"node": {"name": "n", "labels": {"l": "1"}, "kubeletVersion": "v1.34.3"}`
	got, err := h.Get(t.Context(), parse[pb.GetRequest](t, "{"+ref+"}"))
	require.NoError(t, err)
	requireJSON(t, `{"instance": {"providerId": "memory:///1"}}`, got)
	_, err = h.Reboot(t.Context(), parse[pb.RebootRequest](t, "{"+ref+`, "operationId": "op"}`))
	require.NoError(t, err)
	_, err = h.Delete(t.Context(), parse[pb.DeleteRequest](t, "{"+ref+"}"))
	require.NoError(t, err)
	changes, err := h.UpdateInstance(t.Context(), parse[pb.UpdateInstanceRequest](t, "{"+launched+"}"))
	require.NoError(t, err)
	requireJSON(t, `{"labels": {"a": "1"}, "removedLabels": ["b"], "annotations": {"c": "2"}, "removedAnnotations": ["d"]}`, changes)
	drift, err := h.IsDrifted(t.Context(), parse[pb.IsDriftedRequest](t,
		"{"+launched+`, "nodeClass": `+classJSON+`, "clusterInfo": {"kubernetesVersion": "1.34"}}`))
	require.NoError(t, err)
	require.Equal(t, "ImageDrift", drift.GetReason())

	wantRef := providers.InstanceRef{ProviderID: "p", ClaimUID: "1"}
	update := providers.Launched{
		Claim: providers.NodeClaim{Name: "web", UID: "1", ProviderID: "p"},
		Node:  providers.Node{Name: "n", Labels: map[string]string{"l": "1"}, KubeletVersion: "v1.34.3"},
	}
	compare := update
	compare.Class = providers.NodeClass{Kind: "MemoryNodeClass", Name: "default", Spec: []byte("{}")}
	compare.Cluster.KubernetesVersion = "1.34"
	require.Equal(t, []call{
		{"Get", []any{wantRef}},
		{"Reboot", []any{wantRef, "op"}},
		{"Delete", []any{wantRef}},
		{"Update", []any{update}},
		{"IsDrifted", []any{compare}},
	}, h.blue.received())
	require.Empty(t, h.green.received())
}

func TestOnlyOldCollectableMachinesAreCollected(t *testing.T) {
	refused := failure{code: codes.FailedPrecondition, reason: "NOT_COLLECTABLE"}
	old := time.Now().Add(-30 * time.Minute)
	for name, tc := range map[string]struct {
		cluster  string
		instance providers.Instance
		getErr   error
		want     failure
	}{
		"past the default grace":  {cluster: "blue", instance: providers.Instance{Collectable: true, LaunchedAt: old}},
		"within its own grace":    {cluster: "green", instance: providers.Instance{Collectable: true, LaunchedAt: old}, want: refused},
		"launched in the future":  {cluster: "blue", instance: providers.Instance{Collectable: true, LaunchedAt: old.Add(time.Hour)}, want: refused},
		"of unknown age":          {cluster: "blue", instance: providers.Instance{Collectable: true}, want: refused},
		"launched without a shim": {cluster: "blue", instance: providers.Instance{LaunchedAt: old}, want: refused},
		"gone": {
			cluster: "blue", getErr: providers.Errorf(providers.InstanceNotFound, "gone"),
			want: failure{code: codes.NotFound, reason: "INSTANCE_NOT_FOUND"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t)
			provider := map[string]*memoryProvider{"blue": h.blue, "green": h.green}[tc.cluster]
			provider.set(func(a *answers) { a.instances, a.err = []providers.Instance{tc.instance}, tc.getErr })
			_, err := h.Delete(t.Context(), &pb.DeleteRequest{Cluster: tc.cluster, ProviderId: "p", Orphaned: true})
			require.Equal(t, tc.want, failureOf(err))
			calls := provider.received()
			require.Equal(t, err == nil, calls[len(calls)-1].method == "Delete")
		})
	}
}

func TestOnlyTheOrphanThatWasJudgedIsDeleted(t *testing.T) {
	h := start(t)
	orphan := providers.Instance{Collectable: true, ClaimUID: "judged", LaunchedAt: time.Now().Add(-time.Hour)}
	h.blue.set(func(a *answers) { a.instances = []providers.Instance{orphan} })
	_, err := h.Delete(t.Context(), &pb.DeleteRequest{Cluster: "blue", ProviderId: "p", Orphaned: true})
	require.NoError(t, err)
	calls := h.blue.received()
	require.Equal(t, call{"Delete", []any{providers.InstanceRef{ProviderID: "p", ClaimUID: "judged"}}}, calls[len(calls)-1])
}

func TestListPagesOverOneSnapshot(t *testing.T) {
	h := start(t)
	var want []string
	bulky := map[string]string{"l": strings.Repeat("x", 5000)}
	h.blue.set(func(a *answers) {
		for i := range 1500 {
			want = append(want, fmt.Sprintf("memory:///%04d", i))
			a.instances = append(a.instances, providers.Instance{ProviderID: want[i], Labels: bulky})
		}
	})
	var got []string
	for token := ""; ; {
		// The client accepts only gRPC's default of 4 MB.
		page, err := h.List(t.Context(), &pb.ListRequest{Cluster: "blue", PageToken: token})
		require.NoError(t, err)
		for _, instance := range page.GetInstances() {
			got = append(got, instance.GetProviderId())
		}
		if token = page.GetNextPageToken(); token == "" {
			break
		}
		h.blue.set(func(a *answers) { a.instances = nil })
		_, err = h.List(t.Context(), &pb.ListRequest{Cluster: "green", PageToken: token})
		require.Equal(t, failure{codes.InvalidArgument, "INVALID_REQUEST", "pageToken"}, failureOf(err))
	}
	require.Equal(t, want, got)
}
