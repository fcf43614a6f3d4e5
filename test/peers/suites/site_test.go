//go:build peers

package suites

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const (
	clusterName = "blue"
	// bootDelay outlasts the specs' polls, some of which must see a replacement on its way.
	bootDelay = 4 * time.Second
)

var injectsFaults = regexp.MustCompile(`(?i)repair|reboot`)

// site is a stack that looks to the suites like the cluster that they were written for.
type site struct {
	*stack.Stack
	cluster *stack.Cluster
	shim    deployment
}

// readSchedulerConfig returns the config that the regression suite expects of the cluster's scheduler.
func readSchedulerConfig(t *testing.T) []byte {
	t.Helper()
	const karpenter = "sigs.k8s.io/karpenter"
	ours, err := programs.ModuleDir(t.Context(), ".", karpenter)
	require.NoError(t, err)
	suites, err := programs.ModuleDir(t.Context(), programs.CoreModule, karpenter)
	require.NoError(t, err)
	require.Equal(t, ours, suites, "%s/go.mod must pin the shim's Karpenter", programs.CoreModule)
	config, err := os.ReadFile(filepath.Join(suites, "test", "suites", "regression", "testdata", "kube-scheduler-config.yaml"))
	require.NoError(t, err)
	return config
}

// startSite returns a site that outlasts the test, for the caller to stop.
func startSite(t *testing.T, schedulerConfig []byte) *site {
	t.Helper()
	dir, err := os.MkdirTemp("", "sawmill-suites-") //nolint:usetesting // It outlasts the test.
	require.NoError(t, err)
	s, err := stack.Start(t.Context(), stack.Config{
		Dir: dir, Progress: os.Stderr, Clusters: []string{clusterName}, SchedulerConfig: schedulerConfig, FromCharts: true,
		Shim: stack.ShimConfig{Stopped: true, LeaseNamespace: metav1.NamespaceSystem}, BootDelay: bootDelay,
		AWS: awssim.Config{
			InstanceTypes: []string{"c6i.*", "m6i.*", "r6i.*", "c6g.*", "m6g.*", "r6g.*"},
			VisibilityLag: 500 * time.Millisecond, TerminationDelay: time.Second,
		},
		BeforeServer: func(cloud *awssim.Cloud, config *clouds.ServerConfig) error {
			config.Clusters[0].AWS["rebootForRepair"] = true
			// Some specs spread over four zones.
			_, err := cloud.AddSubnet(awssim.Subnet{Zone: cloud.Zones()[3].Name, Tags: map[string]string{awssim.DiscoveryTag: clusterName}})
			return err
		},
	})
	require.NoError(t, err)
	started := &site{Stack: s, cluster: s.Clusters[clusterName], shim: deployment{stack: s, cluster: s.Clusters[clusterName]}}
	if err := started.furnish(t.Context()); err != nil {
		s.Stop()
		require.NoError(t, err, s.Diagnosis())
	}
	return started
}

func (s *site) furnish(ctx context.Context) error {
	objects, err := os.ReadFile("testdata/cluster.yaml")
	if err != nil {
		return err
	}
	// Pods are refused until their namespace has its ServiceAccount.
	if err := s.Await(ctx, func(ctx context.Context) error { return s.cluster.Apply(ctx, objects) }); err != nil {
		return err
	}
	return s.shim.rollOut(ctx)
}

// run adds to a spec's own checks that no program dies, that RBAC refuses nothing and that no machine is left.
func (s *site) run(t *testing.T, spec spec) {
	stacktest.Watch(t, s.Stack)
	require.NoError(t, s.cluster.RenewShimToken(t.Context()))
	run, err := spec.start(s.cluster.Kubeconfig)
	require.NoError(t, err)
	defer run.Kill()
	require.NoError(t, spec.await(t.Context(), run, func(ctx context.Context) error {
		if injectsFaults.MatchString(spec.name) {
			if err := s.ageNodes(ctx); err != nil {
				return err
			}
		}
		return errors.Join(s.shim.rollOut(ctx), s.Err())
	}), "The spec's output is in %s.", spec.logFile())
	stacktest.Await(t, s.Stack, s.clean)
	require.NoError(t, s.Err())
	require.NoError(t, os.Rename(spec.draftFile(), spec.reportFile()))
	if reason := cannotRun[spec.name]; reason != "" {
		t.Skip(reason)
	}
}

// ageNodes makes new nodes two days old. Specs backdate a fault to make it due at once, but Karpenter counts
// none from before its node's creation. They would time out, or see no repair only because none is due yet.
func (s *site) ageNodes(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := s.cluster.Client.List(ctx, &nodes, client.HasLabels{karpv1.NodeInitializedLabelKey}); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if time.Since(node.CreationTimestamp.Time) < time.Hour {
			if err := s.cluster.BackdateNode(ctx, node.Name, time.Now().Add(-48*time.Hour)); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

func (s *site) clean(ctx context.Context) error {
	var pods corev1.PodList
	if err := s.cluster.Client.List(ctx, &pods, client.InNamespace(metav1.NamespaceDefault)); err != nil {
		return err
	}
	if machines := s.Instances(clusterName); len(machines) > 0 || len(pods.Items) > 0 {
		return fmt.Errorf("the spec left %d machines and %d pods", len(machines), len(pods.Items))
	}
	return nil
}
