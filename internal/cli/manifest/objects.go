package manifest

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sawmill.dev/sawmill/internal/yamlfile"
)

// Objects returns the file's objects of every kind, with the items of a List in its place. A file with none is an error.
func (f File) Objects() ([]*unstructured.Unstructured, error) {
	objects, err := objectsOf(f.documents)
	if err == nil && len(objects) == 0 {
		return nil, fmt.Errorf("%s:1: the file holds no object", f.name)
	}
	return objects, err
}

func objectsOf(documents []yamlfile.Document) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	var faults []error
	for _, document := range documents {
		found, err := objectsIn(document)
		objects, faults = append(objects, found...), append(faults, err)
	}
	return objects, errors.Join(faults...)
}

func objectsIn(document yamlfile.Document) ([]*unstructured.Unstructured, error) {
	var shape struct {
		header `yaml:",inline"`
		Items  []yamlfile.Document `yaml:"items"`
		Spec   yamlfile.Document   `yaml:"spec"`
		Status yamlfile.Document   `yaml:"status"`
	}
	switch err := document.Decode(&shape); {
	case err != nil:
		return nil, err
	case shape.Kind == "":
		return nil, missingKind(document, nil)
	case shape.APIVersion == "":
		return nil, document.Errorf("apiVersion", "missing; every Kubernetes object needs apiVersion and kind")
	case shape.Items != nil:
		return objectsOf(shape.Items)
	case shape.Metadata.Name == "":
		return nil, document.Errorf("metadata.name", "missing; give the %s a name", shape.Kind)
	}
	text, err := document.JSON()
	if err := errors.Join(shape.checkMetadata(), err); err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(text); err != nil {
		return nil, document.Errorf("", "%w", err)
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
			return nil, document.Errorf("metadata."+field, "each value must be text; put numbers and booleans in quotes")
		}
	}
	return []*unstructured.Unstructured{object}, nil
}
