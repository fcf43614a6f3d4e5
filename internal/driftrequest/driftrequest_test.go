package driftrequest_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"sawmill.dev/sawmill/internal/driftrequest"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
)

func TestAReceiverGetsWhatItsProviderReads(t *testing.T) {
	const whole = `{
		"cluster": "blue", "clusterInfo": {"kubernetesVersion": "1.35"},
		"nodeClass": {"kind": "K", "name": "c", "spec": {"a": 1}, "status": {"b": 2}, "observedMemory": [{"memory": "1Gi"}]},
		"nodeClaim": {"name": "a", "uid": "u", "providerId": "p", "imageId": "i", "managed": true, "requests": {"cpu": "1"},
			"requirements": [{"key": "k"}], "labels": {"l": "", "other": "2"}, "annotations": {"a": "1", "other": "2"}},
		"node": {"name": "n", "kubeletVersion": "v1", "labels": {"n": "1", "other": "2"}}}`
	const trimmed = `{
		"cluster": "blue", "clusterInfo": {"kubernetesVersion": "1.35"},
		"nodeClass": {"kind": "K", "name": "c", "spec": {"a": 1}, "status": {"b": 2}},
		"nodeClaim": {"name": "a", "uid": "u", "providerId": "p", "imageId": "i", "managed": true, "labels": {"l": ""}, "annotations": {"a": "1"}},
		"node": {"name": "n", "kubeletVersion": "v1", "labels": {"n": "1"}}}`
	const least = `{
		"cluster": "blue", "clusterInfo": {"kubernetesVersion": "1.35"}, "nodeClass": {"kind": "K", "name": "c", "spec": {"a": 1}},
		"nodeClaim": {"name": "a", "uid": "u", "providerId": "p", "imageId": "i", "managed": true}, "node": {"name": "n", "kubeletVersion": "v1"}}`
	for want, inputs := range map[string]*pb.DriftInputs{
		whole:   nil,
		trimmed: {ClaimLabels: []string{"l", "absent"}, ClaimAnnotations: []string{"a"}, NodeLabels: []string{"n"}, ClassStatus: true},
		least:   {},
	} {
		var given, received pb.IsDriftedRequest
		require.NoError(t, protojson.Unmarshal([]byte(whole), &given))
		builder, err := driftrequest.New("blue", inputs, given.GetNodeClass(), given.GetClusterInfo())
		require.NoError(t, err)
		sent, err := proto.Marshal(builder.Request(given.GetNodeClaim(), given.GetNode()))
		require.NoError(t, err)
		require.NoError(t, proto.Unmarshal(sent, &received))
		require.JSONEq(t, want, protojson.Format(&received))
		require.JSONEq(t, whole, protojson.Format(&given))
		require.Nil(t, builder.Request(given.GetNodeClaim(), nil).GetNode())
	}
}
