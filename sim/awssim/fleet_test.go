package awssim_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/sim/awssim"
)

func asSpot(in *ec2.CreateFleetInput) *ec2.CreateFleetInput {
	in.TargetCapacitySpecification.DefaultTargetCapacityType = types.DefaultTargetCapacityTypeSpot
	in.SpotOptions = &types.SpotOptionsRequest{AllocationStrategy: types.SpotAllocationStrategyPriceCapacityOptimized}
	return in
}

func TestFleetInstanceIsDescribedInFull(t *testing.T) {
	a := start(t)
	in := asSpot(a.m5Fleet(1, func(d *templateData) {
		d.TagSpecifications = []types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{tag("from", "template"), tag("empty", "")}},
		}
	}))
	in.TagSpecifications = []types.TagSpecification{{ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{tag("from", "<request> & é")}}}
	out := must(a.ec2.CreateFleet(t.Context(), in))(t)
	require.Equal(t, types.InstanceLifecycleSpot, out.Instances[0].Lifecycle)
	require.Equal(t, a.blue.SubnetIDs[0], *out.Instances[0].LaunchTemplateAndOverrides.Overrides.SubnetId)

	id := out.Instances[0].InstanceIds[0]
	got := a.describe(id)
	require.ElementsMatch(t, []types.Tag{
		tag("from", "<request> & é"), tag("empty", ""), tag("aws:ec2:fleet-id", *out.FleetId),
		tag("aws:ec2launchtemplate:id", a.LaunchTemplates()[0].ID), tag("aws:ec2launchtemplate:version", "1"),
	}, got.Tags)
	require.Equal(t, &types.Placement{AvailabilityZone: new("us-west-2a"), AvailabilityZoneId: new("usw2-az2"), Tenancy: "default"}, got.Placement)
	require.Equal(t, types.InstanceLifecycleTypeSpot, got.InstanceLifecycle)
	require.NotNil(t, got.SpotInstanceRequestId)
	require.Equal(t, a.Parameter(recommendedAL2023), *got.ImageId)
	require.Equal(t, a.blue.SubnetIDs[0], *got.SubnetId)
	require.Len(t, got.SecurityGroups, 2)
	require.Equal(t, types.GroupIdentifier{GroupId: &a.blue.SecurityGroupIDs[1], GroupName: new("blue-nodes")}, got.SecurityGroups[1])
	require.Equal(t, "arn:aws:iam::111122223333:instance-profile/nodes", *got.IamInstanceProfile.Arn)
	require.Equal(t, "aws:///us-west-2a/"+id, a.Instances()[0].ProviderID)
	require.Equal(t, userData, a.Instances()[0].UserData)
}

func TestAllocationStrategies(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(*ec2.CreateFleetInput)
		want []string
	}{
		"on-demand by price": {func(*ec2.CreateFleetInput) {}, []string{"c5.large", "c5.large"}},
		"spot by price":      {func(in *ec2.CreateFleetInput) { asSpot(in) }, []string{"r5.large", "r5.large"}},
		"by priority": {func(in *ec2.CreateFleetInput) {
			in.OnDemandOptions = &types.OnDemandOptionsRequest{AllocationStrategy: types.FleetOnDemandAllocationStrategyPrioritized}
			in.LaunchTemplateConfigs[0].Overrides[1].Priority = new(0.5)
			in.LaunchTemplateConfigs[0].Overrides[2].Priority = new(2.0)
		}, []string{"m5.4xlarge", "m5.4xlarge"}},
		"diversified": {func(in *ec2.CreateFleetInput) {
			asSpot(in).SpotOptions.AllocationStrategy = types.SpotAllocationStrategyDiversified
		}, []string{"r5.large", "c5.large"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			require.NoError(t, a.SetSpotPrice("r5.large", "", 0.001))
			in := a.fleetInput(2, []string{"r5.large", "m5.4xlarge", "c5.large"})
			tc.edit(in)
			a.run(in)
			require.Equal(t, tc.want, []string{a.Instances()[0].Type, a.Instances()[1].Type})
		})
	}
}

