package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/process"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// poolFixture is one test's pool. Its nodes are labelled pool=NAME, and its pods app=NAME.
type poolFixture struct {
	fixture
	name string
}

func (f poolFixture) args(args []string) []string {
	return slices.Concat([]string{"--cluster", f.cluster.Name}, args, []string{"--kubeconfig", f.cluster.Kubeconfig})
}

// sawmillctl requires an exit status, and returns both outputs.
func (f poolFixture) sawmillctl(status int, args ...string) string {
	f.t.Helper()
	result := stacktest.Ctl(f.t, f.Stack, f.args(args)...)
	require.Equal(f.t, status, result.Status, "sawmillctl %s\n%s%s", args, result.Stdout, result.Stderr)
	f.t.Logf("sawmillctl %s\n%s%s", strings.Join(args, " "), result.Stderr, result.Stdout)
	return result.Stdout + result.Stderr
}

func (f poolFixture) background(args ...string) *process.Process {
	f.t.Helper()
	started, err := programs.Start(process.Config{
		Path: stacktest.Path(f.t, programs.Ctl), Args: f.args(args), Env: f.Environment(f.Admin), LogFile: filepath.Join(f.t.TempDir(), "log"),
	})
	require.NoError(f.t, err)
	f.t.Cleanup(func() {
		started.Kill()
		f.t.Logf("sawmillctl %s &\n%s", strings.Join(args, " "), started.LogTail())
	})
	return started
}

func (f poolFixture) addGroups(size int, zones ...string) {
	f.t.Helper()
	for _, zone := range zones {
		name := f.name + "-" + zone
		require.NoError(f.t, f.AWS.AddLoadBalancer(awssim.LoadBalancer{Name: name}))
		require.NoError(f.t, f.AWS.AddGroup(awssim.Group{
			Name: name, Cluster: f.cluster.Name, Pool: f.name, Zones: []string{"us-west-2" + zone}, Min: size, Desired: size, Max: size,
			Template: awssim.GroupTemplate{Labels: map[string]string{"pool": f.name}}, LoadBalancers: []string{name},
		}))
	}
}

func (f poolFixture) groups() []awssim.GroupState {
	return slices.DeleteFunc(f.AWS.Groups(), func(g awssim.GroupState) bool { return g.Tags["NodePool"] != f.name })
}

func (f poolFixture) changeGroups(change awssim.GroupTemplate) {
	f.t.Helper()
	for _, group := range f.groups() {
		_, err := f.AWS.AddGroupVersion(group.Name, change)
		require.NoError(f.t, err)
	}
}

// requireGroupsAs compares all but the machines' identities.
func (f poolFixture) requireGroupsAs(before []awssim.GroupState) {
	f.t.Helper()
	for i, group := range f.groups() {
		require.Len(f.t, group.Machines, len(before[i].Machines))
		require.ElementsMatch(f.t, before[i].Suspended, group.Suspended)
		group.Machines, group.Suspended = before[i].Machines, before[i].Suspended
		require.Equal(f.t, before[i], group)
	}
}

func (f poolFixture) addNodePool(spec classSpec, instanceType string) {
	f.t.Helper()
	f.applyClass(f.name, spec, metav1.ConditionTrue)
	f.applyLabelledPool(f.name, "["+instanceType+"]", "{pool: "+f.name+"}")
}

// runApp runs pods that each need a node of two vCPUs, under a disruption budget, and returns the nodes.
func (f poolFixture) runApp(replicas, maxUnavailable int) []corev1.Node {
	f.t.Helper()
	f.applyf(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[1]s}
spec: {maxUnavailable: %[2]d, selector: {matchLabels: {app: %[1]s}}}
`, f.name, maxUnavailable)
	f.applyDeployment(f.name, replicas, "pool", "")
	f.awaitApp(replicas)
	return f.nodes()
}

func (f poolFixture) awaitApp(replicas int) {
	f.t.Helper()
	f.await(func(context.Context) error {
		if running := len(slices.DeleteFunc(f.pods(), func(pod corev1.Pod) bool { return !isServing(&pod) })); running != replicas {
			return fmt.Errorf("%d of %d pods serve", running, replicas)
		}
		return nil
	})
}

func (f poolFixture) pods() []corev1.Pod {
	var pods corev1.PodList
	require.NoError(f.t, f.cluster.Client.List(f.t.Context(), &pods, client.MatchingLabels{"app": f.name}))
	return pods.Items
}

func (f poolFixture) podNames() (names []string) {
	for _, pod := range f.pods() {
		names = append(names, pod.Name)
	}
	return names
}

func (f poolFixture) nodes() []corev1.Node {
	var nodes corev1.NodeList
	require.NoError(f.t, f.cluster.Client.List(f.t.Context(), &nodes, client.MatchingLabels{"pool": f.name}))
	return nodes.Items
}

func (f poolFixture) survivors(old []corev1.Node) int {
	return len(slices.DeleteFunc(f.nodes(), func(node corev1.Node) bool {
		return !slices.ContainsFunc(old, func(o corev1.Node) bool { return o.UID == node.UID })
	}))
}

func (f poolFixture) awaitSurvivors(old []corev1.Node, most int) {
	f.t.Helper()
	f.await(func(context.Context) error {
		if left := f.survivors(old); left > most {
			return fmt.Errorf("%d old nodes are left; want at most %d", left, most)
		}
		return nil
	})
}

func (f poolFixture) budgets() []karpv1.Budget {
	var nodePool karpv1.NodePool
	require.NoError(f.t, f.cluster.Client.Get(f.t.Context(), client.ObjectKey{Name: f.name}, &nodePool))
	return nodePool.Spec.Disruption.Budgets
}

// requireNoMarks requires so many nodes, and no trace of a rollout in the cluster. A NodePool may
// have more: Karpenter's provisioning and its drift can each launch a node for one pending pod.
func (f poolFixture) requireNoMarks(size int) {
	f.t.Helper()
	f.await(func(context.Context) error {
		if nodes := f.nodes(); len(nodes) < size || len(nodes) > size && len(f.groups()) > 0 {
			return fmt.Errorf("the pool has %d nodes; want %d", len(nodes), size)
		}
		return nil
	})
	for _, node := range f.nodes() {
		require.False(f.t, node.Spec.Unschedulable, node.Name)
		require.NotRegexp(f.t, `decommission-pending|lifecycle-status|exclude-from|sawmill\.dev/(undo|drain|last-forced|trial)`,
			fmt.Sprint(node.Labels, node.Annotations, node.Spec.Taints), node.Name)
	}
	err := f.cluster.Client.Get(f.t.Context(), client.ObjectKey{Namespace: "kube-system", Name: "sawmill-rollout-" + f.name}, &coordinationv1.Lease{})
	require.True(f.t, apierrors.IsNotFound(err), "the Lease: %v", err)
	var nodePool karpv1.NodePool
	if f.cluster.Client.Get(f.t.Context(), client.ObjectKey{Name: f.name}, &nodePool) == nil {
		require.Equal(f.t, []karpv1.Budget{{Nodes: "10%"}}, nodePool.Spec.Disruption.Budgets)
		require.NotContains(f.t, nodePool.Annotations, "sawmill.dev/undo")
	}
}
