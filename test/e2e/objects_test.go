package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/test/internal/classes"
	"sawmill.dev/sawmill/test/internal/stack"
)

const nodeClassTag = "karpenter.k8s.aws/ec2nodeclass"

// classSpec is a NodeClass's spec, free to hold mistakes.
type classSpec map[string]any

func validSpec() classSpec { return classes.EC2Spec("blue") }

func (s classSpec) with(key string, value any) classSpec {
	s[key] = value
	return s
}

// classMessage is the class as a caller of the API sends it.
func (f fixture) classMessage(name string, spec classSpec) *sawmillv1.NodeClass {
	f.t.Helper()
	converted, err := structpb.NewStruct(spec)
	require.NoError(f.t, err)
	return &sawmillv1.NodeClass{Kind: "EC2NodeClass", Name: name, Spec: converted}
}

// applyClass applies a NodeClass, and returns its Ready condition once that has the wanted status.
func (f fixture) applyClass(name string, spec classSpec, want metav1.ConditionStatus) (ready metav1.Condition) {
	f.t.Helper()
	class := f.cluster.NodeClass(name)
	class.Object["spec"] = spec
	manifest, err := json.Marshal(class.Object)
	require.NoError(f.t, err)
	f.applyf("%s", manifest)
	f.await(func(ctx context.Context) (err error) {
		if ready, err = f.cluster.ReadyCondition(ctx, name); err == nil && ready.Status != want {
			return fmt.Errorf("NodeClass %s has Ready=%s: %s", name, ready.Status, ready.Message)
		}
		return err
	})
	return ready
}

// applyPool applies a ready EC2NodeClass and a NodePool of one name. Its nodes are on-demand,
// of the types in a YAML list, and are never consolidated.
func (f fixture) applyPool(name, instanceTypes string) {
	f.t.Helper()
	f.applyClass(name, validSpec(), metav1.ConditionTrue)
	f.applyPoolOnly(name, instanceTypes)
}

func (f fixture) classRef(name string) string {
	return fmt.Sprintf("{group: %s, kind: %s, name: %s}", f.cluster.ClassKind.Group, f.cluster.ClassKind.Kind, name)
}

// applyPoolOnly is applyPool for a NodeClass that exists.
func (f fixture) applyPoolOnly(name, instanceTypes string) {
	f.t.Helper()
	f.applyLabelledPool(name, instanceTypes, "{}")
}

// applyLabelledPool is applyPoolOnly with the nodes' labels as a YAML mapping.
func (f fixture) applyLabelledPool(name, instanceTypes, labels string) {
	f.t.Helper()
	f.applyf(`
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  disruption: {consolidateAfter: Never}
  template:
    metadata: {labels: %[4]s}
    spec:
      nodeClassRef: %[3]s
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: %[2]s}
`, name, instanceTypes, f.classRef(name), labels)
	f.await(func(ctx context.Context) error { return f.cluster.NodePoolReady(ctx, name) })
}

// applyPods applies a Deployment, named after the NodePool that it is bound to. A node of two vCPUs holds one pod.
func (f fixture) applyPods(pool string, replicas int) {
	f.t.Helper()
	f.applyPodsWith(pool, replicas, "")
}

// applyPodsWith is applyPods with a further line of YAML in the pods' spec.
func (f fixture) applyPodsWith(pool string, replicas int, line string) {
	f.t.Helper()
	f.applyDeployment(pool, replicas, karpv1.NodePoolLabelKey, line)
}

// applyDeployment binds the pods to the nodes that have the Deployment's name as a label's value.
func (f fixture) applyDeployment(name string, replicas int, nodeLabel, line string) {
	f.t.Helper()
	f.applyf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {%[4]s: %[1]s}
      containers: [{name: pause, image: pause, resources: {requests: {cpu: "1"}}}]
      %[3]s
`, name, replicas, line, nodeLabel)
}

// awaitPods waits until the pods of applyPods run.
func (f fixture) awaitPods(pool string, replicas int) (workload stack.Workload) {
	f.t.Helper()
	f.await(func(ctx context.Context) (err error) {
		if workload, err = f.cluster.Workload(ctx, pool, pool); err != nil {
			return err
		}
		return workload.Settled(replicas)
	})
	return workload
}

func (f fixture) runPods(pool string, replicas int) stack.Workload {
	f.t.Helper()
	f.applyPods(pool, replicas)
	return f.awaitPods(pool, replicas)
}

// applyClaim applies a NodeClaim of no NodePool, for the NodeClass of the same name.
func (f fixture) applyClaim(name, instanceType string) {
	f.t.Helper()
	f.applyf(`
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: %[1]s}
spec:
  nodeClassRef: %[3]s
  requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [%[2]s]}]
`, name, instanceType, f.classRef(name))
}

// awaitClaim returns a claim once one of its conditions has the wanted reason.
func (f fixture) awaitClaim(name, conditionType, reason string) *karpv1.NodeClaim {
	f.t.Helper()
	claim := &karpv1.NodeClaim{}
	f.await(func(ctx context.Context) error {
		if err := f.cluster.Client.Get(ctx, client.ObjectKey{Name: name}, claim); err != nil {
			return err
		}
		if condition := claim.StatusConditions().Get(conditionType); condition == nil || condition.Reason != reason {
			return fmt.Errorf("claim %s has %s %+v; want the reason %s", name, conditionType, condition, reason)
		}
		return nil
	})
	return claim
}

func (f fixture) awaitGone(object client.Object) {
	f.t.Helper()
	f.await(func(ctx context.Context) error {
		err := f.cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil {
			return fmt.Errorf("%s still exists, with the finalizers %v", object.GetName(), object.GetFinalizers())
		}
		return client.IgnoreNotFound(err)
	})
}

// launched returns every instance that the cloud ever launched for a NodeClass, in order.
func (f fixture) launched(nodeClass string) []awssim.Instance {
	return slices.DeleteFunc(f.AWS.AllInstances(), func(i awssim.Instance) bool { return i.Tags[nodeClassTag] != nodeClass })
}

// awaitTerminated waits for the end of a NodeClass's first instance.
func (f fixture) awaitTerminated(nodeClass string) {
	f.t.Helper()
	f.await(func(context.Context) error {
		if first := f.launched(nodeClass)[0]; first.State != "terminated" {
			return fmt.Errorf("%s is %s", first.ProviderID, first.State)
		}
		return nil
	})
}
