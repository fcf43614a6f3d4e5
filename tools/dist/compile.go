package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const commands = "./cmd/..."

// build is the programs for one platform.
type build struct {
	platform
	programs files
	// licenses is those of the modules in the programs.
	licenses file
}

func compile(ctx context.Context, target platform, version string) (build, error) {
	fmt.Fprintln(os.Stderr, "    Compiling for", target)
	dir := filepath.Join(buildDir, target.os+"_"+target.arch)
	_, err := target.runGo(ctx, "build", "-buildvcs=false", "-trimpath", "-gcflags=all=-dwarf=false",
		"-ldflags=-s -w -X sawmill.dev/sawmill/internal/version.stamp="+version, "-o", dir+"/", commands)
	if err != nil {
		return build{}, err
	}
	built := build{platform: target, programs: files{}}
	for _, name := range []string{"sawmill", "sawmill-shim", "sawmill-sim", "sawmillctl"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return build{}, err
		}
		built.programs[name] = file{content: content, executable: true}
	}
	built.licenses, err = gatherLicenses(ctx, target)
	return built, err
}

// runGo overrides the user's settings that would change a program.
func (p platform) runGo(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Env = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch,
		"CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off", "GOWORK=off", "GOFLAGS=-mod=readonly")
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s for %s: %w", args[0], p, err)
	}
	return string(out), nil
}
