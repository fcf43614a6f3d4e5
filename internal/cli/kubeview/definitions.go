package kubeview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/deploy/crds"
	"sawmill.dev/sawmill/internal/suggest"
)

// Definition is a CRD.
type Definition = apiextensionsv1.CustomResourceDefinition

// Wanted returns this version's definition of a kind of Karpenter's, or of a NodeClass.
func Wanted(kind string) (*Definition, error) {
	if i := slices.IndexFunc(apis.CRDs, func(d *Definition) bool { return d.Spec.Names.Kind == kind }); i >= 0 {
		return apis.CRDs[i], nil
	}
	for _, text := range crds.All() {
		var wanted Definition
		if err := yaml.Unmarshal(text, &wanted); err != nil || wanted.Spec.Names.Kind == kind {
			return &wanted, err
		}
	}
	return nil, fmt.Errorf("this sawmillctl has no definition of %s", kind)
}

// Definition reads an installed CRD.
func (r Reader) Definition(ctx context.Context, name string) (*Definition, error) {
	object, err := r.Object(ctx, apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), name)
	if err != nil {
		return nil, err
	}
	var installed Definition
	return &installed, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &installed)
}

// Lacks says what an installed CRD lacks, or returns "".
func Lacks(installed, wanted *Definition) string {
	for _, version := range wanted.Spec.Versions {
		at := slices.IndexFunc(installed.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name == version.Name && v.Served && v.Schema != nil
		})
		if !version.Served {
			continue
		}
		if at < 0 {
			return "it does not serve " + version.Name
		}
		if missing := missingFields("", installed.Spec.Versions[at].Schema.OpenAPIV3Schema, version.Schema.OpenAPIV3Schema); len(missing) > 0 {
			return fmt.Sprintf("%s lacks %s, which the API server would drop", version.Name, suggest.List(missing))
		}
	}
	return ""
}

func missingFields(path string, installed, wanted *apiextensionsv1.JSONSchemaProps) []string {
	if installed == nil || wanted == nil {
		return nil
	}
	var missing []string
	if installed.Items != nil && wanted.Items != nil {
		missing = missingFields(path+"[]", installed.Items.Schema, wanted.Items.Schema)
	}
	keepsAll := installed.XPreserveUnknownFields != nil && *installed.XPreserveUnknownFields
	for _, name := range slices.Sorted(maps.Keys(wanted.Properties)) {
		inner := strings.TrimPrefix(path+"."+name, ".")
		if field, ok := installed.Properties[name]; ok {
			missing = append(missing, missingFields(inner, &field, new(wanted.Properties[name]))...)
		} else if !keepsAll {
			missing = append(missing, inner)
		}
	}
	return missing
}
