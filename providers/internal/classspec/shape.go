package classspec

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"

	"sawmill.dev/sawmill/internal/suggest"
)

// maxExactInteger is the greatest integer that survives a protobuf Struct, whose numbers are doubles.
const maxExactInteger = 1 << 53

// CheckShape compares decoded JSON with a Go type and its field's tags. Unlike a decoder, it finds
// every fault and knows its path. It removes null fields, as an API server does.
func (f *Faults) CheckShape(field string, value any, want reflect.Type, tag reflect.StructTag) {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if want == reflect.TypeFor[json.RawMessage]() {
		return
	}
	if reflect.PointerTo(want).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		f.checkSelfDecoding(field, value, want, tag)
		return
	}
	kind := want.Kind()
	switch typed := value.(type) {
	case map[string]any:
		if kind == reflect.Struct {
			f.CheckObject(field, typed, want)
			return
		}
		if kind == reflect.Map {
			f.CheckBounds(field, float64(len(typed)), "the number of entries", tag)
			for _, key := range slices.Sorted(maps.Keys(typed)) {
				f.CheckShape(Entry(field, key), typed[key], want.Elem(), "")
			}
			return
		}
	case []any:
		if kind == reflect.Slice {
			f.CheckBounds(field, float64(len(typed)), "the number of entries", tag)
			for i, element := range typed {
				f.CheckShape(Item(field, i), element, want.Elem(), "")
			}
			return
		}
	case string:
		if kind == reflect.String {
			f.checkText(field, typed, tag)
			return
		}
	case float64:
		if zero := reflect.Zero(want); zero.CanInt() || zero.CanUint() || zero.CanFloat() {
			f.checkNumber(field, typed, zero, tag)
			return
		}
	case bool:
		if kind == reflect.Bool {
			return
		}
	}
	f.Add(field, "is %s; write %s", describeValue(value), describeKind(kind))
}

// CheckObject is CheckShape for a struct.
func (f *Faults) CheckObject(field string, object map[string]any, want reflect.Type) {
	known := FieldsOf(want)
	names := slices.Sorted(maps.Keys(known))
	misspelt := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		declared, ok := known[name]
		switch {
		case !ok:
			f.addUnknown(field, name, names, misspelt)
		case object[name] == nil:
			delete(object, name)
		default:
			f.CheckShape(field+"."+name, object[name], declared.Type, declared.Tag)
		}
	}
	for _, name := range names {
		if _, set := object[name]; !set && !misspelt[name] && known[name].Tag.Get("required") != "" {
			f.Add(field+"."+name, "is missing; add it")
		}
	}
}

// addUnknown notes in misspelt the field that was probably meant, so that it is not also called missing.
func (f *Faults) addUnknown(parent, name string, known []string, misspelt map[string]bool) {
	if f.count >= maxFaultsShown {
		f.count++ // Advice is costly, and would not be shown.
		return
	}
	if meant, ok := suggest.Nearest(name, known); ok {
		misspelt[meant] = true
	}
	field := parent + "." + Clip(name)
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		field = Entry(parent, name)
	}
	f.Add(field, "unknown field; %s", suggest.Fix(name, known))
}

// FieldsOf maps a struct's JSON names to its fields, those of inlined structs included.
func FieldsOf(object reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range object.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			for name, inlined := range FieldsOf(field.Type) {
				inlined.Index = slices.Concat(field.Index, inlined.Index)
				fields[name] = inlined
			}
		case name != "" && name != "-":
			fields[name] = field
		}
	}
	return fields
}

func (f *Faults) checkText(field, text string, tag reflect.StructTag) {
	if enum, ok := tag.Lookup("enum"); ok {
		f.CheckChoice(field, text, strings.Split(enum, ","))
	}
	if pattern, ok := tag.Lookup("pattern"); ok && !regexp.MustCompile(pattern).MatchString(text) {
		f.Add(field, "%q has the wrong form; it must match %s", Clip(text), pattern)
	}
	if text == "" && tag.Get("min") != "" {
		f.Add(field, "is empty; fill it in or remove it")
		return
	}
	f.CheckBounds(field, float64(utf8.RuneCountInString(text)), "the length", tag)
}

// CheckChoice notes a text that is none of the choices.
func (f *Faults) CheckChoice(field, text string, choices []string) {
	if !slices.Contains(choices, text) {
		f.Add(field, "%q is not allowed; %s", Clip(text), suggest.Fix(text, choices))
	}
}

func (f *Faults) checkNumber(field string, number float64, zero reflect.Value, tag reflect.StructTag) {
	switch {
	case zero.CanFloat():
	case number != math.Trunc(number):
		f.Add(field, "is %v; write a whole number", number)
	case math.Abs(number) > maxExactInteger,
		zero.CanInt() && zero.OverflowInt(int64(number)),
		zero.CanUint() && (number < 0 || zero.OverflowUint(uint64(number))):
		f.Add(field, "%.6g is out of range; write a number that fits in %s", number, zero.Kind())
	default:
		f.CheckBounds(field, number, "the value", tag)
	}
}

// CheckBounds enforces the tags min and max.
func (f *Faults) CheckBounds(field string, measure float64, what string, tag reflect.StructTag) {
	if least, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil && measure < least {
		f.Add(field, "%s is %.0f; it must be at least %.0f", what, measure, least)
	}
	if most, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil && measure > most {
		f.Add(field, "%s is %.0f; it must be at most %.0f", what, measure, most)
	}
}

// checkSelfDecoding covers quantities, durations and the like.
func (f *Faults) checkSelfDecoding(field string, value any, want reflect.Type, tag reflect.StructTag) {
	text, isText := value.(string)
	if pattern, ok := tag.Lookup("pattern"); ok && !regexp.MustCompile(pattern).MatchString(text) {
		f.Add(field, "is %s; write a whole number of Gi, G, Ti or T, such as 100Gi", describeValue(value))
		return
	}
	encoded, err := json.Marshal(value)
	if want == reflect.TypeFor[resource.Quantity]() || want == reflect.TypeFor[resource.QuantityValue]() {
		if !isText {
			text = string(encoded)
		}
		if _, ok := ParseQuantity(text); !ok {
			f.Add(field, "is %s; write a quantity, such as 100Mi", describeValue(value))
		}
		return
	}
	if err != nil || json.Unmarshal(encoded, reflect.New(want).Interface()) != nil {
		f.Add(field, "is %s, which is not a valid %s", describeValue(value), strings.ToLower(want.Name()))
	}
}

// quantityForm bounds the exponent, because ParseQuantity's work grows with its value.
var quantityForm = regexp.MustCompile(`^[+-]?(\d{1,20}(\.\d{0,20})?|\.\d{1,20})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$`)

// ParseQuantity reads a quantity of any sensible size.
func ParseQuantity(text string) (resource.Quantity, bool) {
	if !quantityForm.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

func describeValue(value any) string {
	switch typed := value.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case string:
		return "the text " + strconv.Quote(Clip(typed))
	case float64:
		return "the number " + strconv.FormatFloat(typed, 'g', 15, 64)
	case bool:
		return strconv.FormatBool(typed)
	default:
		return "null"
	}
}

func describeKind(kind reflect.Kind) string {
	switch kind {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "text, in quotes"
	case reflect.Bool:
		return "true or false, without quotes"
	default:
		return "a number, without quotes"
	}
}
