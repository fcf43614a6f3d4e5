package docs

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var messageTable = regexp.MustCompile(`(?m)^\| The message holds .*\n(?:\|.*\n)+`)

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	sources := slices.Collect(maps.Values(readAll(t, tree, func(name string) bool {
		return isCode(name) || path.Base(path.Dir(name)) == "templates"
	})))
	var messages []string
	for row := range strings.Lines(strings.Join(messageTable.FindAllString(read(t, "docs/troubleshooting.md"), -1), "")) {
		messages = append(messages, quotedIn(strings.Split(row, "|")[1])...)
	}
	require.NotEmpty(t, messages)
	require.Empty(t, slices.DeleteFunc(messages, func(message string) bool {
		return slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, message) })
	}), "no source holds these")
}
