package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
)

// The server remembers a class and a cluster's info by their bytes, if those are in one run.
func TestDriftRequestsAreReadAlikeHoweverTheyAreEncoded(t *testing.T) {
	const claim = `{"cluster": "blue", "nodeClaim": {"name": "web", "uid": "1", "providerId": "p"}}`
	const info = `{"clusterInfo": {"kubernetesVersion": "1.34"}}`
	const class = `{"nodeClass": {"kind": "MemoryNodeClass", "name": "c", "spec": {"a": [1]}, "status": {"b": 2}, "annotations": {"c": "3"}}}`
	for name, tc := range map[string]struct{ class, info, badField string }{
		"sound":         {class, info, ""},
		"no info":       {class, `{}`, ""},
		"no class":      {`{}`, info, "nodeClass"},
		"no spec":       {`{"nodeClass": {"kind": "MemoryNodeClass", "name": "c"}}`, info, "nodeClass.spec"},
		"another kind":  {`{"nodeClass": {"kind": "Other", "name": "c", "spec": {}}}`, info, "nodeClass.kind"},
		"a bad version": {class, `{"clusterInfo": {"kubernetesVersion": "new"}}`, "clusterInfo.kubernetesVersion"},
		"a bad CA":      {class, `{"clusterInfo": {"caBundle": "text"}}`, "clusterInfo.caBundle"},
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t)
			ask := func(parts ...string) error {
				var wire []byte
				for _, part := range parts {
					var err error
					wire, err = proto.MarshalOptions{Deterministic: true}.MarshalAppend(wire, parse[pb.IsDriftedRequest](t, part))
					require.NoError(t, err)
				}
				request := &pb.IsDriftedRequest{}
				request.ProtoReflect().SetUnknown(wire)
				_, err := h.IsDrifted(t.Context(), request)
				return err
			}
			apart := ask(tc.info, claim, tc.class)
			require.Equal(t, tc.badField, failureOf(apart).field)
			for range 2 {
				require.Equal(t, status.Convert(apart).Message(), status.Convert(ask(claim, tc.class, tc.info)).Message())
			}
			if calls := h.blue.received(); tc.badField == "" {
				require.Equal(t, []call{calls[0], calls[0], calls[0]}, calls)
			} else {
				require.Empty(t, calls)
			}
		})
	}
}
