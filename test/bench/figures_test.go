package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runsAgainst(theirs float64, ours ...float64) (runs []outcome) {
	for _, value := range ours {
		runs = append(runs, outcome{figures: []figure{versus("calls & <more>", "calls", value, theirs, 0.1)}})
	}
	return runs
}

func TestTheMedianRunDecides(t *testing.T) {
	met := summarize(rows[0], allSizes["full"], runsAgainst(100, 50, 5, 10)).figures[0]
	assert.Equal(t, []float64{0.05, 0.1, 0.5}, []float64{met.Min, met.Value, met.Max})
	assert.True(t, met.Met)
	assert.False(t, summarize(rows[0], allSizes["full"], runsAgainst(100, 50, 5, 11)).figures[0].Met)
}

func TestABaselineOfZeroHidesNoMiss(t *testing.T) {
	assert.False(t, summarize(rows[0], allSizes["full"], runsAgainst(0, 1)).figures[0].Met)
}

func TestALowerBoundIsMetFromAbove(t *testing.T) {
	for value, want := range map[float64]bool{0.4: false, 0.6: true} {
		run := outcome{figures: []figure{{Value: value, Target: 0.5, Bound: atLeast}}}
		assert.Equal(t, want, summarize(rows[0], allSizes["full"], []outcome{run}).figures[0].Met)
	}
}

func TestAMissIsPublishedAsOne(t *testing.T) {
	dir, size := t.TempDir(), allSizes["short"]
	require.NoError(t, publish(dir, size, []result{summarize(rows[0], size, runsAgainst(100, 20))}))
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(text)
	}
	var entries []map[string]any
	require.NoError(t, json.Unmarshal([]byte(read("bench.json")), &entries))
	assert.Subset(t, entries[0], map[string]any{"row": "idle", "metric": "calls & <more>", "value": 0.2, "target": 0.1, "met": false})
	assert.Contains(t, read("bench.md"), "**no**")
	assert.Contains(t, read("bench.md"), idleWork(allSizes["full"]), "it says what was shortened")

	figures, err := readFigures(filepath.Join(dir, "bench.json"))
	require.NoError(t, err)
	drawn := plot(figures)
	assert.Equal(t, read("bench.svg"), drawn)
	assert.Contains(t, drawn, "0.20 missed")
	assert.NoError(t, xml.Unmarshal([]byte(drawn), new(struct{})))
}

func TestAnUnknownRowIsRefused(t *testing.T) {
	_, err := chooseRows("idle,bust")
	require.ErrorContains(t, err, `there is no row "bust"; use idle, burst`)
}

func TestBurstFloor(t *testing.T) {
	assert.InDelta(t, 490.1, burstFloor(documentedLaunches, 2000), 1e-9)
	assert.InDelta(t, 0.1, burstFloor(endlessLaunches, 2000), 1e-9)
}

func TestAllocationsCountOnceUnderTheirFunction(t *testing.T) {
	const profile = `heap profile: 0: 0 [3: 3145728] @ heap/32768
0: 0 [2: 2097152] @ 0x1 0x2
#	0x1	p.wanted.func1+0x1	p.go:1
#	0x2	p.wanted+0x1	p.go:2

0: 0 [1: 1048576] @ 0x3
#	0x3	p.other+0x1	p.go:3

0: 0 [1: 16] @ 0x2
#	0x2	p.wanted+0x1	p.go:2
`
	// A sample of a tiny object stands for all the bytes between two samples.
	assert.InDelta(t, 2<<20+sampleBytes, allocatedUnder("p.wanted", profile), 16)
}
