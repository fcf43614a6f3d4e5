// Package compat_test pins the names that Sawmill leaves in Kubernetes.
package compat_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/golden"
)

// It reads the source, since many are written only midway through a rollout or after a failure.
func TestLabelsAndAnnotationsArePinned(t *testing.T) {
	root, literal, names := os.DirFS("../.."), regexp.MustCompile(`"(sawmill\.dev/[\w.-]+)"`), map[string]bool{}
	for _, dir := range []string{"client", "internal", "proto", "providers", "server"} {
		require.NoError(t, fs.WalkDir(root, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(root, path)
			for _, match := range literal.FindAllSubmatch(text, -1) {
				names[string(match[1])] = true
			}
			return err
		}))
	}
	golden.Require(t, "names", slices.Sorted(maps.Keys(names)))
}
