package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const licensesName = "THIRD_PARTY_LICENSES"

var licenseFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)([.-](txt|md|mit|apache|bsd))*$`)

// gatherLicenses joins the licences and notices of Go and of each module that the programs link.
func gatherLicenses(ctx context.Context, target platform) (file, error) {
	const format = `{{if .Standard}}Go{{"\t"}}{{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}{{"\t"}}{{.Module.Dir}}{{end}}`
	listed, err := target.runGo(ctx, "list", "-buildvcs=false", "-deps", "-f", format, commands)
	if err != nil {
		return file{}, err
	}
	var text []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listed))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return file{}, fmt.Errorf("the licence of %s: %w", module, err)
		}
		text = fmt.Appendf(text, "======== %s\n\n", module)
		for _, entry := range entries {
			if entry.IsDir() || !licenseFile.MatchString(entry.Name()) {
				continue
			}
			content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return file{}, err
			}
			text = fmt.Appendf(text, "%s\n", content)
		}
	}
	return file{content: text}, nil
}
