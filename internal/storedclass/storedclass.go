// Package storedclass reads a NodeClass of any cloud as the API server stores it.
package storedclass

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Ready returns the condition Ready. It is nil unless the shim has judged the current spec.
func Ready(class *unstructured.Unstructured) *metav1.Condition {
	var known struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if class == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(class.Object, &known) != nil {
		return nil
	}
	if ready := meta.FindStatusCondition(known.Status.Conditions, "Ready"); ready != nil && ready.ObservedGeneration == class.GetGeneration() {
		return ready
	}
	return nil
}

// Boots reports whether the status lists an image for an architecture.
func Boots(class *unstructured.Unstructured, arch string) bool {
	type image struct {
		Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
	}
	var known struct {
		Status struct {
			AMIs   []image `json:"amis"`
			Images []image `json:"images"`
		} `json:"status"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(class.Object, &known) != nil {
		return false
	}
	return slices.ContainsFunc(slices.Concat(known.Status.AMIs, known.Status.Images), func(listed image) bool {
		return !slices.ContainsFunc(listed.Requirements, func(need corev1.NodeSelectorRequirement) bool {
			return need.Key == corev1.LabelArchStable && !slices.Contains(need.Values, arch)
		})
	})
}

// Message returns the class for a request. It leaves out the conditions, and kubectl's copy of the whole object.
func Message(class *unstructured.Unstructured) (*sawmillv1.NodeClass, error) {
	spec, _, specErr := unstructured.NestedMap(class.Object, "spec")
	status, _, statusErr := unstructured.NestedMap(class.Object, "status")
	delete(status, "conditions")
	message := &sawmillv1.NodeClass{Kind: class.GetKind(), Name: class.GetName(), Uid: string(class.GetUID()), Annotations: class.GetAnnotations()}
	delete(message.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	var badSpec, badStatus error
	if message.Spec, badSpec = structpb.NewStruct(spec); status != nil {
		message.Status, badStatus = structpb.NewStruct(status)
	}
	return message, errors.Join(specErr, statusErr, badSpec, badStatus)
}