func TestFleetSpillsOverAndFallsShort(t *testing.T) {
	a := start(t)
	require.NoError(t, a.SetCapacity(awssim.Pool{InstanceType: "c5.large"}, 1))
	require.NoError(t, a.SetCapacity(awssim.Pool{Zone: "usw2-az2", CapacityType: awssim.OnDemand}, 3))
	in := a.fleetInput(5, []string{"m5.large", "c5.large"})

	out := must(a.ec2.CreateFleet(t.Context(), in))(t)
	require.Len(t, out.Instances[0].InstanceIds, 1)
	require.Len(t, out.Instances[1].InstanceIds, 2)
	require.Len(t, out.Errors, 2)
	for i, want := range []types.InstanceType{"c5.large", "m5.large"} {
		require.Equal(t, "InsufficientInstanceCapacity", *out.Errors[i].ErrorCode)
		require.Equal(t, want, out.Errors[i].LaunchTemplateAndOverrides.Overrides.InstanceType)
	}
	require.Len(t, a.Fleets()[0].Errors, 2)

	ids, _ := a.run(asSpot(a.m5Fleet(1)))
	require.Len(t, ids, 1, "spot is another pool")
	require.NoError(t, a.LiftCapacity(awssim.Pool{Zone: "us-west-2a", CapacityType: awssim.OnDemand}))
	a.launch(5)
}

func TestQuotaCountsRunningVCPUs(t *testing.T) {
	a := start(t)
	require.NoError(t, a.SetVCPUQuota(awssim.OnDemand, 5))
	require.NoError(t, a.SetVCPUQuota(awssim.Spot, 0))
	ids, codes := a.run(a.m5Fleet(3))
	require.Len(t, ids, 2)
	require.Equal(t, []string{"VcpuLimitExceeded"}, codes)
	_, codes = a.run(asSpot(a.m5Fleet(1)))
	require.Equal(t, []string{"MaxSpotInstanceCountExceeded"}, codes)

	require.Empty(t, a.terminate(ids[0]))
	a.launch(1)
}

func TestSubnetAddressesAreTakenAndReturned(t *testing.T) {
	a := start(t)
	free := func() int32 {
		return *must(a.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{SubnetIds: a.blue.SubnetIDs[:1]}))(t).Subnets[0].AvailableIpAddressCount
	}
	require.NoError(t, a.SetFreeAddresses(a.blue.SubnetIDs[0], 2))
	ids, codes := a.run(a.m5Fleet(3))
	require.Equal(t, []string{"InsufficientFreeAddressesInSubnet"}, codes)
	require.Zero(t, free())
	require.Empty(t, a.terminate(ids...))
	require.EqualValues(t, 2, free())
}

func TestClientTokenMakesAFleetIdempotent(t *testing.T) {
	a := start(t)
	require.NoError(t, a.SetCapacity(awssim.Pool{}, 2))
	in := a.m5Fleet(3)
	in.ClientToken = new("token")
	first, _ := a.run(in)

	require.NoError(t, a.LiftCapacity(awssim.Pool{}))
	require.NoError(t, a.RemoveLaunchTemplate(a.LaunchTemplates()[0].Name))
	again, codes := a.run(in)
	require.Equal(t, first, again)
	require.Equal(t, []string{"InsufficientInstanceCapacity"}, codes)

	in.TargetCapacitySpecification.TotalTargetCapacity = new(int32(1))
	require.Equal(t, "IdempotentParameterMismatch", code(a.ec2.CreateFleet(t.Context(), in)))
	require.Len(t, a.AllInstances(), 2)
	require.Len(t, a.Fleets(), 1)
}

func TestConcurrentRepeatsOfATokenLaunchOnce(t *testing.T) {
	a := start(t)
	in := a.m5Fleet(3)
	in.ClientToken = new("token")
	var calls errgroup.Group
	for range 20 {
		calls.Go(func() error {
			_, fleetErr := a.ec2.CreateFleet(t.Context(), new(*in))
			_, listErr := a.ec2.DescribeInstances(t.Context(), nil)
			return errors.Join(fleetErr, listErr)
		})
	}
	require.NoError(t, calls.Wait())
	require.Len(t, a.AllInstances(), 3)
}

