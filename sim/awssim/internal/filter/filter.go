// Package filter applies the filters of EC2's Describe actions.
package filter

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

const (
	maxFilters     = 50
	maxValues      = 200
	maxValueLength = 255
)

// Filter passes a resource if any of its values matches.
type Filter struct {
	Name   string
	Values []string `query:"Value"`
}

// Schema says how to filter one kind of resource.
type Schema[T any] struct {
	// Fields and Lists read the attributes that have one value and several.
	Fields map[string]func(T) string
	Lists  map[string]func(T) []string
	// Tags is nil if the resource takes none.
	Tags func(T) map[string]string
}

// Apply returns, in a new slice, the items that pass every filter.
func (s Schema[T]) Apply(items []T, filters []Filter) ([]T, error) {
	passes, err := s.Test(filters)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) }), nil
}

// Test returns a function that reports whether an item passes every filter.
func (s Schema[T]) Test(filters []Filter) (func(T) bool, error) {
	if err := checkLimits(filters); err != nil {
		return nil, err
	}
	tests := make([]func(T) bool, len(filters))
	for i, f := range filters {
		if tests[i] = s.predicate(f.Name, matcher(f.Values)); tests[i] == nil {
			return nil, wire.Errorf("InvalidParameterValue", "The filter '%s' is invalid", f.Name)
		}
	}
	return func(item T) bool {
		return !slices.ContainsFunc(tests, func(passes func(T) bool) bool { return !passes(item) })
	}, nil
}

func (s Schema[T]) predicate(name string, matches func(string) bool) func(T) bool {
	if read, ok := s.Fields[name]; ok {
		return func(item T) bool { return matches(read(item)) }
	}
	if read, ok := s.Lists[name]; ok {
		return func(item T) bool { return slices.ContainsFunc(read(item), matches) }
	}
	if s.Tags == nil {
		return nil
	}
	if key, ok := strings.CutPrefix(name, "tag:"); ok {
		return func(item T) bool {
			value, tagged := s.Tags(item)[key]
			return tagged && matches(value)
		}
	}
	if name != "tag-key" {
		return nil
	}
	return func(item T) bool {
		for key := range s.Tags(item) {
			if matches(key) {
				return true
			}
		}
		return false
	}
}

func checkLimits(filters []Filter) error {
	values := 0
	for _, f := range filters {
		if len(f.Values) == 0 {
			return wire.Errorf("InvalidParameterValue", "The filter '%s' has no value", f.Name)
		}
		values += len(f.Values)
		if slices.ContainsFunc(f.Values, func(v string) bool { return utf8.RuneCountInString(v) > maxValueLength }) {
			return wire.Errorf("FilterLimitExceeded", "The maximum length for a filter value is %d characters", maxValueLength)
		}
	}
	if len(filters) > maxFilters {
		return wire.Errorf("FilterLimitExceeded", "The maximum number of filters on a single call is %d", maxFilters)
	}
	if values > maxValues {
		return wire.Errorf("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxValues)
	}
	return nil
}

// Literals returns the values of a filter of that name, if there is one that has no wildcard.
func Literals(filters []Filter, name string) ([]string, bool) {
	for _, f := range filters {
		if f.Name == name && !slices.ContainsFunc(f.Values, isPattern) {
			return f.Values, true
		}
	}
	return nil, false
}

func isPattern(value string) bool { return strings.ContainsAny(value, `*?\`) }

func matcher(values []string) func(string) bool {
	exact := map[string]bool{}
	var patterns []*regexp.Regexp
	for _, value := range values {
		if isPattern(value) {
			patterns = append(patterns, compile(value))
		} else {
			exact[value] = true
		}
	}
	return func(text string) bool {
		return exact[text] || slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(text) })
	}
}

// compile reads EC2's wildcards: * is any text, ? is at most one character, and \ escapes.
func compile(value string) *regexp.Regexp {
	var pattern strings.Builder
	escaped := false
	for _, r := range value {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case !escaped && (r == '*' || r == '?'):
			pattern.WriteString("." + string(r))
		default:
			pattern.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		}
	}
	return regexp.MustCompile(`(?s)^` + pattern.String() + `$`)
}
