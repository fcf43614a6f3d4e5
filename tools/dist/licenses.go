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
		entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.IsDir() || !licenseFile.MatchString(entry.Name()) })
		if len(entries) == 0 {
			return file{}, fmt.Errorf("%s has no licence file; if %s holds one under another name, add that to licenseFile", module, dir)
		}
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return file{}, err
			}
			text = fmt.Appendf(text, "%s\n", content)
		}
	}
	return file{content: text}, nil
}
