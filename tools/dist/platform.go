package main

import (
	"fmt"
	"slices"
	"strings"
)

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// parsePlatforms reads names apart by spaces or commas. Their order plays no part, and none means all.
func parsePlatforms(text string) ([]platform, error) {
	all := []platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}}
	names := strings.Fields(strings.ReplaceAll(text, ",", " "))
	for _, name := range names {
		if !slices.ContainsFunc(all, func(p platform) bool { return p.String() == name }) {
			return nil, fmt.Errorf("PLATFORMS: there is no platform %q; choose from %v", name, all)
		}
	}
	return slices.DeleteFunc(all, func(p platform) bool { return len(names) > 0 && !slices.Contains(names, p.String()) }), nil
}
