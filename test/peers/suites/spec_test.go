//go:build peers

package suites

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const pollInterval = 500 * time.Millisecond

// spec is one of Ginkgo's specs.
type spec struct {
	// name is its suite's, its containers' and its own, as Ginkgo's focus matches them.
	name    string
	program string
	// files is the path of its kept results, without an extension.
	files string
}

// outcome is a spec's entry in Ginkgo's report.
type outcome struct {
	ContainerHierarchyTexts    []string
	LeafNodeType, LeafNodeText string
	State                      string
	Failure                    struct {
		Message  string
		Location struct {
			FileName   string
			LineNumber int
		}
	}
}

// readReport returns the outcomes by their specs' names.
func readReport(path string) (map[string]outcome, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var suites []struct {
		SuiteDescription string
		SpecReports      []outcome
	}
	if err := json.Unmarshal(text, &suites); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	outcomes := map[string]outcome{}
	for _, suite := range suites {
		for _, o := range suite.SpecReports {
			if o.LeafNodeType != "It" {
				continue
			}
			name := strings.Join(slices.Concat([]string{suite.SuiteDescription}, o.ContainerHierarchyTexts, []string{o.LeafNodeText}), " ")
			if _, taken := outcomes[name]; taken {
				return nil, fmt.Errorf("two specs are named %q", name)
			}
			outcomes[name] = o
		}
	}
	return outcomes, nil
}

func listSpecs(t *testing.T, suite, results string) []spec {
	t.Helper()
	program, report := stacktest.Path(t, programs.CoreSuite(suite)), filepath.Join(t.TempDir(), "report.json")
	listed := stacktest.Run(t, program, "", "-ginkgo.dry-run", "-ginkgo.json-report="+report)
	require.Zero(t, listed.Status, "%s%s", listed.Stdout, listed.Stderr)
	outcomes, err := readReport(report)
	require.NoError(t, err)
	require.NotEmpty(t, outcomes)
	var specs []spec
	for name := range outcomes {
		file := fmt.Sprintf("%.80s-%.4x", regexp.MustCompile(`\W+`).ReplaceAllString(name, "-"), sha256.Sum256([]byte(name)))
		specs = append(specs, spec{name: name, program: program, files: filepath.Join(results, file)})
	}
	slices.SortFunc(specs, func(a, b spec) int { return strings.Compare(a.name, b.name) })
	return specs
}

func (s spec) logFile() string { return s.files + ".log" }

// reportFile exists only if nothing but Ginkgo's verdict is left to check. Until then the report is in draftFile.
func (s spec) reportFile() string { return s.files + ".json" }

func (s spec) draftFile() string { return s.files + ".draft.json" }

// start drops the spec's earlier results, and runs it alone against a cluster.
func (s spec) start(kubeconfig string) (*process.Process, error) {
	if err := errors.Join(os.RemoveAll(s.logFile()), os.RemoveAll(s.reportFile()), os.RemoveAll(s.draftFile())); err != nil {
		return nil, err
	}
	pool := "testdata/nodepool.yaml"
	if strings.HasPrefix(s.name, "Regression CapacityBuffer ") {
		pool = "testdata/nodepool-small.yaml"
	}
	return programs.Start(process.Config{
		Path: s.program, LogFile: s.logFile(), Env: []string{"KUBECONFIG=" + kubeconfig},
		Args: []string{
			"-ginkgo.focus=^" + regexp.QuoteMeta(s.name) + "$", "-ginkgo.json-report=" + s.draftFile(),
			"-ginkgo.timeout=50m", "-ginkgo.v", "-ginkgo.no-color", "-ginkgo.silence-skips",
			"-default-nodeclass=testdata/nodeclass.yaml", "-default-nodepool=" + pool,
			// Both match repair policies of the AWS provider.
			"-repair-condition=KernelReady=False", "-reboot-condition=AcceleratedHardwareReady=False/NvidiaXID46Error",
		},
	})
}

// await returns nil once the run has ended as the spec should. It calls meanwhile at each poll.
func (s spec) await(ctx context.Context, run *process.Process, meanwhile func(context.Context) error) error {
	for {
		select {
		case <-run.Done():
			return errors.Join(s.judge(s.draftFile()), run.Wait(ctx))
		case <-time.After(pollInterval):
			if err := meanwhile(ctx); err != nil {
				return err
			}
		}
	}
}

// verdict is nil if the spec held when it was last run.
func (s spec) verdict() error { return s.judge(s.reportFile()) }

func (s spec) judge(report string) error {
	outcomes, err := readReport(report)
	if err != nil {
		return err
	}
	o, want := outcomes[s.name], "passed"
	if cannotRun[s.name] != "" {
		want = "skipped"
	}
	// A spec that the focus missed is skipped too, but without a message.
	if o.State != want || want == "skipped" && o.Failure.Message == "" {
		return fmt.Errorf("the spec ended as %q, not as %q: %s:%d: %s",
			o.State, want, o.Failure.Location.FileName, o.Failure.Location.LineNumber, o.Failure.Message)
	}
	return nil
}
