package programs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
