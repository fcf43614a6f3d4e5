package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Error is a fault at one line of a file. Several come as an errors.Join.
type Error struct {
	File string
	Line int
	Err  error
	// path is that of the key at fault, if there is one.
	path string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// FollowsFrom reports whether a fault is that of a value, or of a list with an item, that Decode
// could not read. unread is Decode's error.
func FollowsFrom(fault, unread error) bool {
	if joined, ok := unread.(interface{ Unwrap() []error }); ok {
		return slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return FollowsFrom(fault, part) })
	}
	later, located := errors.AsType[*Error](fault)
	first, alsoLocated := errors.AsType[*Error](unread)
	if !located || !alsoLocated || later.path == "" {
		return false
	}
	rest, within := strings.CutPrefix(first.path, later.path)
	return within && (rest == "" || rest[0] == '[' && !strings.Contains(rest, "."))
}

func fault(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Err: fmt.Errorf(format, args...)}
}
