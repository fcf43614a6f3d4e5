package awssim_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/machine"
)

func TestInstancesArePagedInShuffledOrder(t *testing.T) {
	a := start(t)
	ids := a.launch(23)
	listed := a.list(&ec2.DescribeInstancesInput{MaxResults: new(int32(5))})
	require.ElementsMatch(t, ids, listed)
	require.NotEqual(t, ids, listed)
	require.Equal(t, 5, a.Calls()["DescribeInstances"])
}

func TestChangesBetweenPagesSkipNothing(t *testing.T) {
	a := start(t)
	a.launch(10)
	in := &ec2.DescribeInstancesInput{MaxResults: new(int32(5))}
	all := a.list(in)
	in.NextToken = must(a.ec2.DescribeInstances(t.Context(), in))(t).NextToken
	require.NoError(t, a.HideInstance(all[0]))
	require.Equal(t, all[5:], a.list(in))
}

func TestTagFilters(t *testing.T) {
	a := start(t)
	ids := a.launch(4)
	for i, value := range []string{"prod", "prods", "pro*"} {
		must(a.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: ids[i : i+1], Tags: []types.Tag{tag("env", value)}}))(t)
	}
	for pattern, want := range map[string][]string{"prod": ids[:1], "prod?": ids[:2], "*": ids[:3], `pro\*`: ids[2:3], "PROD": nil, "pr.d": nil} {
		require.ElementsMatch(t, want, a.list(&ec2.DescribeInstancesInput{Filters: filters("tag:env", pattern)}), pattern)
	}
	both := append(filters("tag-key", "e*"), filters("instance-id", ids[0], ids[3], "i-00000000000000000")...)
	require.Equal(t, ids[:1], a.list(&ec2.DescribeInstancesInput{Filters: both}))
	require.Equal(t, ids[:1], a.list(&ec2.DescribeInstancesInput{Filters: filters("instance-id", ids[0], ids[0])}))
	require.ElementsMatch(t, ids, a.list(&ec2.DescribeInstancesInput{Filters: filters("instance-id", ids[0], "i-*")}))
}

func TestTagLimitLeavesOutAWSTags(t *testing.T) {
	a := start(t)
	ids := a.launch(1, withTags(types.ResourceTypeInstance, manyTags(49)...))
	add := func(key string) string {
		return code(a.ec2.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: ids, Tags: []types.Tag{tag(key, "x")}}))
	}
	require.Empty(t, add("fiftieth"))
	require.Empty(t, add("fiftieth"))
	require.Equal(t, "TagLimitExceeded", add("one more"))
}

func TestInstanceLifeCycle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := startInProcess(t, awssim.Config{VisibilityLag: 3 * time.Second, TerminationDelay: time.Minute})
		id := a.launch(1)[0]
		time.Sleep(3*time.Second - 1)
		require.Empty(t, a.list(&ec2.DescribeInstancesInput{}))
		require.Equal(t, "InvalidInstanceID.NotFound", a.terminate(id))
		require.Equal(t, "InvalidFleetId.NotFound", code(a.ec2.DescribeFleets(t.Context(), &ec2.DescribeFleetsInput{FleetIds: []string{a.Fleets()[0].ID}})))
		require.Len(t, a.Instances(), 1)

		time.Sleep(time.Nanosecond)
		require.Equal(t, types.InstanceStateNameRunning, a.describe(id).State.Name)
		require.Empty(t, a.terminate(id))
		time.Sleep(time.Minute - 1)
		require.Equal(t, types.InstanceStateNameShuttingDown, a.describe(id).State.Name)

		time.Sleep(time.Hour)
		require.Equal(t, types.InstanceStateNameTerminated, a.describe(id).State.Name)
		require.Nil(t, a.describe(id).SubnetId)
		require.Empty(t, a.terminate(id))
		require.Empty(t, a.Instances())

		time.Sleep(time.Nanosecond)
		require.Equal(t, "InvalidInstanceID.NotFound", a.terminate(id))
		require.Len(t, a.AllInstances(), 1)
	})
}

func TestOneUnseenInstanceFailsAWholeTermination(t *testing.T) {
	a := start(t)
	ids := a.launch(2)
	require.NoError(t, a.HideInstance(ids[1]))
	require.Equal(t, "InvalidInstanceID.NotFound", a.terminate(ids...))
	require.Len(t, a.Instances(), 2)
	require.NoError(t, a.ShowInstance(ids[1]))
	require.Empty(t, a.terminate(ids...))
	require.Empty(t, a.Instances())
}

func TestProtectionSparesItsWholeZone(t *testing.T) {
	a := start(t)
	first := a.launch(2)
	a.blue.SubnetIDs = a.blue.SubnetIDs[1:]
	elsewhere := a.launch(1)
	require.NoError(t, a.SetTerminationProtection(first[0], true))
	require.Equal(t, "OperationNotPermitted", a.terminate(first[0], first[1], elsewhere[0]))
	require.ElementsMatch(t, first, a.list(&ec2.DescribeInstancesInput{Filters: filters("instance-state-name", "running")}))
}

