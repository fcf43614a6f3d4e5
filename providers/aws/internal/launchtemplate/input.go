package launchtemplate

import (
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

type interfaceRequest = types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest

// input reads nothing but the content, so that a name stands for one template.
func (c *content) input(name string) *ec2.CreateLaunchTemplateInput {
	data := &types.RequestLaunchTemplateData{
		ImageId:             unlessZero(c.ImageID),
		UserData:            unlessZero(base64.StdEncoding.EncodeToString(c.UserData)),
		BlockDeviceMappings: c.blockDevices(),
		NetworkInterfaces:   c.networkInterfaces(),
		TagSpecifications:   c.tagSpecifications(),
		Monitoring:          &types.LaunchTemplatesMonitoringRequest{Enabled: new(c.DetailedMonitoring)},
		EnclaveOptions:      &types.LaunchTemplateEnclaveOptionsRequest{Enabled: new(c.Enclave)},
		MetadataOptions: &types.LaunchTemplateInstanceMetadataOptionsRequest{
			HttpEndpoint:            types.LaunchTemplateInstanceMetadataEndpointState(c.Metadata.HTTPEndpoint),
			HttpProtocolIpv6:        types.LaunchTemplateInstanceMetadataProtocolIpv6(c.Metadata.HTTPProtocolIPv6),
			HttpPutResponseHopLimit: unlessZero(c.Metadata.HTTPPutResponseHopLimit),
			HttpTokens:              types.LaunchTemplateHttpTokensState(c.Metadata.HTTPTokens),
			// An account can turn this on by default, and EC2 then refuses tag keys that hold a slash.
			InstanceMetadataTags: types.LaunchTemplateInstanceMetadataTagsStateDisabled,
		},
		Placement: &types.LaunchTemplatePlacementRequest{
			Tenancy:         types.Tenancy(c.Tenancy),
			GroupId:         unlessZero(c.PlacementGroupID),
			PartitionNumber: unlessZero(c.Partition),
		},
		CapacityReservationSpecification: c.reservation(),
		InstanceMarketOptions:            c.market(),
	}
	if c.InstanceProfile != "" {
		data.IamInstanceProfile = &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(c.InstanceProfile)}
	}
	if c.NestedVirtualization != "" {
		data.CpuOptions = &types.LaunchTemplateCpuOptionsRequest{NestedVirtualization: types.NestedVirtualizationSpecification(c.NestedVirtualization)}
	}
	return &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name,
		LaunchTemplateData: data,
		TagSpecifications:  []types.TagSpecification{{ResourceType: types.ResourceTypeLaunchTemplate, Tags: awsapi.EC2Tags(c.Tags)}},
	}
}

func (c *content) blockDevices() []types.LaunchTemplateBlockDeviceMappingRequest {
	var mappings []types.LaunchTemplateBlockDeviceMappingRequest
	for _, disk := range c.Disks {
		mappings = append(mappings, types.LaunchTemplateBlockDeviceMappingRequest{
			DeviceName: unlessZero(disk.DeviceName),
			Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{
				VolumeSize:               gibibytes(disk.EBS.VolumeSize),
				SnapshotId:               unlessZero(disk.EBS.SnapshotID),
				VolumeType:               types.VolumeType(disk.EBS.VolumeType),
				Iops:                     unlessZero(aws.ToInt32(disk.EBS.IOPS)),
				Throughput:               unlessZero(aws.ToInt32(disk.EBS.Throughput)),
				Encrypted:                disk.EBS.Encrypted,
				KmsKeyId:                 unlessZero(disk.EBS.KMSKeyID),
				DeleteOnTermination:      disk.EBS.DeleteOnTermination,
				VolumeInitializationRate: disk.EBS.VolumeInitializationRate,
			},
		})
	}
	return mappings
}

func (c *content) networkInterfaces() []interfaceRequest {
	if len(c.Interfaces) == 0 {
		only := c.addressedInterface()
		only.DeviceIndex, only.Groups = aws.Int32(0), c.SecurityGroupIDs
		return []interfaceRequest{only}
	}
	requests := make([]interfaceRequest, len(c.Interfaces))
	for i, nic := range c.Interfaces {
		// An EFA-only interface carries no IP traffic, and EC2 refuses address settings on it.
		if nic.InterfaceType != nodeclass.InterfaceEFAOnly {
			requests[i] = c.addressedInterface()
		}
		requests[i].NetworkCardIndex, requests[i].DeviceIndex = new(nic.NetworkCardIndex), new(nic.DeviceIndex)
		requests[i].InterfaceType, requests[i].Groups = new(nic.InterfaceType), c.SecurityGroupIDs
	}
	return requests
}

func (c *content) addressedInterface() interfaceRequest {
	request := interfaceRequest{AssociatePublicIpAddress: c.PublicIP}
	if c.IPv6 {
		request.PrimaryIpv6, request.Ipv6AddressCount, request.Ipv6PrefixCount = new(true), aws.Int32(1), c.PrefixCount
	} else {
		request.Ipv4PrefixCount = c.PrefixCount
	}
	if tracking := c.ConnectionTracking; tracking != (nodeclass.ConnectionTracking{}) {
		request.ConnectionTrackingSpecification = &types.ConnectionTrackingSpecificationRequest{
			TcpEstablishedTimeout: tracking.TCPEstablishedTimeout,
			UdpStreamTimeout:      tracking.UDPStreamTimeout,
			UdpTimeout:            tracking.UDPTimeout,
		}
	}
	return request
}

// tagSpecifications covers what CreateFleet cannot tag. EC2 refuses a launch that has tags for a
// kind of resource that it does not create.
func (c *content) tagSpecifications() []types.LaunchTemplateTagSpecificationRequest {
	specifications := []types.LaunchTemplateTagSpecificationRequest{
		{ResourceType: types.ResourceTypeInstance, Tags: awsapi.EC2Tags(c.InstanceTags)},
		{ResourceType: types.ResourceTypeNetworkInterface, Tags: awsapi.EC2Tags(c.Tags)},
	}
	if c.Spot {
		specifications = append(specifications,
			types.LaunchTemplateTagSpecificationRequest{ResourceType: types.ResourceTypeSpotInstancesRequest, Tags: awsapi.EC2Tags(c.Tags)})
	}
	return specifications
}

// reservation keeps other launches out of open reservations, whose room Karpenter counts on.
func (c *content) reservation() *types.LaunchTemplateCapacityReservationSpecificationRequest {
	if c.ReservationID == "" {
		return &types.LaunchTemplateCapacityReservationSpecificationRequest{CapacityReservationPreference: types.CapacityReservationPreferenceNone}
	}
	return &types.LaunchTemplateCapacityReservationSpecificationRequest{
		CapacityReservationPreference: types.CapacityReservationPreferenceCapacityReservationsOnly,
		CapacityReservationTarget:     &types.CapacityReservationTarget{CapacityReservationId: new(c.ReservationID)},
	}
}

func (c *content) market() *types.LaunchTemplateInstanceMarketOptionsRequest {
	switch {
	case c.CapacityBlock:
		return &types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: types.MarketTypeCapacityBlock}
	case c.Interruptible:
		return &types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: types.MarketTypeInterruptibleCapacityReservation}
	default:
		return nil
	}
}

func unlessZero[T string | int32](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
