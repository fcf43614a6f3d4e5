// Package nodeclass is the EC2NodeClass of karpenter.k8s.aws/v1: its spec, and what the spec resolves to.
//
// The comments on the fields of Spec and Status are the CRD's descriptions. Parse enforces the tags
// required, enum, pattern, min and max; the last two bound a number, or else a length.
package nodeclass

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Spec is an EC2NodeClass's spec.
type Spec struct {
	// The subnets that nodes launch in: those that match any term. All must be in one VPC.
	SubnetSelectorTerms []SubnetSelectorTerm `json:"subnetSelectorTerms" required:"true" min:"1" max:"30"`
	// The security groups that every node gets: those that match any term.
	SecurityGroupSelectorTerms []SecurityGroupSelectorTerm `json:"securityGroupSelectorTerms" required:"true" min:"1" max:"30"`
	// The images that nodes boot. Of those that match any term, an instance type gets the newest that suits it.
	AMISelectorTerms []AMISelectorTerm `json:"amiSelectorTerms" required:"true" min:"1" max:"30"`
	// The capacity reservations and capacity blocks to launch into: the active ones that match any term.
	CapacityReservationSelectorTerms []CapacityReservationSelectorTerm `json:"capacityReservationSelectorTerms,omitempty" max:"30"`
	// The placement group that nodes launch in.
	PlacementGroupSelector *PlacementGroupSelector `json:"placementGroupSelector,omitempty"`
	// The kind of image, which decides the form of the user data and the default disks. An alias implies it.
	AMIFamily Family `json:"amiFamily,omitempty" enum:"AL2,AL2023,Bottlerocket,Custom,Windows2019,Windows2022,Windows2025"`
	// The nodes' IAM role, for which Sawmill manages an instance profile. Set this or instanceProfile.
	Role string `json:"role,omitempty" min:"1"`
	// The name of an instance profile that you manage. Set this or role.
	InstanceProfile string `json:"instanceProfile,omitempty" min:"1"`
	// Your own user data, which is merged with what joins the node to its cluster. The Custom family sends it as it is.
	UserData string `json:"userData,omitempty"`
	// Tags for the instances, volumes, interfaces, launch templates and instance profile.
	Tags map[string]string `json:"tags,omitempty"`
	// Fields of the kubelet's KubeletConfiguration. AL2023 takes any of them, and other families the common ones.
	Kubelet map[string]json.RawMessage `json:"kubelet,omitempty"`
	// The nodes' EBS volumes. They replace all of the family's default disks.
	BlockDeviceMappings []BlockDeviceMapping `json:"blockDeviceMappings,omitempty" max:"50"`
	// Makes one array of a node's instance store disks, and uses it as ephemeral storage.
	InstanceStorePolicy string `json:"instanceStorePolicy,omitempty" enum:"RAID0"`
	// The interfaces that a node launches with, in place of the single default one.
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty" max:"150"`
	// Whether nodes get a public IPv4 address. When unset, the subnet decides.
	AssociatePublicIPAddress *bool `json:"associatePublicIPAddress,omitempty"`
	// How many address prefixes an interface gets at launch.
	IPPrefixCount *int32 `json:"ipPrefixCount,omitempty" min:"0"`
	// Sends instance metrics to CloudWatch every minute.
	DetailedMonitoring bool `json:"detailedMonitoring,omitempty"`
	// Settings of the instance metadata service.
	MetadataOptions MetadataOptions `json:"metadataOptions,omitzero"`
	// Settings of Nitro Enclaves.
	EnclaveOptions *EnclaveOptions `json:"enclaveOptions,omitempty"`
	// How long interfaces track an idle connection. Set at least one timeout.
	ConnectionTracking *ConnectionTracking `json:"connectionTracking,omitempty"`
	// Settings of the processor.
	CPUOptions *CPUOptions `json:"cpuOptions,omitempty"`
	// Passed to CreateFleet's Context parameter, which AWS reserves.
	Context string `json:"context,omitempty"`
}

// Family is a kind of image, which decides the form of the user data.
type Family string

