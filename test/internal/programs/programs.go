// Package programs finds or builds the project's programs, and starts them in a clean environment.
package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"sawmill.dev/sawmill/sim/process"
)

// BinDirVariable names a folder of programs that are already built.
const BinDirVariable = "SAWMILL_BIN_DIR"

const progressInterval = 15 * time.Second

// Program is something that the source tree builds.
type Program struct {
	// file is its path in the folder of programs.
	file string
	// module is the folder of the go.mod that builds goPackage.
	module, goPackage string
	// command is the go command that builds it, if that is not "build".
	command []string
	// unshipped is set for one that "make build" leaves out.
	unshipped bool

	mu   sync.Mutex
	path string
}

// The programs. Each is built at most once by a process.
var (
	Server  = &Program{file: "sawmill", goPackage: "./cmd/sawmill"}
	Shim    = &Program{file: "sawmill-shim", goPackage: "./cmd/sawmill-shim"}
	Ctl     = &Program{file: "sawmillctl", goPackage: "./cmd/sawmillctl"}
	Sim     = &Program{file: "sawmill-sim", goPackage: "./cmd/sawmill-sim"}
	Grpcurl = &Program{file: "tools/grpcurl", module: "tools/grpcurl", goPackage: "github.com/fullstorydev/grpcurl/cmd/grpcurl"}
	Demo    = &Program{file: "demo", goPackage: "./test/demo", unshipped: true}
)

// Path returns the program's absolute path: in BinDirVariable if that is set, else where it
// builds the program. A build writes lines to progress.
func (p *Program) Path(ctx context.Context, progress io.Writer) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.path != "" {
		return p.path, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := os.Getenv(BinDirVariable)
	if dir == "" || p.unshipped {
		p.path, err = p.build(ctx, root, progress)
		return p.path, err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir) // Each test runs in a folder of its own.
	}
	if p.path, err = exec.LookPath(filepath.Join(dir, p.file)); err != nil {
		return "", fmt.Errorf("%w; run \"make build\", or unset %s", err, BinDirVariable)
	}
	return p.path, nil
}

func (p *Program) build(ctx context.Context, root string, progress io.Writer) (string, error) {
	path := filepath.Join(root, "bin", "test", p.file)
	unlock, err := lock(path + ".lock")
	if err != nil {
		return "", fmt.Errorf("building %s: %w", p.file, err)
	}
	defer unlock()
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	fmt.Fprintf(progress, "Building %s (a first build takes minutes)\n", p.file)
	command := p.command
	if command == nil {
		command = []string{"build"}
	}
	build, err := process.Start(process.Config{
		Name: "building " + p.file, Path: "go", Args: slices.Concat(command, []string{"-buildvcs=false", "-o", path, p.goPackage}),
		Dir: filepath.Join(root, p.module), LogFile: path + ".log",
	})
	if err != nil {
		return "", err
	}
	defer build.Stop()
	for start := time.Now(); ; {
		select {
		case <-time.After(progressInterval):
			fmt.Fprintf(progress, "Still building %s (%s)\n", p.file, time.Since(start).Round(time.Second))
			continue
		case <-ctx.Done():
		case <-build.Done():
		}
		if err := build.Wait(ctx); err != nil {
			return "", err
		}
		return path, nil
	}
}

// lock keeps the test processes of several packages from writing one program at once.
func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}

// dependOnSources opens the product's folders. "go test" notes that, and so
// repeats a cached test once the programs that it runs would be different.
func dependOnSources(root string) error {
	for _, dir := range []string{"client", "cmd", "internal", "proto", "providers", "server", "sim", "test"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}
