package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	blamedField = regexp.MustCompile(`\b(spec(?:\.\w+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])+): `)
	quotedKey   = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]`)
)

// Locate splits a server's message into its faults. One that blames a field of the spec is put
// after that field's file and line.
func (c NodeClass) Locate(message string) []string {
	faults := strings.Split(strings.ReplaceAll(message, " | spec", "\nspec"), "\n")
	for i, fault := range faults {
		if match := blamedField.FindStringSubmatch(fault); match != nil {
			faults[i] = fmt.Sprintf("%s: %s", c.document.At(dotted(match[1])), fault)
		}
	}
	return faults
}

// Blame is Locate for an error. One that blames no field gets the class's own position.
func (c NodeClass) Blame(err error) error {
	if !blamedField.MatchString(err.Error()) {
		return fmt.Errorf("%s: %w", c.Position, err)
	}
	return errors.New(strings.Join(c.Locate(err.Error()), "\n"))
}

// dotted spells a field's path as a Document does.
func dotted(path string) string {
	return quotedKey.ReplaceAllStringFunc(path, func(bracketed string) string {
		key, _ := strconv.Unquote(bracketed[1 : len(bracketed)-1]) // A key that is not found leaves its parent's line.
		return "." + key
	})
}
