package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"sawmill.dev/sawmill/client"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
)

var skewed = failure{code: codes.FailedPrecondition, reason: "VERSION_SKEW"}

func (h *harness) dialClient(t *testing.T, options ...grpc.DialOption) *client.Client {
	t.Helper()
	c, err := client.Dial(client.Config{Address: h.conn.Target(), Cluster: "blue", DialOptions: options})
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// Clients of other releases send these, so they are spelled out.
func TestAPeerOfAnotherReleaseIsServedOrToldWhyNot(t *testing.T) {
	for agent, refusal := range map[string]string{
		"sawmill/0.1.0 (revision 1; needs 1)":           "",
		"sawmill/9.0.0 (revision 9; needs 1) more":      "",
		"sawmill/garbled":                               "",
		"grpcurl/1.9.3":                                 "",
		"sawmill/0.0.1 (revision 0; needs 0)":           `the client (version "0.0.1", API revision 0) is too old for this server (version dev)`,
		"sawmill/9.0.0-rc.1 (revision 9; needs 8) more": `too old for the client (version "9.0.0-rc.1"), which needs revision 8; upgrade the server`,
	} {
		t.Run(agent, func(t *testing.T) {
			h := start(t)
			provisioning := h.dialClient(t, grpc.WithUserAgent(agent)).Provisioning()
			_, err := provisioning.Create(t.Context(), createRequest(t, "blue", "1"))
			if refusal == "" {
				require.NoError(t, err)
				return
			}
			stream, openErr := provisioning.Watch(t.Context(), &pb.WatchRequest{Cluster: "blue"})
			require.NoError(t, openErr)
			_, streamErr := stream.Recv()
			for _, err := range []error{err, streamErr} {
				require.Equal(t, skewed, failureOf(err))
				require.Equal(t, pb.ErrorReason_ERROR_REASON_VERSION_SKEW, client.ReasonOf(err))
				require.ErrorContains(t, err, refusal)
			}
			require.Empty(t, h.blue.received())
		})
	}
}

func TestTheServerStatesItsVersion(t *testing.T) {
	info, err := start(t).dialClient(t).Provisioning().GetProviderInfo(t.Context(), &pb.GetProviderInfoRequest{Cluster: "blue"})
	require.NoError(t, err)
	require.Equal(t, "dev", info.GetServerVersion())
}

func addLaterField(message proto.Message) {
	message.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 900, protowire.VarintType), 1))
}

func TestAFieldOfALaterReleaseIsRefused(t *testing.T) {
	h := start(t)
	for name, holder := range map[string]func(*pb.CreateRequest) proto.Message{
		"CreateRequest": func(req *pb.CreateRequest) proto.Message { return req },
		"NodeClaim":     func(req *pb.CreateRequest) proto.Message { return req.GetNodeClaim() },
		"Taint":         func(req *pb.CreateRequest) proto.Message { return req.GetNodeClaim().GetTaints()[1] },
		"ConfigMap":     func(req *pb.CreateRequest) proto.Message { return req.GetClusterInfo().GetConfigMaps()["a/b"] },
	} {
		req := createRequest(t, "blue", "1")
		proto.Merge(req, parse[pb.CreateRequest](t, `{"clusterInfo": {"configMaps": {"a/a": {}, "a/b": {}, "a/c": {}}},
			"nodeClaim": {"taints": [{"key": "a", "effect": "NoSchedule"}, {"key": "b", "effect": "NoSchedule"}]}}`))
		addLaterField(holder(req))
		_, err := h.Create(t.Context(), req)
		require.Equal(t, skewed, failureOf(err), name)
		require.ErrorContains(t, err, "field 900 of sawmill.v1."+name+", which this server (version dev) does not know")
	}
	require.Empty(t, h.blue.received())
}

func TestAReportMayHaveFieldsOfALaterRelease(t *testing.T) {
	req := parse[pb.ReportClusterRequest](t, `{"cluster": "blue", "state": {"synced": true}}`)
	addLaterField(req.GetState())
	_, err := pb.NewFleetServiceClient(start(t).conn).ReportCluster(t.Context(), req)
	require.NoError(t, err)
}

// The server decodes the class of these calls apart, and remembers it.
func TestARepeatedClassWithAFieldOfALaterReleaseIsRefusedEachTime(t *testing.T) {
	h, launch := start(t), createRequest(t, "blue", "1")
	launch.NodeClaim.ProviderId = "memory:///1"
	addLaterField(launch.GetNodeClass())
	for range 3 {
		_, err := h.IsDrifted(t.Context(), &pb.IsDriftedRequest{Cluster: "blue", NodeClaim: launch.GetNodeClaim(), NodeClass: launch.GetNodeClass()})
		require.Equal(t, skewed, failureOf(err))
	}
}
