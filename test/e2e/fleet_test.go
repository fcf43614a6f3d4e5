package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// nodeFacts is what both the API server and sawmillctl say of a Node.
type nodeFacts struct {
	ProviderID, Claim string
	Labels            map[string]string
	Ready, Cordoned   bool
	// The amounts are of CPU, memory and pods, in thousandths.
	Capacity, Allocatable, Requests, DaemonSetRequests, Free [3]int64
}

var countedResources = [3]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}

func amountsOf(resources corev1.ResourceList) (amounts [3]int64) {
	for i, name := range countedResources {
		amounts[i] = resources.Name(name, resource.DecimalSI).MilliValue()
	}
	return amounts
}

func parseAmounts(quantities map[string]string) [3]int64 {
	resources := corev1.ResourceList{}
	for _, name := range countedResources {
		resources[name] = resource.MustParse(cmp.Or(quantities[string(name)], "0"))
	}
	return amountsOf(resources)
}

// nodesInKubernetes adds pods up by itself, with none of Karpenter's code.
func (f fixture) nodesInKubernetes(ctx context.Context) (map[string]*nodeFacts, error) {
	var (
		nodes  corev1.NodeList
		claims karpv1.NodeClaimList
		pods   corev1.PodList
	)
	if err := errors.Join(f.cluster.Client.List(ctx, &nodes), f.cluster.Client.List(ctx, &claims), f.cluster.Client.List(ctx, &pods)); err != nil {
		return nil, err
	}
	all := map[string]*nodeFacts{}
	for _, node := range nodes.Items {
		all[node.Name] = &nodeFacts{
			ProviderID: node.Spec.ProviderID, Labels: node.Labels, Cordoned: node.Spec.Unschedulable,
			Ready:    stack.IsReady(&node),
			Capacity: amountsOf(node.Status.Capacity), Allocatable: amountsOf(node.Status.Allocatable), Free: amountsOf(node.Status.Allocatable),
		}
	}
	for _, claim := range claims.Items {
		if facts := all[claim.Status.NodeName]; facts != nil {
			facts.Claim = claim.Name
		}
	}
	for _, pod := range pods.Items {
		facts := all[pod.Spec.NodeName]
		if facts == nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		requests := amountsOf(pod.Spec.Containers[0].Resources.Requests)
		requests[2] = 1000
		for i, amount := range requests {
			facts.Requests[i] += amount
			facts.Free[i] -= amount
			if len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "DaemonSet" {
				facts.DaemonSetRequests[i] += amount
			}
		}
	}
	return all, nil
}

func (f fixture) ctl(args ...string) stacktest.Result {
	f.t.Helper()
	result := stacktest.Ctl(f.t, f.Stack, append([]string{"--cluster", "blue"}, args...)...)
	require.NotEqual(f.t, 2, result.Status, result.Stderr)
	return result
}

func (f fixture) shownNodes() *sawmillv1.ListNodesResponse {
	f.t.Helper()
	shown := &sawmillv1.ListNodesResponse{}
	require.NoError(f.t, protojson.Unmarshal([]byte(f.ctl("nodes", "-o", "json").Stdout), shown))
	return shown
}

// awaitSameNodes waits until sawmillctl shows the API server's nodes, with so many in the pool "churn".
func (f fixture) awaitSameNodes(churned int) {
	f.t.Helper()
	f.await(func(ctx context.Context) error {
		want, err := f.nodesInKubernetes(ctx)
		if err != nil {
			return err
		}
		got, priced := map[string]*nodeFacts{}, 0
		for _, node := range f.shownNodes().GetNodes() {
			state := node.GetState()
			if state.GetLabels()[karpv1.NodePoolLabelKey] == "churn" && node.GetHourlyPrice() > 0 {
				priced++
			}
			if state.GetNodeName() != "" {
				got[node.GetName()] = &nodeFacts{
					ProviderID: state.GetProviderId(), Claim: state.GetClaimName(), Labels: state.GetLabels(), Ready: state.GetReady(), Cordoned: state.GetCordoned(),
					Capacity: parseAmounts(state.GetCapacity()), Allocatable: parseAmounts(state.GetAllocatable()), Free: parseAmounts(state.GetAvailable()),
					Requests: parseAmounts(state.GetPodRequests()), DaemonSetRequests: parseAmounts(state.GetDaemonSetRequests()),
				}
			}
		}
		for _, name := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
			if !assert.ObjectsAreEqual(want[name], got[name]) {
				return fmt.Errorf("the API server holds %s as\n%+v\nand sawmillctl shows\n%+v", name, want[name], got[name])
			}
		}
		if priced != churned {
			return fmt.Errorf("the pool has %d priced nodes; want %d", priced, churned)
		}
		return nil
	})
}

