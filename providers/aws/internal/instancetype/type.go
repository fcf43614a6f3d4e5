// Package instancetype works out an EC2 instance type's labels, capacity and overhead under a
// NodeClass. The figures match the upstream provider's, so that the same pods fit the same nodes.
package instancetype

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/instancetype/tables"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
)

const mebibyte = 1 << 20

// Type is what matters of EC2's description of an instance type. It never changes.
type Type struct {
	Name string
	// CapacityTypes holds on-demand, spot, both or neither, in that order.
	CapacityTypes []string

	// labels are those of a Linux node.
	labels    map[string]string
	vCPUs     int64
	memoryMiB int64
	storeGB   int64
	// devices counts extended resources.
	devices  map[string]int64
	network  network
	features features
}

type network struct {
	// interfacesByCard is the most interfaces that each card takes.
	interfacesByCard map[int32]int32
	defaultCard      int32
	addresses        int64
	efas             int64
	ena              bool
}

type features struct {
	enclaves, nestedVirtualization bool
	placementStrategies            []types.PlacementGroupStrategy
}

// New fails for a record that lacks what every node has.
func New(info types.InstanceTypeInfo, region string) (*Type, error) {
	t := &Type{
		Name:          string(info.InstanceType),
		CapacityTypes: capacityTypesOf(info),
		labels:        labelsOf(info, region),
		vCPUs:         int64(value(value(info.VCpuInfo).DefaultVCpus)),
		memoryMiB:     value(value(info.MemoryInfo).SizeInMiB),
		storeGB:       value(value(info.InstanceStorageInfo).TotalSizeInGB),
		devices:       devicesOf(info),
		network:       networkOf(value(info.NetworkInfo)),
		features: features{
			enclaves: info.NitroEnclavesSupport == types.NitroEnclavesSupportSupported,
			nestedVirtualization: slices.Contains(value(info.ProcessorInfo).SupportedFeatures,
				types.SupportedAdditionalProcessorFeatureNestedVirtualization),
			placementStrategies: slices.Sorted(slices.Values(value(info.PlacementGroupInfo).SupportedStrategies)),
		},
	}
	if t.Name == "" || t.vCPUs <= 0 || t.memoryMiB <= 0 || t.labels[providers.LabelArchitecture] == "" {
		return nil, fmt.Errorf("EC2's record of %q lacks a name, vCPUs, memory or a known architecture", t.Name)
	}
	return t, nil
}

// VCPUs is the type's default count, which EC2's prices and quotas go by.
func (t *Type) VCPUs() int { return int(t.vCPUs) }

// CanHaveMemory reports whether a node of this type could really have that many bytes.
func (t *Type) CanHaveMemory(bytes int64) bool {
	advertised := t.memoryMiB * mebibyte
	return bytes >= advertised/2 && bytes <= advertised
}

func capacityTypesOf(info types.InstanceTypeInfo) []string {
	return slices.DeleteFunc([]string{providers.OnDemand, providers.Spot}, func(capacityType string) bool {
		return !slices.Contains(info.SupportedUsageClasses, types.UsageClassType(capacityType))
	})
}

func devicesOf(info types.InstanceTypeInfo) map[string]int64 {
	podENIs, _ := tables.PodENIs(string(info.InstanceType))
	devices := map[string]int64{keys.ResourcePodENI: int64(podENIs)}
	for _, gpu := range value(info.GpuInfo).Gpus {
		count := int64(value(gpu.Count))
		switch aws.ToString(gpu.Manufacturer) {
		case "NVIDIA":
			devices[keys.ResourceNVIDIAGPU] += count
		case "AMD":
			devices[keys.ResourceAMDGPU] += count
		case "Habana":
			devices[keys.ResourceGaudi] += count
		}
	}
	for _, neuron := range value(info.NeuronInfo).NeuronDevices {
		count := int64(value(neuron.Count))
		devices[keys.ResourceNeuron] += count
		devices[keys.ResourceNeuronCore] += count * int64(value(value(neuron.CoreInfo).Count))
	}
	return devices
}

func networkOf(info types.NetworkInfo) network {
	cards := make(map[int32]int32, len(info.NetworkCards))
	for _, card := range info.NetworkCards {
		cards[value(card.NetworkCardIndex)] = value(card.MaximumNetworkInterfaces)
	}
	defaultCard := value(info.DefaultNetworkCardIndex)
	cards[defaultCard] = cmp.Or(cards[defaultCard], value(info.MaximumNetworkInterfaces))
	return network{
		interfacesByCard: cards,
		defaultCard:      defaultCard,
		addresses:        int64(value(info.Ipv4AddressesPerInterface)),
		efas:             int64(value(value(info.EfaInfo).MaximumEfaInterfaces)),
		ena:              info.EnaSupport != types.EnaSupportUnsupported,
	}
}

// value reads an optional field, which is zero when absent.
func value[T any](field *T) T {
	if field == nil {
		var zero T
		return zero
	}
	return *field
}
