package request

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Every call pays this.
func BenchmarkCheckKnown(b *testing.B) {
	req := &pb.CreateRequest{Cluster: "blue", NodeClaim: &pb.NodeClaim{Name: "web"}, NodeClass: &pb.NodeClass{Spec: &structpb.Struct{}}, ClusterInfo: &pb.ClusterInfo{}}
	for range 10 {
		req.NodeClaim.Requirements = append(req.NodeClaim.Requirements, &pb.Requirement{Key: "a", Operator: "Exists"})
	}
	b.Run("Create", func(b *testing.B) { benchmarkCheckKnown(b, req) })
	b.Run("Get", func(b *testing.B) { benchmarkCheckKnown(b, &pb.GetRequest{Cluster: "blue"}) })
}

func benchmarkCheckKnown(b *testing.B, req proto.Message) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		if err := checkKnown(req); err != nil {
			b.Fatal(err)
		}
	}
}
