// Package golden holds what outlives a release, such as tags and hashes, to files in testdata.
package golden

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const (
	updateVariable = "SAWMILL_UPDATE_GOLDEN"
	header         = "# Running clusters hold these values. Before you change or remove one, read docs/releases.md.\n"
)

// Require compares a value, as YAML, with testdata/NAME.golden.yaml.
func Require(tb testing.TB, name string, value any) {
	tb.Helper()
	got, err := yaml.Marshal(value)
	require.NoError(tb, err)
	path := filepath.Join("testdata", name+".golden.yaml")
	if os.Getenv(updateVariable) == "1" {
		require.NoError(tb, os.WriteFile(path, append([]byte(header), got...), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(tb, err)
	require.YAMLEq(tb, string(want), string(got), "%s pins this; if the change is compatible, run the test with %s=1", path, updateVariable)
}
