package body

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
)

// MachineHeader returns the headers of a Machine's PUT, for policy.WithHTTPHeader. Without them AKS
// refuses a spot Machine of mode System.
func MachineHeader() http.Header {
	header := http.Header{}
	header.Set("AllowSpotVMSystemNode", "true")
	return header
}

// Machine returns an AKS Machine, with keys.TagMachineClaim added to its tags. Send it with MachineHeader.
func Machine(launch Launch) (aks.Machine, error) {
	if err := Validate(launch.Class); err != nil {
		return aks.Machine{}, err
	}
	image, err := launch.image()
	if err != nil {
		return aks.Machine{}, err
	}
	kubernetes, err := launch.machineKubernetes()
	if err != nil {
		return aks.Machine{}, err
	}
	class := launch.Class
	properties := &aks.MachineProperties{
		// The API's description calls this read-only, but it picks the image.
		NodeImageVersion: new(image.NodeImageVersion()),
		Mode:             new(aks.AgentPoolModeUser),
		Priority:         new(aks.ScaleSetPriorityRegular),
		Tags:             armapi.Pointers(launch.Tags),
		Hardware: &aks.MachineHardwareProfile{
			VMSize: new(launch.Size.Name), GpuProfile: launch.machineGPU(), UltraSsdEnabled: new(launch.ultraSSD()),
		},
		Network:         &aks.MachineNetworkProperties{VnetSubnetID: unlessZero(class.Spec.VNetSubnetID)},
		OperatingSystem: launch.machineOS(),
		Kubernetes:      kubernetes,
		LocalDNSProfile: launch.machineLocalDNS(),
		Security: &aks.MachineSecurityProfile{
			SSHAccess:              new(aks.AgentPoolSSHAccessLocalUser),
			EnableEncryptionAtHost: new(class.EncryptionAtHost()),
			EnableVTPM:             new(class.Spec.Security.TrustedLaunch.VTPM),
			EnableSecureBoot:       new(class.Spec.Security.TrustedLaunch.SecureBoot),
		},
	}
	properties.Tags[keys.TagMachineClaim] = &launch.Claim.Name
	if launch.system() {
		properties.Mode = new(aks.AgentPoolModeSystem)
	}
	if launch.spot() {
		properties.Priority = new(aks.ScaleSetPrioritySpot)
	}
	return aks.Machine{Zones: launch.zones(), Properties: properties}, nil
}

func (l Launch) machineKubernetes() (*aks.MachineKubernetesProfile, error) {
	labels, err := l.kubeletLabels()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(labels, func(key, _ string) bool { return ownedByAKS(key) })
	taints, err := l.kubeletTaints()
	if err != nil {
		return nil, err
	}
	profile := &aks.MachineKubernetesProfile{
		OrchestratorVersion: new(l.Class.KubernetesVersion),
		MaxPods:             new(l.Class.MaxPods),
		NodeLabels:          armapi.Pointers(labels),
		// AKS would put back any of NodeTaints that somebody removes, as is the fate of a startup taint.
		NodeInitializationTaints: to.SliceOfPtrs(taints...),
	}
	if l.Class.Spec.ArtifactStreaming.Enabled {
		profile.ArtifactStreamingProfile = &aks.AgentPoolArtifactStreamingProfile{Enabled: new(true)}
	}
	if spec := l.Class.Spec.Kubelet; spec != nil {
		profile.KubeletConfig = machineKubelet(spec)
	}
	return profile, nil
}

// ownedByAKS reports whether AKS refuses a label in a request.
func ownedByAKS(label string) bool {
	return strings.HasPrefix(label, keys.DomainAKS+"/") || slices.Contains([]string{"agentpool", "storageprofile", "storagetier", "accelerator"}, label)
}

func machineKubelet(spec *nodeclass.Kubelet) *aks.KubeletConfig {
	config := &aks.KubeletConfig{
		CPUManagerPolicy:      unlessZero(spec.CPUManagerPolicy),
		CPUCfsQuota:           spec.CPUCFSQuota,
		CPUCfsQuotaPeriod:     unlessZero(spec.CPUCFSQuotaPeriod),
		ImageGcHighThreshold:  spec.ImageGCHighThresholdPercent,
		ImageGcLowThreshold:   spec.ImageGCLowThresholdPercent,
		TopologyManagerPolicy: unlessZero(spec.TopologyManagerPolicy),
		ContainerLogMaxSizeMB: unlessZero(nodeclass.Mebibytes(spec.ContainerLogMaxSize)),
		ContainerLogMaxFiles:  unlessZero(spec.ContainerLogMaxFiles),
		FailSwapOn:            spec.FailSwapOn,
	}
	if len(spec.AllowedUnsafeSysctls) > 0 {
		config.AllowedUnsafeSysctls = to.SliceOfPtrs(spec.AllowedUnsafeSysctls...)
	}
	if limit := spec.PodPidsLimit; limit != nil {
		config.PodMaxPids = new(int32(*limit))
	}
	return config
}

func (l Launch) machineGPU() *aks.GPUProfile {
	switch {
	case l.Size.GPU.Count == 0:
		return nil
	case l.installsGPUDriver():
		return &aks.GPUProfile{Driver: new(aks.GPUDriverInstall)}
	default:
		return &aks.GPUProfile{Driver: new(aks.GPUDriverNone)}
	}
}

func (l Launch) machineOS() *aks.MachineOSProfile {
	class := l.Class
	profile := &aks.MachineOSProfile{
		OSType:       new(aks.OSTypeLinux),
		OSSKU:        new(aks.OSSKU(class.OS)),
		OSDiskSizeGB: new(class.Spec.OSDiskSizeGB),
		OSDiskType:   new(aks.OSDiskTypeManaged),
		EnableFIPS:   new(class.FIPS()),
	}
	// For these AKS works out the release, as resolving did.
	if family := class.Spec.ImageFamily; family == nodeclass.FamilyAzureLinux || (family == nodeclass.FamilyUbuntu && class.FIPS()) {
		profile.OSSKU = new(aks.OSSKU(family))
	}
	if _, fits := l.ephemeralPlacement(); fits {
		profile.OSDiskType = new(aks.OSDiskTypeEphemeral)
	}
	if spec := class.Spec.LinuxOSConfig; spec != nil {
		profile.LinuxProfile = &aks.MachineOSProfileLinuxProfile{LinuxOSConfig: &aks.LinuxOSConfig{
			SwapFileSizeMB:             unlessZero(nodeclass.Mebibytes(spec.SwapFileSize)),
			TransparentHugePageDefrag:  unlessZero(spec.TransparentHugePageDefrag),
			TransparentHugePageEnabled: unlessZero(spec.TransparentHugePageEnabled),
			Sysctls:                    sysctls(spec.Sysctls),
		}}
	}
	return profile
}

// machineLocalDNS never says Preferred, which would let AKS decide anew for each node.
func (l Launch) machineLocalDNS() *aks.LocalDNSProfile {
	spec := l.Class.Spec.LocalDNS
	if spec == nil {
		return nil
	}
	mode := aks.LocalDNSModeDisabled
	if l.Class.LocalDNS {
		mode = aks.LocalDNSModeRequired
	}
	return &aks.LocalDNSProfile{Mode: &mode, VnetDNSOverrides: dnsOverrides(spec.VNetDNSOverrides), KubeDNSOverrides: dnsOverrides(spec.KubeDNSOverrides)}
}
