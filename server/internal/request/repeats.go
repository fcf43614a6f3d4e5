package request

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

const (
	// The fields of an IsDriftedRequest that are the same for all of a class's claims.
	nodeClassField, clusterInfoField protowire.Number = 3, 4

	maxRepeatBytes = 128 << 10
	// maxGenerationBytes holds about 4,000 usual classes.
	maxGenerationBytes = 16 << 20
	// repeatOverhead keeps tiny classes from being too many.
	repeatOverhead = 1 << 10
)

// repeat is the NodeClass and ClusterInfo of an IsDrifted request, which have passed every check that
// does not depend on the provider. Requests share it, so nothing in it may change.
type repeat struct {
	encoded []byte
	// outline stands in for the class in the request, for the rules and the log.
	outline *pb.NodeClass
	class   providers.NodeClass
	cluster providers.ClusterInfo
}

// repeats remembers them by their bytes, since to read one costs many times the rest of its call.
// What goes unused for a whole generation is dropped.
type repeats struct {
	mu           sync.Mutex
	young, old   map[string]*repeat
	bytesOfYoung int
}

func (s *repeats) recall(encoded []byte) *repeat {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.young[string(encoded)]
	if known == nil {
		if known = s.old[string(encoded)]; known != nil {
			s.add(known)
		}
	}
	return known
}

func (s *repeats) remember(read *repeat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(read)
}

func (s *repeats) add(read *repeat) {
	if s.young == nil || s.bytesOfYoung > maxGenerationBytes {
		s.young, s.old, s.bytesOfYoung = map[string]*repeat{}, s.young, 0
	}
	s.young[string(read.encoded)] = read
	s.bytesOfYoung += len(read.encoded) + repeatOverhead
}

// repeatOf returns nil if the fields have any fault. The whole request is then decoded, and refused as any other.
func (r *Rules) repeatOf(encoded []byte) *repeat {
	if known := r.repeats.recall(encoded); known != nil {
		return known
	}
	var req pb.IsDriftedRequest
	if proto.Unmarshal(encoded, &req) != nil || req.GetNodeClass() == nil || r.Check(req.GetNodeClass()) != nil {
		return nil
	}
	if req.GetClusterInfo() != nil && r.Check(req.GetClusterInfo()) != nil {
		return nil
	}
	var converter reader
	read := &repeat{
		encoded: slices.Clip(slices.Clone(encoded)),
		outline: &pb.NodeClass{Kind: req.GetNodeClass().GetKind(), Name: req.GetNodeClass().GetName(), Spec: &structpb.Struct{}},
		class:   converter.classOfAnyKind("nodeClass", req.GetNodeClass()),
		cluster: converter.clusterInfo(req.GetClusterInfo()),
	}
	if converter.err() != nil {
		return nil
	}
	r.repeats.remember(read)
	return read
}

// decodeDrift leaves the class and the cluster's info encoded, as unknown fields, so that the request
// can still be measured and forwarded. It returns false for a request that needs decoding whole.
func (r *Rules) decodeDrift(wire []byte, into *pb.IsDriftedRequest) bool {
	start, end := repeatedSpan(wire)
	if start == end {
		return false
	}
	read := r.repeatOf(wire[start:end])
	if read == nil || proto.Unmarshal(wire[:start], into) != nil || (proto.UnmarshalOptions{Merge: true}).Unmarshal(wire[end:], into) != nil ||
		len(into.ProtoReflect().GetUnknown()) > 0 {
		return false
	}
	into.NodeClass = read.outline
	into.ProtoReflect().SetUnknown(read.encoded)
	return true
}

// repeatedSpan is empty unless all of the two fields' bytes are in one run.
func repeatedSpan(wire []byte) (start, end int) {
	for at := 0; at < len(wire); {
		number, kind, length := protowire.ConsumeField(wire[at:])
		switch {
		case length < 0:
			return 0, 0
		case number != nodeClassField && number != clusterInfoField:
		case kind != protowire.BytesType || (start != end && end != at):
			return 0, 0
		case start == end:
			start, end = at, at+length
		default:
			end += length
		}
		at += length
	}
	return start, end
}

// Drift converts an IsDrifted request, which the codec may have left partly encoded.
func (r *Rules) Drift(info providers.Info, req *pb.IsDriftedRequest) (providers.Launched, error) {
	var read *repeat
	if unknown := req.ProtoReflect().GetUnknown(); len(unknown) > 0 {
		read = r.repeatOf(unknown)
	}
	if read == nil {
		return Launched(info, req, req.GetClusterInfo())
	}
	converter := reader{info: info}
	launched := converter.machine(req)
	converter.checkKind("nodeClass", read.class.Kind)
	launched.Class, launched.Cluster = read.class, read.cluster
	return launched, converter.err()
}