// The AMI families.
const (
	AL2023       Family = "AL2023"
	AL2          Family = "AL2"
	Bottlerocket Family = "Bottlerocket"
	Windows2019  Family = "Windows2019"
	Windows2022  Family = "Windows2022"
	Windows2025  Family = "Windows2025"
	Custom       Family = "Custom"
)

// IsWindows reports whether the family is any Windows release.
func (f Family) IsWindows() bool {
	return f == Windows2019 || f == Windows2022 || f == Windows2025
}

// WindowsBuild is the value of the label providers.LabelWindowsBuild. It is empty for any other family.
func (f Family) WindowsBuild() string {
	switch f {
	case Windows2019:
		return "10.0.17763"
	case Windows2022:
		return "10.0.20348"
	case Windows2025:
		return "10.0.26100"
	default:
		return ""
	}
}

// RAID0 is the one instance store policy.
const RAID0 = "RAID0"

// The types of network interface.
const (
	InterfaceENA     = "interface"
	InterfaceEFAOnly = "efa-only"
)

// SubnetSelectorTerm selects subnets.
type SubnetSelectorTerm struct {
	// Tags that a subnet must all have. In a value, * and ? are wildcards.
	Tags map[string]string `json:"tags,omitempty" max:"20"`
	// A subnet's ID. It stands alone in its term.
	ID string `json:"id,omitempty" pattern:"subnet-[0-9a-z]+"`
}

// SecurityGroupSelectorTerm selects security groups.
type SecurityGroupSelectorTerm struct {
	// Tags that a group must all have. In a value, * and ? are wildcards.
	Tags map[string]string `json:"tags,omitempty" max:"20"`
	// A group's ID. It stands alone in its term.
	ID string `json:"id,omitempty" pattern:"sg-[0-9a-z]+"`
	// A group's name, not its Name tag, with wildcards. It stands alone in its term.
	Name string `json:"name,omitempty"`
}

// AMISelectorTerm selects images.
type AMISelectorTerm struct {
	// A set of EKS-optimized images as family@version, such as al2023@latest. It must be the only term.
	Alias string `json:"alias,omitempty" min:"1" max:"30"`
	// Tags that an image must all have. In a value, * and ? are wildcards.
	Tags map[string]string `json:"tags,omitempty" max:"20"`
	// An image's ID. It stands alone in its term.
	ID string `json:"id,omitempty" pattern:"ami-[0-9a-z]+"`
	// An image's name, with wildcards. Without an owner, it finds the account's own images and Amazon's.
	Name string `json:"name,omitempty"`
	// Narrows a search by name or tags to one owner: an account ID, self, amazon or aws-marketplace.
	Owner string `json:"owner,omitempty"`
	// The name or ARN of an SSM parameter that holds an image's ID. It stands alone in its term.
	SSMParameter string `json:"ssmParameter,omitempty"`
}

// CapacityReservationSelectorTerm selects capacity reservations.
type CapacityReservationSelectorTerm struct {
	// Tags that a reservation must all have. In a value, * and ? are wildcards.
	Tags map[string]string `json:"tags,omitempty" max:"20"`
	// A reservation's ID. It stands alone in its term.
	ID string `json:"id,omitempty" pattern:"^cr-[0-9a-z]+$"`
	// Narrows the term to the reservations of one account.
	OwnerID string `json:"ownerID,omitempty" pattern:"^[0-9]{12}$"`
	// Which launches the reservation accepts.
	InstanceMatchCriteria string `json:"instanceMatchCriteria,omitempty" enum:"open,targeted"`
}

// PlacementGroupSelector selects one placement group.
type PlacementGroupSelector struct {
	// The group's name. Set this or id.
	Name string `json:"name,omitempty" min:"1"`
	// The group's ID. Set this or name.
	ID string `json:"id,omitempty" pattern:"^pg-[0-9a-z]+$"`
}

