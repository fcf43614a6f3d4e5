package programs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ModuleDir returns the folder of a dependency of one of the source tree's modules, and downloads it if need be.
func ModuleDir(ctx context.Context, module, dependency string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", dependency)
	download.Dir, download.Stderr = filepath.Join(root, module), &stderr
	output, err := download.Output()
	var found struct{ Dir, Error string }
	if err := errors.Join(err, json.Unmarshal(output, &found)); err != nil {
		return "", fmt.Errorf("finding %s: %w: %s%s", dependency, err, found.Error, &stderr)
	}
	return found.Dir, nil
}

// Root returns the top of the source tree that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		module, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // Most folders have none.
		if fields := bytes.Fields(module); len(fields) > 1 && string(fields[1]) == "sawmill.dev/sawmill" {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is outside Sawmill's source tree; run this from inside it")
}
