package kube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"sawmill.dev/sawmill/sim/process"
)

// fetch installs a bundle's conda-forge packages in dir.
func (f finder) fetch(ctx context.Context, b bundle, dir string) error {
	err := f.run(ctx, "Installing "+b.name+" from conda-forge", process.Config{
		Path:    "micromamba",
		Args:    append([]string{"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, b.condaPackages...),
		LogFile: filepath.Join(f.dir, b.name+".log"),
	})
	if err != nil {
		return err
	}
	for _, path := range b.pathsIn(dir) {
		if onPath(path) == "" {
			return fmt.Errorf("conda-forge's packages have no %s", filepath.Base(path))
		}
	}
	return nil
}

// build compiles a bundle into dir. It sets only linker flags, so Go's build cache is shared with Sawmill's.
func (f finder) build(ctx context.Context, b bundle, dir string) error {
	module, err := findToolModule(b.module)
	if err != nil {
		return fmt.Errorf("cannot build %s: %w", b.name, err)
	}
	for i, path := range b.pathsIn(dir) {
		p := b.programs[i]
		err := f.run(ctx, fmt.Sprintf("Building %s %s (first run only)", p.name, b.version), process.Config{
			Path: "go", Dir: module, Env: []string{"GOWORK=off"},
			Args:    []string{"build", "-buildvcs=false", "-ldflags=-s -w " + b.linkFlags, "-o", path, p.goPackage},
			LogFile: filepath.Join(f.dir, b.name+".log"),
		})
		if err != nil {
			return fmt.Errorf("building %s: %w", p.name, err)
		}
	}
	return nil
}

// findToolModule looks for Sawmill's source tree around this file, then around the working directory.
func findToolModule(name string) (string, error) {
	_, thisFile, _, _ := runtime.Caller(0) // Only the file matters.
	workingDir, _ := os.Getwd()
	for _, dir := range []string{filepath.Dir(thisFile), workingDir} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			module := filepath.Join(dir, "tools", name)
			if _, err := os.Stat(filepath.Join(module, "go.mod")); err == nil {
				return module, nil
			}
		}
	}
	return "", errors.New("run this inside Sawmill's source tree, or put the program on PATH")
}