func TestHostRunsTheMachines(t *testing.T) {
	host := &recordingHost{}
	synctest.Test(t, func(t *testing.T) {
		a := startInProcess(t, awssim.Config{Host: host})
		ids, _ := a.run(a.fleetInput(1, []string{"g4dn.12xlarge"}, withEFA, withDisk("/dev/xvda", &volume{VolumeSize: new(int32(80))})))
		must(a.ec2.RebootInstances(t.Context(), &ec2.RebootInstancesInput{InstanceIds: ids}))(t)
		require.Empty(t, a.terminate(ids...))
		require.Empty(t, a.terminate(ids...))

		providerID := "aws:///us-west-2a/" + ids[0]
		require.Equal(t, []string{"boot " + providerID, "reboot " + providerID, "halt " + providerID}, host.events)
		require.Equal(t, 1, a.AllInstances()[0].Reboots)
		require.Equal(t, machine.Machine{
			ProviderID: providerID, Hostname: "ip-10-0-0-4.us-west-2.compute.internal", PrivateIP: "10.0.0.4",
			OS: machine.AL2023, Architecture: "amd64", VCPUs: 48, MemoryMiB: 196608, DiskGiB: 80, InstanceStoreGB: 900,
			ENIPods: 234, Devices: map[string]int{"nvidia.com/gpu": 4, "vpc.amazonaws.com/efa": 1}, UserData: []byte(userData),
			CloudLabels: map[string]string{
				"node.kubernetes.io/instance-type": "g4dn.12xlarge", "topology.kubernetes.io/region": "us-west-2",
				"topology.kubernetes.io/zone": "us-west-2a", "topology.k8s.aws/zone-id": "usw2-az2",
			},
		}, host.booted[0])

		a.run(a.fleetInput(1, []string{"inf2.xlarge"}))
		require.Equal(t, map[string]int{"aws.amazon.com/neuron": 1, "aws.amazon.com/neuroncore": 2}, host.booted[1].Devices)
	})
}

func TestHostMayCallBack(t *testing.T) {
	host := &recordingHost{}
	synctest.Test(t, func(t *testing.T) {
		a := startInProcess(t, awssim.Config{Host: host})
		host.onBoot = func() { require.NoError(t, a.SetTermination(a.Instances()[0].ProviderID)) }
		providerID := "aws:///us-west-2a/" + a.launch(1)[0]
		require.Equal(t, []string{"boot " + providerID, "halt " + providerID}, host.events)
	})
}

func TestRunInstancesFromATemplate(t *testing.T) {
	a := start(t)
	must(a.ec2.CreateLaunchTemplate(t.Context(), a.templateInput("template", func(d *templateData) {
		d.NetworkInterfaces, d.SecurityGroupIds = []networkInterface{{DeviceIndex: new(int32(0)), Groups: d.SecurityGroupIds}}, nil
	})))(t)
	in := ec2.RunInstancesInput{
		MinCount: new(int32(1)), MaxCount: new(int32(3)), InstanceType: "m5.large",
		LaunchTemplate:    &types.LaunchTemplateSpecification{LaunchTemplateName: new("template"), Version: new("$Latest")},
		NetworkInterfaces: []types.InstanceNetworkInterfaceSpecification{{DeviceIndex: new(int32(0)), SubnetId: &a.blue.SubnetIDs[1]}},
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeInstance, Tags: []types.Tag{tag("a", "b")}}},
	}
	dry := in
	dry.DryRun = new(true)
	require.Equal(t, "DryRunOperation", code(a.ec2.RunInstances(t.Context(), &dry)))
	dry.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: new("none")}
	require.Equal(t, "InvalidParameterValue", code(a.ec2.RunInstances(t.Context(), &dry)))
	require.Empty(t, a.Instances())

	require.NoError(t, a.SetCapacity(awssim.Pool{}, 2))
	started := must(a.ec2.RunInstances(t.Context(), new(in)))(t).Instances
	require.Len(t, started, 2)
	require.Equal(t, "us-west-2b", *started[0].Placement.AvailabilityZone)
	require.Len(t, started[0].SecurityGroups, 2)
	require.Contains(t, started[0].Tags, tag("a", "b"))
	require.Equal(t, "InsufficientInstanceCapacity", code(a.ec2.RunInstances(t.Context(), new(in))))
}

func TestStatusShowsFailedChecksAndEvents(t *testing.T) {
	a := start(t)
	ids := a.launch(4)
	since := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	require.NoError(t, a.FailStatusCheck(ids[0], awssim.SystemCheck, since))
	require.NoError(t, a.ScheduleEvent(ids[1], "instance-retirement", since))
	require.NoError(t, a.SetTermination(ids[2]))
	statuses := func(with []types.Filter) []types.InstanceStatus {
		return must(a.ec2.DescribeInstanceStatus(t.Context(), &ec2.DescribeInstanceStatusInput{Filters: with}))(t).InstanceStatuses
	}
	require.Len(t, statuses(nil), 3)
	require.Empty(t, statuses(filters("instance-status.status", "impaired")))

	impaired := statuses(filters("system-status.status", "impaired"))
	require.Len(t, impaired, 1)
	require.Equal(t, []types.InstanceStatusDetails{{Name: "reachability", Status: "failed", ImpairedSince: &since}}, impaired[0].SystemStatus.Details)
	scheduled := statuses(filters("event.code", "instance-retirement", "instance-stop"))
	require.Len(t, scheduled, 1)
	require.Equal(t, since, *scheduled[0].Events[0].NotBefore)

	require.NoError(t, a.FailStatusCheck(ids[0], awssim.SystemCheck, time.Time{}))
	require.Empty(t, statuses(filters("system-status.status", "impaired")))
}
