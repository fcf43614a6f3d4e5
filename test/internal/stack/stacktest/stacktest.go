// Package stacktest runs stacks and programs for tests.
package stacktest

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/test/internal/stack"
)

// Start starts a stack that stops with the test. The test fails if a program dies or RBAC refuses it. A failed
// test keeps the logs and shows their ends. With -short, the test is skipped.
func Start(tb testing.TB, cfg stack.Config) *stack.Stack {
	tb.Helper()
	SkipIfShort(tb)
	dir, err := os.MkdirTemp("", "sawmill-test-") //nolint:usetesting // It outlasts a test that fails.
	require.NoError(tb, err)
	cfg.Dir, cfg.Progress = dir, os.Stderr
	s, err := stack.Start(tb.Context(), cfg)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		s.Stop()
		if !tb.Failed() {
			assert.NoError(tb, os.RemoveAll(dir))
		}
	})
	Watch(tb, s)
	return s
}

// Watch gives a test that uses a shared stack the checks and the report that Start gives.
func Watch(tb testing.TB, s *stack.Stack) {
	tb.Helper()
	tb.Cleanup(func() {
		assert.NoError(tb, s.Err())
		if tb.Failed() {
			tb.Logf("The logs are in %s.\n%s", s.Dir, s.Diagnosis())
		}
	})
}

// Await is the stack's Await. It ends the test if that gives up.
func Await(tb testing.TB, s *stack.Stack, check func(context.Context) error) {
	tb.Helper()
	require.NoError(tb, s.Await(tb.Context(), check))
}
