package request

import (
	"errors"
	"fmt"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"sawmill.dev/sawmill/internal/suggest"
)

// Rules checks the rules that the .proto files state.
type Rules struct {
	validator protovalidate.Validator
	repeats   repeats
}

// NewRules returns a checker that is safe for concurrent use.
func NewRules() (*Rules, error) {
	validator, err := protovalidate.New()
	if err != nil {
		return nil, fmt.Errorf("preparing the API's rules: %w", err)
	}
	return &Rules{validator: validator}, nil
}

// Check returns an error for a request that breaks a rule.
func (r *Rules) Check(req proto.Message) error {
	if err := checkParts(req); err != nil {
		return err
	}
	if err := checkKnown(req); err != nil {
		return err
	}
	err := r.validator.Validate(req)
	invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok {
		return err
	}
	var found faults
	for _, violation := range invalid.Violations {
		found.addf(jsonPath(req.ProtoReflect().Descriptor(), violation), "%s", explain(violation))
	}
	return found.err()
}

func jsonPath(message protoreflect.MessageDescriptor, violation *protovalidate.Violation) string {
	var steps []string
	for _, element := range violation.Proto.GetField().GetElements() {
		step := element.GetFieldName()
		if message != nil {
			if field := message.Fields().ByName(protoreflect.Name(step)); field != nil {
				step, message = field.JSONName(), field.Message()
			}
		}
		if element.HasIndex() {
			step = indexed(step, int(element.GetIndex()))
		}
		steps = append(steps, step)
	}
	return strings.Join(steps, ".")
}

func explain(violation *protovalidate.Violation) string {
	value, rule := violation.FieldValue, violation.RuleValue
	switch violation.Proto.GetRuleId() {
	case "required":
		return "it is missing; set it"
	case "string.in":
		var allowed []string
		for i := range rule.List().Len() {
			allowed = append(allowed, rule.List().Get(i).String())
		}
		if value.String() == "" {
			return "it is missing; use one of " + suggest.List(allowed)
		}
		return fmt.Sprintf("%s is not allowed; %s", quote(value.String()), suggest.Fix(value.String(), allowed))
	case "string.max_len":
		return fmt.Sprintf("%s is too long; use at most %d characters", quote(value.String()), rule.Uint())
	case "string.max_bytes":
		return fmt.Sprintf("it has %d bytes; send at most %d", len(value.String()), rule.Uint())
	case "string.ip":
		return fmt.Sprintf(`%s is not an IP address; write one such as "10.100.0.10"`, quote(value.String()))
	}
	switch scalar := value.Interface().(type) {
	case string:
		return fmt.Sprintf("%s is not allowed; %s", quote(scalar), advice(violation))
	case int32, int64, float64:
		return fmt.Sprintf("%v is not allowed; %s", scalar, advice(violation))
	default:
		return advice(violation)
	}
}

func advice(violation *protovalidate.Violation) string {
	if field := violation.FieldDescriptor; field != nil {
		switch field.Name() {
		case "kubernetes_version":
			return `give only the major and minor version, such as "1.34"`
		case "kubernetes_full_version":
			return `give the major, minor and patch version, such as "1.34.3"`
		}
	}
	return "it " + strings.TrimPrefix(violation.Proto.GetMessage(), "value ")
}
