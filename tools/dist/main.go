// Command dist builds a release into dist/: archives, images, charts and their checksums.
// It runs at the top of the source tree, and the same source gives the same bytes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

const (
	outDir   = "dist"
	buildDir = "bin/dist"
)

func main() {
	version := flag.String("version", "", "the release's version, from tools/version.sh")
	names := flag.String("platforms", "", "OS/ARCH pairs (default all)")
	flag.Parse()
	if err := run(context.Background(), *version, *names); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, version, platformNames string) error {
	if version == "" {
		return errors.New(`-version is missing; run "make dist"`)
	}
	platforms, err := parsePlatforms(platformNames)
	if err != nil {
		return err
	}
	var builds []build
	for _, target := range platforms {
		built, err := compile(ctx, target, version)
		if err != nil {
			return err
		}
		builds = append(builds, built)
	}
	artifacts, err := assemble(os.DirFS("."), version, builds)
	if err != nil {
		return err
	}
	return publish(artifacts)
}

// publish replaces the last release, so that dist/ holds exactly what its checksums list.
func publish(artifacts files) error {
	if err := os.RemoveAll(outDir); err != nil {
		return err
	}
	if err := os.Mkdir(outDir, 0o755); err != nil { //nolint:gosec // A release is public.
		return err
	}
	for _, name := range artifacts.names() {
		path := filepath.Join(outDir, name)
		if err := os.WriteFile(path, artifacts[name].content, 0o644); err != nil { //nolint:gosec // As above.
			return err
		}
		fmt.Println(path)
	}
	return nil
}
