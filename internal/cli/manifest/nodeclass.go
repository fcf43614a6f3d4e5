package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/yamlfile"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// NodeClass is a NodeClass as the API takes it, and where it was read.
type NodeClass struct {
	Position Position
	Message  *sawmillv1.NodeClass

	document yamlfile.Document
}

// Position is where an object starts.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// header is what every Kubernetes object starts with.
type header struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name        string                       `yaml:"name"`
		UID         string                       `yaml:"uid"`
		Annotations map[string]string            `yaml:"annotations"`
		Others      map[string]yamlfile.Document `yaml:",inline"`
	} `yaml:"metadata"`
}

// metadataKeys are those of Kubernetes' ObjectMeta.
var metadataKeys = []string{
	"name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp",
	"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers", "managedFields",
}

// checkMetadata refuses the keys that kubectl would.
func (h *header) checkMetadata() error {
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(h.Metadata.Others)) {
		if !slices.Contains(metadataKeys, key) {
			faults = append(faults, h.Metadata.Others[key].Errorf("", "unknown key; %s", suggest.Fix(key, metadataKeys)))
		}
	}
	return errors.Join(faults...)
}

func readNodeClass(document yamlfile.Document, kind *sawmillv1.NodeClassKind) (*sawmillv1.NodeClass, error) {
	var object struct {
		header `yaml:",inline"`
		// Spec is a pointer because "spec: {}" is a spec, and valid for some kinds.
		Spec   *map[string]yamlfile.Document `yaml:"spec"`
		Status map[string]yamlfile.Document  `yaml:"status"`
	}
	if err := document.Decode(&object); err != nil {
		return nil, err
	}
	if err := object.validate(document, kind); err != nil {
		return nil, err
	}
	if object.Spec == nil {
		return nil, document.Errorf("spec", "missing or empty; put the NodeClass's settings under it, indented")
	}
	spec, specErr := toStruct(document.At("spec"))
	class := &sawmillv1.NodeClass{
		Kind: object.Kind, Name: object.Metadata.Name, Uid: object.Metadata.UID, Annotations: object.Metadata.Annotations, Spec: spec,
	}
	if specErr != nil || object.Status == nil {
		return class, specErr
	}
	// An object from a cluster has a status, which lets the server keep what it chose before.
	status, err := toStruct(document.At("status"))
	delete(status.GetFields(), "conditions")
	class.Status = status
	return class, err
}

func (h *header) validate(document yamlfile.Document, kind *sawmillv1.NodeClassKind) error {
	faults := []error{h.checkMetadata()}
	version, inGroup := strings.CutPrefix(h.APIVersion, kind.GetGroup()+"/")
	switch want := kind.GetGroup() + "/" + kind.GetVersion(); {
	case h.APIVersion == want, inGroup && slices.Contains(kind.GetOtherVersions(), version):
	case h.APIVersion == "":
		faults = append(faults, document.Errorf("apiVersion", "missing; write %s", want))
	default:
		faults = append(faults, document.Errorf("apiVersion", "%s is not served as %q; write %s", h.Kind, h.APIVersion, want))
	}
	switch name := h.Metadata.Name; {
	case name == "":
		faults = append(faults, document.Errorf("metadata.name", "missing; give the NodeClass a name"))
	case len(content.IsDNS1123Subdomain(name)) > 0:
		faults = append(faults, document.Errorf("metadata.name",
			`Kubernetes refuses %q; use at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end`, name))
	}
	return errors.Join(faults...)
}

func toStruct(mapping yamlfile.Document) (*structpb.Struct, error) {
	encoded, err := mapping.JSON()
	if err != nil {
		return nil, err
	}
	converted := &structpb.Struct{}
	if err := converted.UnmarshalJSON(encoded); err != nil {
		return nil, mapping.Errorf("", "%w", err)
	}
	return converted, nil
}
