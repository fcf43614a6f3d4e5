//go:build peers

package peers

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const clusterName = "blue"

// provider is a running cloud provider with Karpenter core.
type provider struct {
	metricsURL, logFile string
	hashVersion         string
	stop                func()
}

// startSawmill starts the server and the shim of a stack from startIdle.
func startSawmill(t *testing.T, s *stack.Stack) provider {
	t.Helper()
	shim := s.Clusters[clusterName].Shim
	require.NoError(t, s.Server.Start(t.Context()))
	require.NoError(t, shim.Start(t.Context()))
	return provider{
		metricsURL: s.Clusters[clusterName].MetricsURL, logFile: shim.LogFile(), hashVersion: "sawmill-v1",
		stop: func() { shim.Stop(); s.Server.Stop() },
	}
}

// startUpstream installs upstream's CRD and starts its controller. It has the simulator's address and
// keys and no other source of either, and a region, without which it would ask the metadata service.
func startUpstream(t *testing.T, s *stack.Stack, args ...string) provider {
	t.Helper()
	installUpstreamCRD(t, s)
	probes, metrics := stacktest.ReservePort(t), stacktest.ReservePort(t)
	logFile := filepath.Join(s.Dir, clusterName, "upstream.log")
	controller := stacktest.StartDaemon(t, process.AnswersOK(http.DefaultClient, "http://"+probes.Addr+"/readyz"), process.Config{
		Name: "upstream", Path: stacktest.Path(t, programs.Upstream), LogFile: logFile,
		Env: []string{
			"KUBECONFIG=" + s.Clusters[clusterName].Kubeconfig, "AWS_ENDPOINT_URL=" + s.CloudURL, "AWS_REGION=" + s.AWS.Region(),
			"AWS_ACCESS_KEY_ID=" + awssim.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + awssim.SecretAccessKey,
		},
		Args: append([]string{
			"--cluster-name=" + clusterName, "--disable-leader-election", "--log-level=debug",
			"--health-probe-port=" + strconv.Itoa(probes.Number), "--metrics-port=" + strconv.Itoa(metrics.Number),
		}, args...),
	})
	// Upstream starts with built-in prices, and would plan its first launches by them.
	stacktest.Await(t, s, func(context.Context) error {
		log := readFile(t, logFile)
		if !strings.Contains(log, "updated on-demand pricing") || !strings.Contains(log, "updated spot pricing") {
			return errors.New("upstream has not read the simulator's prices")
		}
		return nil
	})
	return provider{metricsURL: "http://" + metrics.Addr + "/metrics", logFile: logFile, hashVersion: "v6", stop: controller.Stop}
}

// startIdle starts the cloud and one control plane, with no provider running.
func startIdle(t *testing.T, cfg stack.Config) *stack.Stack {
	t.Helper()
	stacktest.Path(t, programs.Upstream) // No control plane should run through a long build.
	cfg.Clusters = []string{clusterName}
	cfg.Shim.Stopped, cfg.Shim.Args = true, append(cfg.Shim.Args, "--log-level=debug")
	s := stacktest.Start(t, cfg)
	s.Server.Stop()
	return s
}

func installUpstreamCRD(t *testing.T, s *stack.Stack) {
	t.Helper()
	cluster := s.Clusters[clusterName]
	require.NoError(t, cluster.Apply(t.Context(), []byte(readFile(t, upstreamCRDFile(t)))))
	// Only upstream's schema refuses an empty spec.
	stacktest.Await(t, s, func(ctx context.Context) error {
		empty := cluster.NodeClass("empty")
		empty.Object["spec"] = map[string]any{}
		if err := cluster.Client.Create(ctx, empty, client.DryRunAll); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("upstream's CRD is not in force"), err)
		}
		return nil
	})
}

func upstreamCRDFile(t *testing.T) string {
	t.Helper()
	path, err := programs.UpstreamCRD(t.Context())
	require.NoError(t, err)
	return path
}

func TestOurCRDCoversUpstreams(t *testing.T) {
	tests := []string{"TestUpstreamHasNothingThatWeLack", "TestStatusIsValidUnderUpstreamsCRD"}
	output := runGo(t, sourceRoot(t), []string{"SAWMILL_UPSTREAM_CRD=" + upstreamCRDFile(t)},
		"test", "-v", "-run", strings.Join(tests, "|"), "./providers/aws/internal/nodeclass/crdgen", "./providers/aws/internal/resolve")
	for _, name := range tests {
		assert.Contains(t, output, "--- PASS: "+name)
	}
}
