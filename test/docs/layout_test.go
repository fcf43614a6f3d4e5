package docs

import (
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layout maps each part of the tree to the cell that says what it imports.
type layout map[string]string

func readLayout(t *testing.T) layout {
	t.Helper()
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "\n## Layout\n")
	parts := layout{}
	for row := range strings.Lines(table) {
		if cells := strings.Split(row, "|"); len(cells) == 5 {
			for _, part := range quotedIn(cells[1]) {
				parts[part] = strings.TrimSpace(cells[3])
			}
		}
	}
	require.NotEmpty(t, parts)
	return parts
}

// partOf returns the innermost part that holds a path, or ".".
func (l layout) partOf(name string) string {
	for l[name] == "" && name != "." {
		name = path.Dir(name)
	}
	return name
}

func TestTheArchitectureMatchesTheImports(t *testing.T) {
	parts, imported := readLayout(t), map[string]map[string]bool{}
	for part := range parts {
		imported[part] = map[string]bool{}
	}
	for name, text := range readAll(t, tree, isCode) {
		part := parts.partOf(name)
		require.Contains(t, parts, part, "the table has no row for %s", name)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			if target, ours := strings.CutPrefix(spec.Path.Value, `"sawmill.dev/sawmill/`); ours {
				imported[part][parts.partOf(strings.TrimSuffix(target, `"`))] = true
			}
		}
		delete(imported[part], part)
	}
	for part, cell := range parts {
		if cell != "Any" {
			assert.ElementsMatch(t, quotedIn(cell), slices.Collect(maps.Keys(imported[part])), "the imports of %s", part)
		}
	}
}
