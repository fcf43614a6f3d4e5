package stacktest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
)

// SkipIfShort skips a test that builds and runs programs.
func SkipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it runs the real programs, which -short leaves out")
	}
}

// Path returns a program's path, and builds the program if need be.
func Path(tb testing.TB, program *programs.Program) string {
	tb.Helper()
	SkipIfShort(tb)
	path, err := program.Path(tb.Context(), os.Stderr)
	require.NoError(tb, err)
	return path
}

// Result is how a program ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs a program to its end, at the top of the source tree and in a clean environment.
func Run(tb testing.TB, path, stdin string, args ...string) Result {
	tb.Helper()
	return run(tb, nil, path, stdin, args)
}

// Ctl runs sawmillctl against a stack's server, as an admin.
func Ctl(tb testing.TB, s *stack.Stack, args ...string) Result {
	tb.Helper()
	return run(tb, s.Environment(s.Admin), Path(tb, programs.Ctl), "", args)
}

func run(tb testing.TB, variables []string, path, stdin string, args []string) Result {
	tb.Helper()
	root, err := programs.Root()
	require.NoError(tb, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), path, args...)
	cmd.Dir, cmd.Env = root, append(programs.Environment(), variables...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(tb, err, new(*exec.ExitError))
	}
	return Result{Status: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// readyTimeout is long enough for an overloaded machine.
const readyTimeout = 3 * time.Minute

// StartDaemon starts a program in a clean environment, until the test ends.
func StartDaemon(tb testing.TB, ready process.Probe, cfg process.Config) *process.Process {
	tb.Helper()
	daemon, err := programs.Start(cfg)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		assert.NoError(tb, daemon.Err())
		daemon.Kill()
		if tb.Failed() {
			tb.Logf("%s ends:\n%s", filepath.Base(cfg.LogFile), daemon.LogTail())
		}
	})
	ctx, cancel := context.WithTimeout(tb.Context(), readyTimeout)
	defer cancel()
	require.NoError(tb, daemon.WaitReady(ctx, ready))
	return daemon
}

// ReservePort keeps a port until the test ends.
func ReservePort(tb testing.TB) *process.Port {
	tb.Helper()
	port, err := process.ReservePort()
	require.NoError(tb, err)
	tb.Cleanup(port.Release)
	return port
}
