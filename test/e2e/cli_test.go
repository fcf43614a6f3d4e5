package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

func TestTheCommandsWorkTogetherWithoutKubernetes(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "sawmill.yaml")
	configExists := func(context.Context) error {
		_, err := os.Stat(config)
		return err
	}
	start := func(program *programs.Program, ready process.Probe, args ...string) *process.Process {
		return stacktest.StartDaemon(t, ready, process.Config{Path: stacktest.Path(t, program), Args: args, LogFile: filepath.Join(t.TempDir(), "log")})
	}
	sim := start(programs.Sim, configExists, "cloud", "--listen", "127.0.0.1:0", "--write-config", config)
	port := stacktest.ReservePort(t)
	start(programs.Server, process.Listening(port.Addr), "serve", "--config", config, "--listen", port.Addr)
	sawmillctl := func(stdin string, args ...string) stacktest.Result {
		return stacktest.Run(t, stacktest.Path(t, programs.Ctl), stdin, append([]string{"--server", port.Addr, "--cluster", "blue"}, args...)...)
	}

	require.Equal(t, stacktest.Result{Stdout: "NAME      KIND           STATE\ndefault   EC2NodeClass   Ready\n"},
		sawmillctl("", "check", "-f", "examples/nodepool.yaml"))

	example, err := stack.Example("nodepool.yaml", "blue")
	require.NoError(t, err)
	misspelt := sawmillctl(strings.Replace(string(example), "amiSelectorTerms", "amiSelectorTerm", 1), "check", "-f", "-")
	require.Equal(t, 1, misspelt.Status)
	require.Contains(t, misspelt.Stdout, `did you mean "amiSelectorTerms"?`)

	azure, err := stack.Example("nodepool-azure.yaml", "teal")
	require.NoError(t, err)
	for _, version := range []string{"v1beta1", "v1alpha2"} {
		require.Equal(t, stacktest.Result{Stdout: "NAME      KIND           STATE\ndefault   AKSNodeClass   Ready\n"},
			sawmillctl(strings.Replace(string(azure), "v1beta1", version, 1), "--cluster", "teal", "check", "-f", "-"))
	}

	unknown := sawmillctl("", "instances", "--cluster", "bleu")
	require.Equal(t, 2, unknown.Status)
	require.Contains(t, unknown.Stderr, `did you mean "blue"?`)

	require.Regexp(t, `\nm5\.large +1930m +6903Mi +29 +\$0\.\d{4} +\$0\.\d{4} +6/\d+\n`,
		sawmillctl("", "instance-types", "-f", "examples/nodepool.yaml").Stdout)

	sim.Stop()
	require.NoError(t, sim.Wait(t.Context()))
}

func TestSawmillctlListsAClustersInstances(t *testing.T) {
	t.Parallel()
	f := fixture{Stack: stacktest.Start(t, stack.Config{}), t: t}
	created, err := f.create("listed", validSpec(), "m5.large")
	require.NoError(t, err)

	for cluster, want := range map[string][]string{"blue": {created.GetInstance().GetProviderId()}, "green": nil} {
		result := stacktest.Ctl(t, f.Stack, "--cluster", cluster, "instances", "-o", "json")
		require.Zero(t, result.Status, result.Stderr)
		var answer struct{ Instances []struct{ ProviderID string } }
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &answer))
		var got []string
		for _, instance := range answer.Instances {
			got = append(got, instance.ProviderID)
		}
		require.Equal(t, want, got, cluster)
	}
}
