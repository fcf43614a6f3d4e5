package docs

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	link      = regexp.MustCompile(`\]\(([^)]*)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	// notInAnchor is what GitHub drops from a heading.
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

func anchorsOf(page string) []string {
	var anchors []string
	uses := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		anchor := strings.ReplaceAll(strings.ToLower(notInAnchor.ReplaceAllString(match[1], "")), " ", "-")
		if uses[anchor]++; uses[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", uses[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// folderOf returns the folder in which a page is read.
func folderOf(name string) string {
	if name == "tools/dist/archive-readme.md" {
		return "." // It is the README at the top of an archive.
	}
	return path.Dir(name)
}

func brokenLinks(t *testing.T, files fs.FS) []string {
	t.Helper()
	var broken []string
	pages := readAll(t, files, func(name string) bool { return path.Ext(name) == ".md" })
	for name, page := range pages {
		pages[name] = codeBlock.ReplaceAllString(page, "")
	}
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(page, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			relative, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := name
			if relative != "" {
				target = path.Join(folderOf(name), relative)
			}
			if _, err := fs.Stat(files, target); err != nil || hasAnchor && !slices.Contains(anchorsOf(pages[target]), anchor) {
				broken = append(broken, name+": "+match[1])
			}
		}
	}
	return broken
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	require.Empty(t, brokenLinks(t, tree))
}

func TestBrokenLinksAreFound(t *testing.T) {
	require.ElementsMatch(t, []string{"docs/a.md: b.md", "docs/a.md: ../b.md#comment", "docs/a.md: #twice"}, brokenLinks(t, fstest.MapFS{
		"b.md":      {Data: []byte("# The `shim`'s page\n## Twice\n## Twice\n```sh\n# comment\n```\n")},
		"docs/a.md": {Data: []byte("[1](../b.md#the-shims-page) [2](../b.md#twice-1) `[3](code)` [4](b.md) [5](../b.md#comment) [6](#twice)")},
	}))
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, index, _ := strings.Cut(read(t, "README.md"), "\n## Documentation\n")
	pages, err := fs.Glob(tree, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	require.Empty(t, slices.DeleteFunc(pages, func(page string) bool { return strings.Contains(index, "("+page+")") }))
}
