package request

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"sawmill.dev/sawmill/internal/suggest"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
)

const (
	// MaxNesting is the deepest that objects and arrays nest in a spec or status.
	MaxNesting = 32
	// maxObjectBytes bounds a spec or status, before it is converted. Providers have tighter limits.
	maxObjectBytes = 1 << 20
)

func (r *reader) class(field string, message *pb.NodeClass) providers.NodeClass {
	r.checkKind(field, message.GetKind())
	return r.classOfAnyKind(field, message)
}

func (r *reader) checkKind(field, kind string) {
	var kinds []string
	for _, known := range r.info.NodeClassKinds {
		if known.Kind == kind {
			return
		}
		kinds = append(kinds, known.Kind)
	}
	r.addf(field+".kind", "the cluster is on %s, which reads no %s; %s", r.info.Name, quote(kind), suggest.Fix(kind, kinds))
}

func (r *reader) classOfAnyKind(field string, message *pb.NodeClass) providers.NodeClass {
	class := providers.NodeClass{
		Kind:        message.GetKind(),
		Name:        message.GetName(),
		UID:         message.GetUid(),
		Annotations: message.GetAnnotations(),
		Spec:        r.canonicalJSON(field+".spec", message.GetSpec()),
		Status:      r.canonicalJSON(field+".status", message.GetStatus()),
	}
	for i, observed := range message.GetObservedMemory() {
		class.ObservedMemory = append(class.ObservedMemory, providers.ObservedMemory{
			InstanceType: observed.GetInstanceType(),
			ImageID:      observed.GetImageId(),
			Memory:       r.quantity(indexed(field+".observedMemory", i)+".memory", observed.GetMemory()),
		})
	}
	return class
}

// canonicalJSON sorts keys, and writes numbers without exponents so that whole ones decode as integers.
func (r *reader) canonicalJSON(field string, object *structpb.Struct) json.RawMessage {
	if object == nil {
		return nil
	}
	if size := proto.Size(object); size > maxObjectBytes {
		r.addf(field, "it has %d bytes; send at most %d", size, maxObjectBytes)
		return nil
	}
	encoded, err := json.Marshal(r.jsonValue(field, structpb.NewStructValue(object), 1))
	if err != nil {
		r.addf(field, "it is not JSON: %v", err)
	}
	return encoded
}

func (r *reader) jsonValue(field string, value *structpb.Value, depth int) any {
	if depth > MaxNesting && (value.GetStructValue() != nil || value.GetListValue() != nil) {
		r.addf(field, "values nest more than %d deep; flatten them", MaxNesting)
		return nil
	}
	switch kind := value.GetKind().(type) {
	case *structpb.Value_StructValue:
		fields := kind.StructValue.GetFields()
		object := make(map[string]any, len(fields))
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			object[key] = r.jsonValue(member(field, key), fields[key], depth+1)
		}
		return object
	case *structpb.Value_ListValue:
		array := make([]any, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			array[i] = r.jsonValue(indexed(field, i), item, depth+1)
		}
		return array
	case *structpb.Value_NumberValue:
		return r.jsonNumber(field, kind.NumberValue)
	default:
		return value.AsInterface()
	}
}

// member shortens a long key, which every path below it would repeat.
func member(field, key string) string {
	if len(key) > 63 {
		return keyed(field, key)
	}
	return field + "." + key
}

func (r *reader) jsonNumber(field string, number float64) json.Number {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		r.addf(field, "%v is not a JSON number; give a finite one", number)
		return "0"
	}
	if number == 0 {
		return "0" // Never "-0".
	}
	return json.Number(strconv.FormatFloat(number, 'f', -1, 64))
}
