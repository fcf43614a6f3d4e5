package instancetype

import (
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/instancetype/tables"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

const (
	amd64 = "amd64"
	arm64 = "arm64"
)

// familyParts finds the category and generation: "m" and "5" in m5dn, "u" and "1" in u-6tb1.
var familyParts = regexp.MustCompile(`^([a-z]+)(?:-\d+tb)?(\d+)`)

type labelSet map[string]string

func labelsOf(info types.InstanceTypeInfo, region string) map[string]string {
	labels := labelSet{
		providers.LabelInstanceType:   string(info.InstanceType),
		providers.LabelOS:             "linux",
		providers.LabelRegion:         region,
		keys.LabelCPU:                 decimal(value(value(info.VCpuInfo).DefaultVCpus)),
		keys.LabelMemory:              decimal(value(value(info.MemoryInfo).SizeInMiB)),
		keys.LabelHypervisor:          string(info.Hypervisor),
		keys.LabelEncryptionInTransit: strconv.FormatBool(value(value(info.NetworkInfo).EncryptionInTransitSupported)),
	}
	labels.addName(string(info.InstanceType))
	labels.addProcessor(value(info.ProcessorInfo))
	labels.addDevices(info)
	labels.addStorage(value(info.InstanceStorageInfo), value(info.EbsInfo))
	if mbps := bandwidthOf(info); mbps > 0 {
		labels[keys.LabelNetworkBandwidth] = strconv.Itoa(mbps)
	}
	return labels
}

func (l labelSet) addName(name string) {
	family, size, sized := strings.Cut(name, ".")
	l[keys.LabelFlex] = strconv.FormatBool(strings.Contains(family, "-flex"))
	if sized {
		l[keys.LabelFamily], l[keys.LabelSize] = family, size
	}
	if parts := familyParts.FindStringSubmatch(family); parts != nil {
		l[keys.LabelCategory], l[keys.LabelGeneration] = parts[1], parts[2]
	}
}

func (l labelSet) addProcessor(processor types.ProcessorInfo) {
	l[keys.LabelCPUManufacturer] = slug(processor.Manufacturer)
	l[keys.LabelCPUClockSpeed] = decimal(int64(math.Round(value(processor.SustainedClockSpeedInGhz) * 1000)))
	for _, architecture := range processor.SupportedArchitectures {
		switch architecture {
		case types.ArchitectureTypeX8664:
			l[providers.LabelArchitecture] = amd64
		case types.ArchitectureTypeArm64:
			l[providers.LabelArchitecture] = arm64
		}
	}
}

// addDevices describes only a type whose devices are all of one model.
func (l labelSet) addDevices(info types.InstanceTypeInfo) {
	if gpus := value(info.GpuInfo).Gpus; len(gpus) == 1 {
		l[keys.LabelGPUName] = slug(gpus[0].Name)
		l[keys.LabelGPUManufacturer] = slug(gpus[0].Manufacturer)
		l[keys.LabelGPUCount] = decimal(value(gpus[0].Count))
		l[keys.LabelGPUMemory] = decimal(value(value(gpus[0].MemoryInfo).SizeInMiB))
	}
	neurons, others := value(info.NeuronInfo).NeuronDevices, value(info.InferenceAcceleratorInfo).Accelerators
	switch {
	case len(neurons) == 1:
		l.addAccelerator(slug(neurons[0].Name), "aws", neurons[0].Count)
	case len(others) == 1 && info.NeuronInfo == nil:
		l.addAccelerator(slug(others[0].Name), slug(others[0].Manufacturer), others[0].Count)
	}
}

func (l labelSet) addAccelerator(name, manufacturer string, count *int32) {
	l[keys.LabelAcceleratorName] = name
	l[keys.LabelAcceleratorManufacturer] = manufacturer
	l[keys.LabelAcceleratorCount] = decimal(value(count))
}

func (l labelSet) addStorage(store types.InstanceStorageInfo, ebs types.EbsInfo) {
	if store.TotalSizeInGB != nil && store.NvmeSupport != types.EphemeralNvmeSupportUnsupported {
		l[keys.LabelLocalNVMe] = decimal(*store.TotalSizeInGB)
	}
	if ebs.EbsOptimizedInfo != nil && ebs.EbsOptimizedSupport == types.EbsOptimizedSupportDefault {
		l[keys.LabelEBSBandwidth] = decimal(value(ebs.EbsOptimizedInfo.MaximumBandwidthInMbps))
	}
}

// bandwidthOf prefers the published figure, which is the one on the upstream provider's nodes.
func bandwidthOf(info types.InstanceTypeInfo) int {
	if mbps, listed := tables.BandwidthMbps(string(info.InstanceType)); listed {
		return mbps
	}
	var gbps float64
	for _, card := range value(info.NetworkInfo).NetworkCards {
		gbps += value(card.BaselineBandwidthInGbps)
	}
	return int(math.Round(gbps * 1000))
}

// labelsUnder shares one map between all Linux families.
func (t *Type) labelsUnder(family nodeclass.Family) map[string]string {
	if !family.IsWindows() {
		return t.labels
	}
	labels := maps.Clone(t.labels)
	labels[providers.LabelWindowsBuild] = family.WindowsBuild()
	delete(labels, providers.LabelOS)
	if t.runsWindows() {
		labels[providers.LabelOS] = "windows"
	}
	return labels
}

func (t *Type) runsWindows() bool { return t.labels[providers.LabelArchitecture] == amd64 }

func decimal[N int32 | int64](number N) string { return strconv.FormatInt(int64(number), 10) }

func slug(name *string) string { return strings.ReplaceAll(strings.ToLower(value(name)), " ", "-") }
