package main

import (
	"fmt"
	"io/fs"
	"regexp"
)

const chartsDir = "deploy/charts"

var chartVersion = regexp.MustCompile(`(?m)^version: .*$`)

// readChart returns a chart in a folder of its name, as "helm package" lays it out.
// Its appVersion is the default tag of its image.
func readChart(source fs.FS, name, version string) (files, error) {
	charts, err := fs.Sub(source, chartsDir)
	if err != nil {
		return nil, err
	}
	chart, err := readFiles(charts, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", chartsDir, err)
	}
	manifest := name + "/Chart.yaml"
	if !chartVersion.Match(chart[manifest].content) {
		return nil, fmt.Errorf("%s/%s has no version line to replace", chartsDir, manifest)
	}
	stamp := fmt.Appendf(nil, "version: %s\nappVersion: %[1]q", version)
	chart[manifest] = file{content: chartVersion.ReplaceAllLiteral(chart[manifest].content, stamp)}
	return chart, nil
}