func (f fixture) awaitOutput(want string, args ...string) {
	f.t.Helper()
	f.await(func(context.Context) error {
		if result := f.ctl(args...); !strings.Contains(result.Stdout, want) {
			return fmt.Errorf("sawmillctl %v lacks %q:\n%s%s", args, want, result.Stdout, result.Stderr)
		}
		return nil
	})
}

// It is not parallel: it compares the whole cluster, and stops the server and the shim.
func TestSawmillctlNodesFollowsTheAPIServer(t *testing.T) {
	f := inBlue(t)
	f.applyPool("churn", "[m5.large]")
	f.applyf(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: churn-agent}
spec:
  selector: {matchLabels: {app: churn-agent}}
  template:
    metadata: {labels: {app: churn-agent}}
    spec:
      nodeSelector: {karpenter.sh/nodepool: churn}
      containers: [{name: pause, image: pause, resources: {requests: {cpu: 100m, memory: 64Mi}}}]
`)
	first := f.runPods("churn", 3)
	f.awaitSameNodes(3)

	f.applyf(`
apiVersion: batch/v1
kind: Job
metadata: {name: churn-job}
spec:
  completions: 2
  parallelism: 2
  template:
    metadata: {labels: {app: churn-job}}
    spec:
      restartPolicy: Never
      nodeSelector: {karpenter.sh/nodepool: churn}
      containers: [{name: pause, image: pause, resources: {requests: {cpu: 300m, memory: 1G}}}]
`)
	f.await(func(ctx context.Context) error {
		job, err := f.cluster.Workload(ctx, "churn-job", "churn")
		if err == nil && (len(job.Pods) != 2 || slices.ContainsFunc(job.Pods, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodSucceeded })) {
			return errors.New("the Job has not finished")
		}
		return err
	})
	f.awaitSameNodes(3)

	require.NoError(t, f.cluster.Scale(t.Context(), "churn", 1))
	f.await(func(ctx context.Context) error {
		workload, err := f.cluster.Workload(ctx, "churn", "churn")
		if err == nil && len(workload.Pods) != 1 {
			return fmt.Errorf("%d pods are left", len(workload.Pods))
		}
		return err
	})
	f.awaitSameNodes(3)
	require.NoError(t, f.cluster.Client.Delete(t.Context(), &first.Claims[0]))
	f.awaitGone(&first.Claims[0])
	f.awaitSameNodes(2)

	cordon := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"churned": "yes"}}, "spec": {"unschedulable": true}}`))
	survivors := f.runPods("churn", 4)
	require.NoError(t, f.cluster.Client.Patch(t.Context(), &survivors.Nodes[0], cordon))
	f.applyf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: churn}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: churn}}}}`)
	f.awaitSameNodes(4)
	f.awaitOutput("ready,cordoned", "nodes", "-l", "churned=yes")
	f.awaitOutput("pod default/"+survivors.Pods[0].Name+" is under PodDisruptionBudget default/churn", "nodes", "describe", survivors.Pods[0].Spec.NodeName)
	require.Regexp(t, `\nblue +churn +4 +8 +\$\d`, f.ctl("cost").Stdout)
	require.Contains(t, f.ctl("budget").Stdout, "blue=")

	f.whileStopped(f.Server, func() {})
	f.awaitSameNodes(4)

	f.whileStopped(f.cluster.Shim, func() {
		f.awaitOutput("ready,cordoned,stale", "nodes", "-l", "churned=yes")
		require.Regexp(t, `\nblue +\S+ +stale `, f.ctl("clusters").Stdout)
	})
	f.await(func(context.Context) error {
		if f.shownNodes().GetCluster().GetReport().GetStale() {
			return errors.New("the report is still stale")
		}
		return nil
	})
	f.awaitSameNodes(4)
}
