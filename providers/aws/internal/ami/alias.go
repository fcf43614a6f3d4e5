package ami

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

// variant is the instance types that an image is built for, apart from their architecture.
type variant string

const (
	// anyType is for an image that a term selects, of which only the architecture is known.
	anyType  variant = ""
	standard variant = "standard"
	nvidia   variant = "nvidia"
	neuron   variant = "neuron"
)

// requirements has the shortest key first, as in upstream's status.
func (v variant) requirements(architecture string) []providers.Requirement {
	is := func(key, value string) providers.Requirement {
		return providers.Requirement{Key: key, Operator: providers.In, Values: []string{value}}
	}
	arch := is(providers.LabelArchitecture, architecture)
	switch v {
	case anyType:
		return []providers.Requirement{arch}
	case standard:
		return []providers.Requirement{
			arch,
			{Key: keys.LabelGPUCount, Operator: providers.DoesNotExist},
			{Key: keys.LabelAcceleratorCount, Operator: providers.DoesNotExist},
		}
	case nvidia:
		return []providers.Requirement{arch, {Key: keys.LabelGPUCount, Operator: providers.Exists}}
	case neuron:
		return []providers.Requirement{arch, {Key: keys.LabelAcceleratorCount, Operator: providers.Exists}}
	default:
		return []providers.Requirement{is(providers.LabelOS, "windows"), arch, is(providers.LabelWindowsBuild, nodeclass.Family(v).WindowsBuild())}
	}
}

// release is an alias for one version of Kubernetes, such as "1.34".
type release struct {
	nodeclass.Alias
	kubernetes string
}

func (r release) checkSupported() error {
	minor := func(least uint) bool {
		parsed, err := version.ParseGeneric(r.kubernetes)
		return err == nil && parsed.AtLeast(version.MajorMinor(1, least))
	}
	switch {
	case r.Family == nodeclass.AL2 && minor(33):
		return readiness.NotReady("UnsupportedAlias", field,
			"AL2 images end with Kubernetes 1.32, and the cluster runs %s; use al2023 or bottlerocket", r.kubernetes)
	case r.Family == nodeclass.Windows2025 && !minor(35):
		return readiness.NotReady("UnsupportedAlias", field,
			"Windows Server 2025 images begin with Kubernetes 1.35, and the cluster runs %s; use windows2022", r.kubernetes)
	}
	return nil
}

// parameters maps each public SSM parameter that may hold one of the release's images to its variants.
func (r release) parameters() map[string][]variant {
	found := map[string][]variant{}
	add := func(path string, variants ...variant) { found["/aws/service/"+path+"/image_id"] = variants }
	eks := func(folder, image string, variants ...variant) {
		leaf := "recommended"
		if r.Version != nodeclass.Latest {
			leaf = fmt.Sprintf("%s-%s-%s", image, r.kubernetes, r.Version)
		}
		add(fmt.Sprintf("eks/optimized-ami/%s/%s/%s", r.kubernetes, folder, leaf), variants...)
	}
	switch r.Family {
	case nodeclass.AL2023:
		for arch, variants := range map[string][]variant{"x86_64": {standard, nvidia, neuron}, "arm64": {standard, nvidia}} {
			for _, v := range variants {
				eks(fmt.Sprintf("amazon-linux-2023/%s/%s", arch, v), fmt.Sprintf("amazon-eks-node-al2023-%s-%s", arch, v), v)
			}
		}
	case nodeclass.AL2:
		eks("amazon-linux-2", "amazon-eks-node", standard)
		eks("amazon-linux-2-arm64", "amazon-eks-arm64-node", standard)
		eks("amazon-linux-2-gpu", "amazon-eks-gpu-node", nvidia, neuron)
	case nodeclass.Bottlerocket:
		prefix, number := "bottlerocket/aws-k8s-"+r.kubernetes, strings.TrimPrefix(r.Version, "v")
		add(prefix+"/x86_64/"+number, standard, neuron)
		add(prefix+"/arm64/"+number, standard)
		add(prefix+"-nvidia/x86_64/"+number, nvidia)
		add(prefix+"-nvidia/arm64/"+number, nvidia)
	default:
		year := strings.TrimPrefix(string(r.Family), "Windows")
		add(fmt.Sprintf("ami-windows-latest/Windows_Server-%s-English-Core-EKS_Optimized-%s", year, r.kubernetes), variant(r.Family))
	}
	return found
}