// BlockDeviceMapping is one EBS volume.
type BlockDeviceMapping struct {
	// Where the volume is attached, such as /dev/xvda.
	DeviceName string `json:"deviceName,omitempty"`
	// The volume's settings.
	EBS *BlockDevice `json:"ebs,omitempty" required:"true"`
	// Marks the one volume that holds the kubelet's data, whose size is the node's ephemeral storage.
	RootVolume bool `json:"rootVolume,omitempty"`
}

// BlockDevice is the settings of an EBS volume.
type BlockDevice struct {
	// A whole number of Gi, G, Ti or T, which is rounded up to GiB. It may be left out with a snapshot.
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty" pattern:"^[1-9][0-9]{0,4}(Gi|G|Ti|T)$"`
	// The snapshot that the volume starts from.
	SnapshotID string `json:"snapshotID,omitempty"`
	// The EBS volume type.
	VolumeType string `json:"volumeType,omitempty" enum:"standard,io1,io2,gp2,sc1,st1,gp3"`
	// Provisioned operations a second, for gp3, io1 and io2.
	IOPS *int32 `json:"iops,omitempty"`
	// Provisioned MiB a second, for gp3.
	Throughput *int32 `json:"throughput,omitempty"`
	// Whether the volume is encrypted.
	Encrypted *bool `json:"encrypted,omitempty"`
	// The KMS key that encrypts the volume, by ID, alias or ARN.
	KMSKeyID string `json:"kmsKeyID,omitempty"`
	// Whether the volume is deleted with its instance.
	DeleteOnTermination *bool `json:"deleteOnTermination,omitempty"`
	// MiB a second at which the snapshot is copied to the volume. It needs snapshotID.
	VolumeInitializationRate *int32 `json:"volumeInitializationRate,omitempty" min:"100" max:"300"`
}

// NetworkInterface is one interface that an instance launches with.
type NetworkInterface struct {
	// The network card that the interface is on.
	NetworkCardIndex int32 `json:"networkCardIndex" required:"true" min:"0"`
	// The interface's position on its card.
	DeviceIndex int32 `json:"deviceIndex" required:"true" min:"0"`
	// An ordinary interface, or an EFA device without addresses. A card takes at most one of the latter.
	InterfaceType string `json:"interfaceType" required:"true" enum:"interface,efa-only"`
}

// MetadataOptions sets up the instance metadata service.
type MetadataOptions struct {
	// Whether the service answers at all. The default is enabled.
	HTTPEndpoint string `json:"httpEndpoint,omitempty" enum:"enabled,disabled"`
	// Whether the service answers over IPv6. The default is disabled.
	HTTPProtocolIPv6 string `json:"httpProtocolIPv6,omitempty" enum:"enabled,disabled"`
	// How many network hops a session token may travel. The default, 1, keeps it from pods off the host network.
	HTTPPutResponseHopLimit int32 `json:"httpPutResponseHopLimit,omitempty" min:"1" max:"64"`
	// Whether requests need a session token (IMDSv2). The default is required.
	HTTPTokens string `json:"httpTokens,omitempty" enum:"required,optional"`
}

// EnclaveOptions sets up Nitro Enclaves.
type EnclaveOptions struct {
	// Whether nodes can run enclaves.
	Enabled bool `json:"enabled" required:"true"`
}

// ConnectionTracking is the idle timeouts of tracked connections, in seconds.
type ConnectionTracking struct {
	// Seconds for an established TCP connection.
	TCPEstablishedTimeout *int32 `json:"tcpEstablishedTimeout,omitempty" min:"60" max:"432000"`
	// Seconds for a UDP flow that has had more than one exchange.
	UDPStreamTimeout *int32 `json:"udpStreamTimeout,omitempty" min:"60" max:"180"`
	// Seconds for a UDP flow that has gone one way, or had one exchange.
	UDPTimeout *int32 `json:"udpTimeout,omitempty" min:"30" max:"60"`
}

// CPUOptions sets up the processor.
type CPUOptions struct {
	// Whether nodes can run a hypervisor of their own.
	NestedVirtualization string `json:"nestedVirtualization,omitempty" enum:"enabled,disabled"`
}
