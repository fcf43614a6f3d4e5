// Package driftrequest builds the IsDrifted requests of a caller that asks about many claims of one NodeClass.
package driftrequest

import (
	"slices"

	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Builder encodes the class and the cluster's info once. Its requests are ordinary ones on the wire,
// and the server reads those parts only once too, since their bytes repeat.
type Builder struct {
	cluster string
	inputs  *pb.DriftInputs
	shared  []byte
}

// New takes nil inputs from a provider that names none, whose requests then hold everything.
func New(cluster string, inputs *pb.DriftInputs, class *pb.NodeClass, info *pb.ClusterInfo) (*Builder, error) {
	if inputs != nil {
		class = proto.CloneOf(class)
		class.ObservedMemory = nil
		if !inputs.GetClassStatus() {
			class.Status = nil
		}
	}
	shared, err := proto.MarshalOptions{Deterministic: true}.Marshal(&pb.IsDriftedRequest{NodeClass: class, ClusterInfo: info})
	return &Builder{cluster: cluster, inputs: inputs, shared: slices.Clip(shared)}, err
}

// Request holds the class and the cluster's info as unknown fields, so only its receiver can read them. The node may be nil.
func (b *Builder) Request(claim *pb.NodeClaim, node *pb.Node) *pb.IsDriftedRequest {
	if b.inputs != nil {
		claim = &pb.NodeClaim{
			Name: claim.GetName(), Uid: claim.GetUid(), ProviderId: claim.GetProviderId(), ImageId: claim.GetImageId(), Managed: claim.GetManaged(),
			Labels: pick(claim.GetLabels(), b.inputs.GetClaimLabels()), Annotations: pick(claim.GetAnnotations(), b.inputs.GetClaimAnnotations()),
		}
		if node != nil {
			node = &pb.Node{Name: node.GetName(), KubeletVersion: node.GetKubeletVersion(), Labels: pick(node.GetLabels(), b.inputs.GetNodeLabels())}
		}
	}
	request := &pb.IsDriftedRequest{Cluster: b.cluster, NodeClaim: claim, Node: node}
	request.ProtoReflect().SetUnknown(b.shared)
	return request
}

func pick(from map[string]string, keys []string) (picked map[string]string) {
	for _, key := range keys {
		if value, ok := from[key]; ok {
			if picked == nil {
				picked = make(map[string]string, len(keys))
			}
			picked[key] = value
		}
	}
	return picked
}
