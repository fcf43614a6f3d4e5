package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualShowsThePublishedFigures(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../docs/" + name)
		require.NoError(t, err)
		return string(text)
	}
	figures, err := readFigures("../../docs/bench.json")
	require.NoError(t, err)
	require.Contains(t, read("performance.md"), figureTable(figures), "paste what -table prints")
	require.Equal(t, plot(figures), read("images/bench.svg"), "save what -plot prints")

	measured := map[string]bool{}
	for _, f := range figures {
		measured[f.Row] = true
		require.Equal(t, "full", f.Size, f.Row)
		require.GreaterOrEqual(t, f.Runs, allSizes["full"].runs, f.Row)
	}
	for _, r := range rows {
		if !measured[r.name] {
			require.Contains(t, read("performance.md"), "`"+r.name+"` has no published figure")
		}
	}
}
