package request

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"sawmill.dev/sawmill/internal/version"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
)

// checkKnown refuses a field from a later release, which would otherwise be ignored.
func checkKnown(req proto.Message) error {
	message := req.ProtoReflect()
	// A report asks for nothing, and health and reflection are not ours.
	if _, isReport := req.(*pb.ReportClusterRequest); isReport || !isOurs(message.Descriptor()) {
		return nil
	}
	holder := withUnknownField(message)
	if holder == nil {
		return nil
	}
	return providers.Errorf(apierror.VersionSkew, "the request sets field %d of %s, which this server (version %s) does not know and will not ignore; upgrade the server",
		unknownNumber(holder), holder.Descriptor().FullName(), version.String())
}

// withUnknownField returns the first message that has one, or nil.
func withUnknownField(message protoreflect.Message) protoreflect.Message {
	if unknownNumber(message) != 0 {
		return message
	}
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		item := field.Message()
		if item != nil && field.IsMap() {
			item = field.MapValue().Message()
		}
		// That leaves out a NodeClass's spec, which is most of a request. Its provider checks its keys.
		if item != nil && isOurs(item) && message.Has(field) {
			if found := withUnknownFieldIn(field, message.Get(field)); found != nil {
				return found
			}
		}
	}
	return nil
}

func withUnknownFieldIn(field protoreflect.FieldDescriptor, value protoreflect.Value) protoreflect.Message {
	switch {
	case field.IsMap():
		var found protoreflect.Message
		value.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool {
			found = withUnknownField(item.Message())
			return found == nil
		})
		return found
	case field.IsList():
		items := value.List()
		for i := range items.Len() {
			if found := withUnknownField(items.Get(i).Message()); found != nil {
				return found
			}
		}
		return nil
	default:
		return withUnknownField(value.Message())
	}
}

// unknownNumber returns 0 for none. It passes over known fields that the codec has left undecoded.
func unknownNumber(message protoreflect.Message) protowire.Number {
	for wire := message.GetUnknown(); len(wire) > 0; {
		number, _, length := protowire.ConsumeField(wire)
		if length < 0 || message.Descriptor().Fields().ByNumber(number) == nil {
			return number
		}
		wire = wire[length:]
	}
	return 0
}

func isOurs(message protoreflect.MessageDescriptor) bool {
	return message.ParentFile().Package() == "sawmill.v1"
}
