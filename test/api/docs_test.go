package api

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const (
	documentedAddress   = "127.0.0.1:7443"
	documentedSimulator = "127.0.0.1:4566"
	blockEnd            = "--- block ended with "
)

var (
	sourceTree = os.DirFS("../..")
	codeBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	// grpcurlCall matches a command, and not a mention of the program.
	grpcurlCall = regexp.MustCompile(`grpcurl +-`)
)

// example is a block of commands, and lines of their output that the page shows. There "…" stands for any text.
type example struct{ commands, output string }

func examplesIn(t *testing.T, page string) []example {
	t.Helper()
	var examples []example
	calls := 0
	blocks := codeBlock.FindAllStringSubmatch(page, -1)
	for i, block := range blocks {
		if block[1] != "sh" || !grpcurlCall.MatchString(block[2]) {
			continue
		}
		calls += len(grpcurlCall.FindAllString(block[2], -1))
		require.True(t, i+1 < len(blocks) && blocks[i+1][1] == "text", "show some output in a text block after:\n%s", block[2])
		examples = append(examples, example{commands: block[2], output: blocks[i+1][2]})
	}
	require.Len(t, grpcurlCall.FindAllString(page, -1), calls, "every grpcurl command must be in an sh block, so that it is run")
	return examples
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := fs.ReadFile(sourceTree, name)
	require.NoError(t, err)
	return string(page)
}

func TestEveryRPCHasAnExample(t *testing.T) {
	reference, checked := readPage(t, "docs/api-reference.md"), 0
	protoregistry.GlobalFiles.RangeFilesByPackage(sawmillv1.E_Access.TypeDescriptor().ParentFile().Package(), func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				name := string(service.Methods().Get(j).Name())
				_, section, _ := strings.Cut(reference, "\n### "+name+"\n")
				section, _, _ = strings.Cut(section, "\n##")
				examples := examplesIn(t, section)
				require.NotEmpty(t, examples, `add an example of %s to proto/reference.md.in, and run "make generate"`, name)
				require.Regexp(t, fmt.Sprintf(`%s/%s\b`, service.FullName(), name), examples[0].commands)
				checked++
			}
		}
		return true
	})
	require.NotZero(t, checked)
}

func TestEveryGrpcurlCommandInTheDocs(t *testing.T) {
	t.Parallel()
	pages, err := fs.Glob(sourceTree, "docs/*.md")
	require.NoError(t, err)
	ran := 0
	for _, name := range append(pages, "README.md") {
		if examples := examplesIn(t, readPage(t, name)); len(examples) > 0 {
			ran += len(examples)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				runExamples(t, examples)
			})
		}
	}
	require.NotZero(t, ran)
}

// runExamples runs a page's blocks in one shell, as a reader would.
func runExamples(t *testing.T, examples []example) {
	t.Helper()
	s := stacktest.Start(t, stack.Config{AWS: laggingAWS, Plaintext: true})
	grpcurl := stacktest.Path(t, programs.Grpcurl)
	addresses := strings.NewReplacer(documentedAddress, s.Address, documentedSimulator, strings.TrimPrefix(s.CloudURL, "http://"))
	var script strings.Builder
	for _, one := range examples {
		fmt.Fprintf(&script, "%s\necho \"%s$?\"\n", addresses.Replace(one.commands), blockEnd)
	}
	if _, err := exec.LookPath("curl"); err != nil && strings.Contains(script.String(), "\ncurl ") {
		t.Skip("the page needs curl, which is not installed")
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", script.String())
	shell.Env = append(programs.Environment(), "PATH="+filepath.Dir(grpcurl)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	printed, err := shell.CombinedOutput()
	require.NoError(t, err, string(printed))

	rest := string(printed)
	for _, one := range examples {
		var output, status string
		output, rest, _ = strings.Cut(rest, blockEnd)
		status, rest, _ = strings.Cut(rest, "\n")
		for line := range strings.Lines(one.output) {
			assert.Regexp(t, strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"), output, one.commands)
		}
		assert.Equal(t, strings.Count(one.output, "Code: "), strings.Count(output, "ERROR:"), "%s\n%s", one.commands, output)
		if !strings.Contains(one.output, "Code: ") {
			assert.Equal(t, "0", status, "%s\n%s", one.commands, output)
		}
	}
	time.Sleep(laggingAWS.TerminationDelay)
	require.Empty(t, s.AWS.Instances(), "the page must leave no machine running")
	require.Empty(t, s.AWS.LaunchTemplates())
	require.Empty(t, s.AWS.InstanceProfiles())
}
