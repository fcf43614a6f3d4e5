// Package convert translates between Kubernetes' objects and the API's messages.
package convert

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"sawmill.dev/sawmill/internal/storedclaim"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// What the CRDs accept in a condition.
const (
	maxReasonBytes  = 1024
	maxMessageBytes = 32768
)

var reasonPattern = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`)

// Claim returns a claim's message, without its age.
func Claim(claim *karpv1.NodeClaim) *sawmillv1.NodeClaim {
	message := storedclaim.Message(claim)
	message.Taints, message.StartupTaints = Taints(claim.Spec.Taints), Taints(claim.Spec.StartupTaints)
	return message
}

// Taints returns the taints' messages, or nil for none.
func Taints(taints []corev1.Taint) []*sawmillv1.Taint {
	var messages []*sawmillv1.Taint
	for _, taint := range taints {
		messages = append(messages, &sawmillv1.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	return messages
}

// Node returns a node's message, or nil for no node.
func Node(node *corev1.Node) *sawmillv1.Node {
	if node == nil {
		return nil
	}
	return &sawmillv1.Node{Name: node.Name, Labels: node.Labels, KubeletVersion: node.Status.NodeInfo.KubeletVersion}
}

// Instance returns a machine in the form that Karpenter takes from a provider.
func Instance(instance *sawmillv1.Instance) (*karpv1.NodeClaim, error) {
	if instance.GetProviderId() == "" {
		return nil, fmt.Errorf("the server sent a machine without a provider ID, for claim %q", instance.GetClaimName())
	}
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: instance.GetClaimName(), Labels: instance.GetLabels(), Annotations: instance.GetAnnotations()},
		Status:     karpv1.NodeClaimStatus{ProviderID: instance.GetProviderId(), ImageID: instance.GetImageId()},
	}
	if launched := instance.GetLaunchTime(); launched != nil {
		claim.CreationTimestamp = metav1.NewTime(launched.AsTime())
	}
	if instance.GetState() == sawmillv1.InstanceState_INSTANCE_STATE_TERMINATING {
		claim.DeletionTimestamp = &metav1.Time{Time: time.Now()}
	}
	var err error
	if claim.Status.Capacity, err = Resources(instance.GetCapacity()); err != nil {
		return nil, fmt.Errorf("capacity of %s: %w", instance.GetProviderId(), err)
	}
	if claim.Status.Allocatable, err = Resources(instance.GetAllocatable()); err != nil {
		return nil, fmt.Errorf("allocatable of %s: %w", instance.GetProviderId(), err)
	}
	return claim, nil
}

// Resources parses quantities. It returns nil for none.
func Resources(quantities map[string]string) (corev1.ResourceList, error) {
	if len(quantities) == 0 {
		return nil, nil
	}
	resources := make(corev1.ResourceList, len(quantities))
	for name, text := range quantities {
		quantity, err := resource.ParseQuantity(text)
		if err != nil {
			return nil, fmt.Errorf("%s is %q: %w", name, text, err)
		}
		resources[corev1.ResourceName(name)] = quantity
	}
	return resources, nil
}

// RepairPolicies returns the policies in Karpenter's form.
func RepairPolicies(messages []*sawmillv1.RepairPolicy) []cloudprovider.RepairPolicy {
	policies := make([]cloudprovider.RepairPolicy, len(messages))
	for i, message := range messages {
		policies[i] = cloudprovider.RepairPolicy{
			ConditionType:      corev1.NodeConditionType(message.GetConditionType()),
			ConditionStatus:    corev1.ConditionStatus(message.GetConditionStatus()),
			ReasonRegex:        message.GetReasonRegex(),
			TolerationDuration: message.GetToleration().AsDuration(),
			Priority:           int(message.GetPriority()),
			Action:             cloudprovider.RepairAction(message.GetAction()),
		}
		if grace := message.GetTerminationGracePeriod(); grace != nil {
			policies[i].TerminationGracePeriod = new(grace.AsDuration())
		}
	}
	return policies
}

// Reason returns the reason if a condition may hold it, and else the fallback.
func Reason(reason, fallback string) string {
	if len(reason) <= maxReasonBytes && reasonPattern.MatchString(reason) {
		return reason
	}
	return fallback
}

// Message cuts a message to what a condition may hold.
func Message(message string) string {
	if len(message) <= maxMessageBytes {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessageBytes], "")
}
