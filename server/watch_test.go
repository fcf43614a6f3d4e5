package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

func TestWatchOverGRPC(t *testing.T) {
	h := start(t)
	h.blue.set(func(a *answers) { a.catalog = smallCatalog() })
	stream, err := h.Watch(t.Context(), parse[pb.WatchRequest](t, `{"cluster": "blue", "events": true,
		"clusterInfo": {"kubernetesVersion": "1.34"},
		"nodeClasses": [
			{"nodeClass": {"kind": "OtherNodeClass", "name": "foreign", "generation": 2, "spec": {}}},
			{"nodeClass": {"kind": "MemoryNodeClass", "name": "default", "generation": 7, "spec": {}}}]}`))
	require.NoError(t, err)
	next := func() *pb.WatchResponse {
		response, err := stream.Recv()
		require.NoError(t, err)
		return response
	}
	failed := next().GetFailure()
	require.Contains(t, failed.GetMessage(), "nodeClasses[0].nodeClass.kind: ")
	failed.Message = ""
	requireJSON(t, `{"kind": "OtherNodeClass", "name": "foreign", "generation": "2", "reason": "INVALID_REQUEST"}`, failed)

	update := next().GetCatalog()
	require.Equal(t, int64(7), update.GetGeneration())
	require.Len(t, update.GetOfferings().GetChanged()[0].GetOfferings(), 3)
	shape := update.GetShapes().GetChanged()[0]
	require.Equal(t, "small", shape.GetName())
	require.Empty(t, shape.GetOfferings())
	require.Empty(t, shape.GetAllocatable())
	// A shim keeps these across an upgrade of the server, and a change costs it a whole catalog.
	require.Equal(t, "safdf118dbea8b4e8c1a1aa442d8f6ef8", update.GetShapesVersion())
	require.Equal(t, "o1d41e890e5a104c21602f77d318e11e0", update.GetOfferingsVersion())
	require.Equal(t, call{"Catalog", []any{"default", providers.ClusterInfo{KubernetesVersion: "1.34"}}}, h.blue.received()[0])

	h.blue.set(func(a *answers) {
		a.events = []providers.Event{{ID: "e", ProviderID: "p", ClaimUID: "1", Action: providers.ActionDrain, Reason: "Spot", Message: "going"}}
	})
	requireJSON(t, `{"id": "e", "providerId": "p", "claimUid": "1", "action": "INSTANCE_ACTION_DRAIN", "reason": "Spot", "message": "going"}`, next().GetEvent())
	_, err = h.AcknowledgeEvent(t.Context(), &pb.AcknowledgeEventRequest{Cluster: "blue", EventId: "e"})
	require.NoError(t, err)
	require.Contains(t, h.blue.received(), call{"Acknowledge", []any{"e"}})
}

func TestWatchRefusesBadRequests(t *testing.T) {
	const class = `{"nodeClass": ` + classJSON + `}`
	h := start(t)
	for text, want := range map[string]failure{
		`{"cluster": "red"}`:                                                {codes.InvalidArgument, "UNKNOWN_CLUSTER", "cluster"},
		`{"cluster": "blue", "nodeClasses": [{}]}`:                          {codes.InvalidArgument, "INVALID_REQUEST", "nodeClasses[0].nodeClass"},
		`{"cluster": "blue", "clusterInfo": {"caBundle": "x"}}`:             {codes.InvalidArgument, "INVALID_REQUEST", "clusterInfo.caBundle"},
		`{"cluster": "blue", "nodeClasses": [` + class + `,` + class + `]}`: {codes.InvalidArgument, "INVALID_REQUEST", "nodeClasses[1].nodeClass.name"},
	} {
		stream, err := h.Watch(t.Context(), parse[pb.WatchRequest](t, text))
		require.NoError(t, err)
		_, err = stream.Recv()
		require.Equal(t, want, failureOf(err))
	}
}
