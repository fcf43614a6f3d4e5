// Package storedclaim reads a NodeClaim for a request, so that the shim and sawmillctl describe it alike.
package storedclaim

import (
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Message has what selection and drift read of a claim. It leaves out the taints and the age.
func Message(claim *karpv1.NodeClaim) *sawmillv1.NodeClaim {
	message := &sawmillv1.NodeClaim{
		Name: claim.Name, Uid: string(claim.UID), Labels: claim.Labels, Annotations: claim.Annotations, Requests: map[string]string{},
		ProviderId: claim.Status.ProviderID, ImageId: claim.Status.ImageID, Managed: true,
	}
	for name, quantity := range claim.Spec.Resources.Requests {
		message.Requests[string(name)] = quantity.String()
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
