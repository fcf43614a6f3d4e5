package main

import (
	"cmp"
	"fmt"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
)

func typeOf(field *protogen.Field) string {
	switch described := field.Desc; {
	case described.IsMap():
		return "map of " + elementOf(described.MapValue())
	case described.IsList():
		return "list of " + elementOf(described)
	case described.HasOptionalKeyword():
		return "optional " + elementOf(described)
	default:
		return elementOf(described)
	}
}

func elementOf(field protoreflect.FieldDescriptor) string {
	var named protoreflect.Descriptor
	switch {
	case field.Message() != nil:
		named = field.Message()
	case field.Enum() != nil:
		named = field.Enum()
	default:
		return field.Kind().String()
	}
	if named.ParentFile().Package() != field.ParentFile().Package() {
		return string(named.Name())
	}
	return link(named.Name())
}

// phrases words protovalidate's rules. Any other is shown by its name.
var phrases = map[protoreflect.Name]string{
	"required": "required", "ignore": "may be empty", "defined_only": "a defined value", "finite": "finite", "ip": "an IP address",
	"max_len": "at most %s characters", "max_bytes": "at most %s bytes", "max_items": "at most %s items", "max_pairs": "at most %s entries",
	"gte": "at least %s", "lte": "at most %s", "pattern": "matches `%s`", "in": "one of %s", "items": "each %s",
}

func rulesOf(field *protogen.Field) string {
	rules, _ := proto.GetExtension(field.Desc.Options(), validate.E_Field).(*validate.FieldRules)
	worded := wordRules(rules.ProtoReflect())
	if oneof := field.Oneof; oneof != nil && !oneof.Desc.IsSynthetic() {
		worded = append(worded, "one of the group "+code(oneof.Desc.Name()))
	}
	return capitalize(strings.Join(worded, "; "))
}

func wordRules(rules protoreflect.Message) []string {
	var worded []string
	fields := rules.Descriptor().Fields()
	for i := range fields.Len() {
		rule := fields.Get(i)
		if !rules.Has(rule) {
			continue
		}
		phrase := cmp.Or(phrases[rule.Name()], code(rule.Name())+" %s")
		switch oneof := rule.ContainingOneof(); {
		case oneof != nil && oneof.Name() == "type":
			worded = append(worded, wordRules(rules.Get(rule).Message())...)
		case strings.Contains(phrase, "%s"):
			worded = append(worded, fmt.Sprintf(phrase, wordValue(rule, rules.Get(rule))))
		default:
			worded = append(worded, phrase)
		}
	}
	return worded
}

func wordValue(rule protoreflect.FieldDescriptor, value protoreflect.Value) string {
	switch {
	case rule.IsList():
		items := make([]string, value.List().Len())
		for i := range items {
			items[i] = code(value.List().Get(i).String())
		}
		return strings.Join(items, ", ")
	case rule.Message() == nil:
		return value.String()
	}
	if duration, ok := value.Message().Interface().(*durationpb.Duration); ok {
		return duration.AsDuration().String()
	}
	return strings.Join(wordRules(value.Message()), " and ")
}
