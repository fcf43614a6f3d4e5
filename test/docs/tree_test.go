// Package docs holds the manual to itself and to the source.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	tree     = os.DirFS("../..")
	codeSpan = regexp.MustCompile("`[^`\n]*`")
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(tree, name)
	require.NoError(t, err)
	return string(text)
}

// readAll returns the wanted files by path, but for hidden and built ones.
func readAll(t *testing.T, files fs.FS, wanted func(name string) bool) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains([]string{"bin", "dist"}, name) || name != "." && name[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || !wanted(name):
			return nil
		}
		text, err := fs.ReadFile(files, name)
		texts[name] = string(text)
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func isCode(name string) bool { return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") }

func quotedIn(text string) []string {
	spans := codeSpan.FindAllString(text, -1)
	for i, span := range spans {
		spans[i] = strings.Trim(span, "`")
	}
	return spans
}