func TestDescribeFleetsKeepsEveryMember(t *testing.T) {
	a := start(t)
	ids := a.launch(20)
	require.False(t, slices.IsSorted(ids), "IDs do not follow launch order")
	require.NoError(t, a.HideInstance(ids[0]))
	require.Empty(t, a.terminate(ids[1]))

	require.Empty(t, must(a.ec2.DescribeFleets(t.Context(), &ec2.DescribeFleetsInput{}))(t).Fleets)
	got := must(a.ec2.DescribeFleets(t.Context(), &ec2.DescribeFleetsInput{FleetIds: []string{a.Fleets()[0].ID}}))(t).Fleets[0]
	require.Equal(t, ids, got.Instances[0].InstanceIds)
	require.Equal(t, types.InstanceTypeM5Large, got.Instances[0].InstanceType)
	require.Equal(t, types.InstanceLifecycleOnDemand, got.Instances[0].Lifecycle)
	require.Equal(t, a.Fleets()[0].Created.UnixMilli(), got.CreateTime.UnixMilli())
	require.Equal(t, "InvalidFleetId.NotFound", code(a.ec2.DescribeFleets(t.Context(), &ec2.DescribeFleetsInput{FleetIds: []string{"fleet-1"}})))
}

func TestFleetFault(t *testing.T) {
	a := start(t)
	a.InjectFleetFault(awssim.FleetFault{Code: "RequestLimitExceeded", Fill: 3, Hide: 1, Skip: 1, Times: 1})
	before := a.launch(1)

	ids, codes := a.run(a.m5Fleet(5))
	require.Len(t, ids, 3)
	require.Equal(t, []string{"RequestLimitExceeded"}, codes)
	slices.Sort(ids)
	require.ElementsMatch(t, slices.Concat(before, ids[1:]), a.list(&ec2.DescribeInstancesInput{}))

	a.launch(5)
}

func TestEverySpotTypeLaunchesWhereItIsOffered(t *testing.T) {
	a := start(t)
	for architecture, image := range map[string]string{"x86_64": "ami-123", "arm64": "ami-456"} {
		in := asSpot(a.fleetInput(0, nil, func(d *templateData) { d.ImageId = &image }))
		in.SpotOptions.AllocationStrategy = types.SpotAllocationStrategyDiversified
		config := &in.LaunchTemplateConfigs[0]
		sold := append(filters("processor-info.supported-architecture", architecture), filters("supported-usage-class", "spot")...)
		for _, info := range a.instanceTypes(&ec2.DescribeInstanceTypesInput{Filters: sold}) {
			for zone := range a.blue.SubnetIDs {
				config.Overrides = append(config.Overrides, a.override(string(info.InstanceType), zone))
			}
		}
		in.TargetCapacitySpecification.TotalTargetCapacity = new(int32(len(config.Overrides)))
		ids, codes := a.run(in)
		require.Greater(t, len(ids), 500)
		require.Equal(t, []string{"Unsupported"}, slices.Compact(codes), "only the zones that lack a type refuse it")
	}
}

func TestCopiesLiftNoShortage(t *testing.T) {
	a := start(t)
	original := a.launch(1)[0]
	require.NoError(t, a.SetCapacity(awssim.Pool{InstanceType: "m5.large"}, 0))
	require.NoError(t, a.CopyInstance(original, make([]map[string]string, 2)))
	ids, codes := a.run(a.m5Fleet(1))
	require.Empty(t, ids)
	require.Equal(t, []string{"InsufficientInstanceCapacity"}, codes)
}

func TestFleetNamesTheVersionThatItLaunched(t *testing.T) {
	a := start(t)
	require.NoError(t, a.AddGroup(awssim.Group{Name: "workers", Cluster: "blue"}))
	must(a.AddGroupVersion("workers", awssim.GroupTemplate{}))(t)
	in := a.m5Fleet(1)
	in.LaunchTemplateConfigs[0].LaunchTemplateSpecification.LaunchTemplateName = new("workers")
	out := must(a.ec2.CreateFleet(t.Context(), in))(t)
	require.Equal(t, "2", *out.Instances[0].LaunchTemplateAndOverrides.LaunchTemplateSpecification.Version)
}
