package wire

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"reflect"
	"time"
)

// TimeFormat is how AWS writes a time in XML.
const TimeFormat = "2006-01-02T15:04:05.000Z"

// RawXML is written into an answer as it is.
type RawXML string

// encoder writes structs as AWS's XML, in which lists wrap their members. It leaves out
// nil pointers, empty strings and zero times.
type encoder struct {
	buffer *bytes.Buffer
	ec2    bool
}

func (e encoder) write(name string, value any) { e.element(name, reflect.ValueOf(value), field{}) }

func (e encoder) writeFields(value any) { e.content(reflect.ValueOf(value), field{}) }

func (e encoder) element(name string, v reflect.Value, of field) {
	optional := v.Kind() == reflect.Pointer || v.Kind() == reflect.String || v.Type() == reflect.TypeFor[time.Time]()
	if optional && !of.always && v.IsZero() {
		return
	}
	e.tag("<", name)
	e.content(reflect.Indirect(v), of)
	e.tag("</", name)
}

func (e encoder) tag(opening, name string) {
	e.buffer.WriteString(opening)
	e.buffer.WriteString(name)
	e.buffer.WriteByte('>')
}

func (e encoder) content(v reflect.Value, of field) {
	switch {
	case v.Type() == reflect.TypeFor[RawXML]():
		e.buffer.WriteString(v.String())
	case v.Type() == reflect.TypeFor[time.Time]():
		at, _ := reflect.TypeAssert[time.Time](v)
		e.buffer.WriteString(at.UTC().Format(TimeFormat))
	case v.Kind() == reflect.String:
		xml.Escape(e.buffer, []byte(v.String()))
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			e.element(cmp.Or(of.member, e.pick("item", "member")), v.Index(i), field{})
		}
	case v.Kind() == reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			e.element(e.pick(f.ec2Element, f.element), v.FieldByIndex(f.index), f)
		}
	default:
		fmt.Fprint(e.buffer, v)
	}
}

func (e encoder) pick(ec2Name, name string) string {
	if e.ec2 {
		return ec2Name
	}
	return name
}
