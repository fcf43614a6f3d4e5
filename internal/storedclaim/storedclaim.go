// Package storedclaim reads a NodeClaim for a request, so that the shim and sawmillctl describe it alike.
package storedclaim

import (
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Message has what selection and drift read of a claim. It leaves out the taints and the age.
func Message(claim *karpv1.NodeClaim) *sawmillv1.NodeClaim {
	message := &sawmillv1.NodeClaim{
		Name: claim.Name, Uid: string(claim.UID), Labels: claim.Labels, Annotations: claim.Annotations,
		Requests: Quantities(claim.Spec.Resources.Requests), ProviderId: claim.Status.ProviderID, ImageId: claim.Status.ImageID, Managed: true,
	}
	for _, need := range claim.Spec.Requirements {
		requirement := &sawmillv1.Requirement{Key: need.Key, Operator: string(need.Operator), Values: need.Values}
		if need.MinValues != nil {
			requirement.MinValues = int32(*need.MinValues)
		}
		message.Requirements = append(message.Requirements, requirement)
	}
	return message
}

// Quantities writes resources as the API's messages hold them.
func Quantities(resources corev1.ResourceList) map[string]string {
	quantities := make(map[string]string, len(resources))
	for name, quantity := range resources {
		quantities[string(name)] = quantity.String()
	}
	return quantities
}
