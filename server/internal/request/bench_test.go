package request_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/request"
)

func BenchmarkReadingADriftRequest(b *testing.B) {
	var sent pb.IsDriftedRequest
	require.NoError(b, protojson.Unmarshal([]byte(`{"cluster": "blue",
		"nodeClaim": {"name": "default-x7k2p", "uid": "6f1c2d3e-0000-4000-8000-0123456789ab", "managed": true,
			"providerId": "aws:///us-west-2a/i-0123456789abcdef0", "imageId": "ami-0123456789abcdef0",
			"annotations": {"karpenter.k8s.aws/ec2nodeclass-hash": "1234567890", "karpenter.k8s.aws/ec2nodeclass-hash-version": "sawmill-v1"}},
		"nodeClass": {"kind": "EC2NodeClass", "name": "default", "spec": {"userData": "`+strings.Repeat("x", 1500)+`"}},
		"clusterInfo": {"kubernetesVersion": "1.35"},
		"node": {"name": "ip-10-0-0-1.us-west-2.compute.internal", "kubeletVersion": "v1.35.0"}}`), &sent))
	wire, err := proto.Marshal(&sent)
	require.NoError(b, err)
	rules, err := request.NewRules()
	require.NoError(b, err)
	codec, info := rules.Codec(), providers.Info{NodeClassKinds: []providers.NodeClassKind{{Kind: "EC2NodeClass"}}}
	b.ReportAllocs()
	for b.Loop() {
		var req pb.IsDriftedRequest
		require.NoError(b, codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(wire)}, &req))
		require.NoError(b, rules.Check(&req))
		_, err := rules.Drift(info, &req)
		require.NoError(b, err)
	}
}
