package report

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"sawmill.dev/sawmill/client/shim/internal/convert"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	maxAnnotationBytes = 256
	maxMessageBytes    = 1024
)

func (m *moment) nodeState(ctx context.Context, node *state.StateNode) *sawmillv1.NodeState {
	allocatable, requests := node.Allocatable(), node.PodRequests()
	out := &sawmillv1.NodeState{
		Id: node.ProviderID(), ProviderId: node.ProviderID(), HostName: node.HostName(),
		Labels: node.Labels(), Annotations: map[string]string{},
		Managed: node.Managed(), Registered: node.Registered(), Initialized: node.Initialized(),
		Nominated: node.Nominated(m.Clock), MarkedForDeletion: node.MarkedForDeletion(),
		Capacity: quantities(node.Capacity()), Allocatable: quantities(allocatable), Available: quantities(node.Available()),
		PodRequests: quantities(requests), PodLimits: quantities(node.PodLimits()),
		DaemonSetRequests: quantities(node.DaemonSetRequests()), DaemonSetLimits: quantities(node.DaemonSetLimits()),
		Load: &sawmillv1.Load{
			RequestedMillicpu: requests.Cpu().MilliValue(), AllocatableMillicpu: allocatable.Cpu().MilliValue(),
			RequestedMemoryBytes: requests.Memory().Value(), AllocatableMemoryBytes: allocatable.Memory().Value(),
			Pods: requests.Pods().Value(), AllocatablePods: allocatable.Pods().Value(),
		},
	}
	// Core adds this resource to count nodes against a NodePool's limits.
	delete(out.GetCapacity(), "nodes")
	for key, value := range node.Annotations() {
		out.Annotations[key] = cut(value, maxAnnotationBytes)
	}
	out.Taints = convert.Taints(node.Taints())
	var pods []*corev1.Pod
	if node.Node != nil {
		pods = m.pods[node.Node.Name]
		addNode(out, node.Node)
	}
	if node.Managed() {
		addClaim(out, node.NodeClaim)
	}
	if err := m.addPods(ctx, out, pods); err != nil {
		log.FromContext(ctx).V(1).Info("reporting a node without all its volumes", "node", node.Name(), "error", err)
	}
	out.Blockers = m.blockers(node, pods)
	out.Omitted = shrink(out, maxNodeBytes)
	return out
}

func addNode(out *sawmillv1.NodeState, node *corev1.Node) {
	out.NodeName, out.CreateTime, out.Cordoned = node.Name, timestamppb.New(node.CreationTimestamp.Time), node.Spec.Unschedulable
	out.Ready = nodeutils.GetCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
	// Core gives a Node that has no provider ID its name for one.
	if node.Spec.ProviderID == node.Name || len(node.Spec.ProviderID) > maxIDBytes {
		out.Id, out.ProviderId = "node/"+node.Name, ""
	}
}

func addClaim(out *sawmillv1.NodeState, claim *karpv1.NodeClaim) {
	out.ClaimName, out.CreateTime = claim.Name, timestamppb.New(claim.CreationTimestamp.Time)
	if out.GetId() == "" {
		out.Id = "nodeclaim/" + claim.Name
	}
	conditions := claim.StatusConditions()
	if drifted := conditions.Get(karpv1.ConditionTypeDrifted); drifted.IsTrue() {
		out.DriftReason = drifted.Reason
	}
	for _, step := range []string{karpv1.ConditionTypeLaunched, karpv1.ConditionTypeRegistered, karpv1.ConditionTypeInitialized} {
		if condition := conditions.Get(step); condition != nil && !condition.IsTrue() && !out.GetInitialized() {
			out.WaitingFor = cut(fmt.Sprintf("%s: %s: %s", step, condition.Reason, condition.Message), maxMessageBytes)
			break
		}
	}
}

// addPods adds what core's state tracks and cannot list.
func (m *moment) addPods(ctx context.Context, out *sawmillv1.NodeState, pods []*corev1.Pod) (err error) {
	// Core has already logged each volume that it cannot find.
	ctx = log.IntoContext(ctx, logr.Discard())
	volumes := scheduling.Volumes{}
	for _, pod := range pods {
		if podutils.IsReschedulable(pod) {
			out.ReschedulablePods++
		}
		for _, port := range scheduling.GetHostPorts(pod) {
			out.HostPorts = append(out.HostPorts, net.JoinHostPort(port.IP.String(), strconv.Itoa(int(port.Port)))+"/"+string(port.Protocol))
		}
		if ofPod, failure := scheduling.GetVolumes(ctx, m.Cache, pod); failure != nil {
			err = failure
		} else {
			volumes.Insert(ofPod)
		}
	}
	slices.Sort(out.GetHostPorts())
	out.Volumes = map[string]int32{}
	for driver, claims := range volumes {
		out.Volumes[driver] = int32(claims.Len())
	}
	return err
}

// quantities spells equal amounts alike. A sum takes the notation of its first term, and core adds in a map's order.
func quantities(resources corev1.ResourceList) map[string]string {
	spelled := make(map[string]string, len(resources))
	for name, quantity := range resources {
		var respelled resource.Quantity
		respelled.Add(quantity)
		if respelled.Format = resource.DecimalSI; isBytes(name) && quantity.Value()%1024 == 0 {
			respelled.Format = resource.BinarySI
		}
		spelled[string(name)] = respelled.String()
	}
	return spelled
}

func isBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func cut(text string, bytes int) string {
	if len(text) > bytes {
		text = text[:bytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
