package request

import (
	"bytes"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

const (
	// maxParts bounds the nested messages and list items of a request. Each takes far more memory
	// than its bytes, and the rules in the .proto files are checked only after decoding.
	maxParts = 250_000
	// minPartBytes is a tag and a length.
	minPartBytes = 2
)

// tooManyParts is the unknown field by which the codec has Rules refuse a request. gRPC would give
// an error of the codec's own the code INTERNAL.
var tooManyParts = protowire.AppendVarint(protowire.AppendTag(nil, protowire.MaxValidNumber, protowire.VarintType), 1)

// Codec is gRPC's protobuf codec, except that of a request of too many parts it decodes only what
// is needed to judge the caller. Check refuses such a request. An IsDrifted request can be read only by Drift.
func (r *Rules) Codec() encoding.CodecV2 { return codec{encoding.GetCodecV2(grpcproto.Name), r} }

type codec struct {
	encoding.CodecV2
	rules *Rules
}

func (c codec) Unmarshal(data mem.BufferSlice, into any) error {
	if drift, ok := into.(*pb.IsDriftedRequest); ok && data.Len() <= maxRepeatBytes {
		buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
		defer buffer.Free()
		if c.rules.decodeDrift(buffer.ReadOnlyData(), drift) {
			return nil
		}
	}
	if message, ok := into.(proto.Message); ok && data.Len() > maxParts*minPartBytes {
		buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
		defer buffer.Free()
		if countParts(buffer.ReadOnlyData(), message.ProtoReflect().Descriptor(), 0) > maxParts {
			return proto.Unmarshal(append(scalarsOf(buffer.ReadOnlyData(), message.ProtoReflect().Descriptor()), tooManyParts...), message)
		}
	}
	return c.CodecV2.Unmarshal(data, into)
}

func checkParts(req proto.Message) error {
	if bytes.HasSuffix(req.ProtoReflect().GetUnknown(), tooManyParts) {
		return providers.Errorf(providers.InvalidRequest, "the request has more than %d objects and list items; send fewer", maxParts)
	}
	return nil
}

// scalarsOf keeps a message's own single values, such as the cluster's name.
func scalarsOf(wire []byte, message protoreflect.MessageDescriptor) (kept []byte) {
	for len(wire) > 0 {
		number, _, length := protowire.ConsumeField(wire)
		if length < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() == nil && !field.IsList() {
			kept = append(kept, wire[:length]...)
		}
		wire = wire[length:]
	}
	return kept
}

// countParts stops soon after maxParts, and where the decoder will fail.
func countParts(wire []byte, message protoreflect.MessageDescriptor, depth int) (parts int) {
	for len(wire) > 0 && parts <= maxParts && depth <= protowire.DefaultRecursionLimit {
		number, kind, length := protowire.ConsumeField(wire)
		if length < 0 {
			break
		}
		switch field := message.Fields().ByNumber(number); {
		case field == nil:
		case field.Message() != nil && kind == protowire.BytesType:
			_, _, tagLength := protowire.ConsumeTag(wire)
			nested, _ := protowire.ConsumeBytes(wire[tagLength:])
			parts += 1 + countParts(nested, field.Message(), depth+1)
		case field.IsList():
			parts++
		}
		wire = wire[length:]
	}
	return parts
}
