package launchtemplate_test

import (
	"encoding/json"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/launchtemplate"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/boot/bootstrap"
	"sawmill.dev/sawmill/sim/machine"
)

// assertFields compares part of a template with YAML that names all of its fields that are set.
func assertFields[T any](t *testing.T, wantYAML string, got T) {
	t.Helper()
	var want T
	require.NoError(t, yaml.UnmarshalStrict([]byte(wantYAML), &want))
	assert.Equal(t, want, got)
}

func tagsByResource(template awssim.LaunchTemplate) map[string]map[string]string {
	all := map[string]map[string]string{"launch-template": template.Tags}
	for _, specification := range template.Data.TagSpecifications {
		all[specification.ResourceType] = map[string]string{}
		for _, tag := range specification.Tags {
			all[specification.ResourceType][tag.Key] = tag.Value
		}
	}
	return all
}

func TestDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		request := newRequest(t, "")
		request.Claim.Taints = []providers.Taint{{Key: "a", Effect: "NoSchedule"}}
		request.Claim.StartupTaints = []providers.Taint{{Key: "b", Effect: "NoSchedule"}}
		template := a.ensureOne(t, request)
		template.Data.UserData, template.Data.TagSpecifications = "", nil
		assertFields(t, `
imageID: ami-123
iamInstanceProfile: {name: profile}
blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20, volumeType: gp3, encrypted: true}}]
networkInterfaces: [{deviceIndex: 0, groups: [sg-1, sg-2]}]
metadataOptions: {httpEndpoint: enabled, httpProtocolIPv6: disabled, httpTokens: required, httpPutResponseHopLimit: 1, instanceMetadataTags: disabled}
placement: {tenancy: default}
capacityReservationSpecification: {capacityReservationPreference: none}
monitoring: {enabled: false}
enclaveOptions: {enabled: false}`, template.Data)

		booted, err := bootstrap.Read(machine.AL2023, []byte(template.UserData))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{
			"karpenter.sh/nodepool": "web", "karpenter.sh/capacity-type": "on-demand", "karpenter.sh/do-not-sync-taints": "true",
		}, booted.Labels)
		assert.Len(t, booted.Taints, 3)
	})
}

const fullSpec = `
blockDeviceMappings:
- {deviceName: /dev/xvdb, ebs: {snapshotID: snap-1, volumeInitializationRate: 200}}
- deviceName: /dev/xvda
  rootVolume: true
  ebs: {volumeSize: 50G, volumeType: gp3, iops: 4000, throughput: 200, encrypted: true, kmsKeyID: key, deleteOnTermination: false}
metadataOptions: {httpEndpoint: disabled, httpProtocolIPv6: enabled, httpTokens: optional, httpPutResponseHopLimit: 2}
networkInterfaces:
- {networkCardIndex: 1, deviceIndex: 0, interfaceType: efa-only}
- {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}
associatePublicIPAddress: false
ipPrefixCount: 2
connectionTracking: {tcpEstablishedTimeout: 300, udpStreamTimeout: 90, udpTimeout: 45}
detailedMonitoring: true
enclaveOptions: {enabled: true}
cpuOptions: {nestedVirtualization: enabled}
tags: {team: "<é> & \"web\"\b"}
`

func fullRequest(t *testing.T) launchtemplate.Request {
	t.Helper()
	request := newRequest(t, fullSpec)
	request.Class.PlacementGroup = &nodeclass.PlacementGroup{ID: "pg-1", Strategy: "partition", Partitions: 3}
	request.Tenancy, request.Partition = keys.TenancyDedicated, "3"
	return request
}

func TestEveryField(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		data := a.ensureOne(t, fullRequest(t)).Data
		data.UserData, data.TagSpecifications = "", nil
		assertFields(t, `
imageID: ami-123
iamInstanceProfile: {name: profile}
blockDeviceMappings:
- deviceName: /dev/xvda
  ebs: {volumeSize: 47, volumeType: gp3, iops: 4000, throughput: 200, encrypted: true, kmsKeyID: key, deleteOnTermination: false}
- {deviceName: /dev/xvdb, ebs: {snapshotID: snap-1, volumeInitializationRate: 200}}
networkInterfaces:
- networkCardIndex: 0
  deviceIndex: 0
  interfaceType: interface
  groups: [sg-1, sg-2]
  associatePublicIPAddress: false
  ipv4PrefixCount: 2
  connectionTrackingSpecification: {tcpEstablishedTimeout: 300, udpStreamTimeout: 90, udpTimeout: 45}
- {networkCardIndex: 1, deviceIndex: 0, interfaceType: efa-only, groups: [sg-1, sg-2]}
metadataOptions: {httpEndpoint: disabled, httpProtocolIPv6: enabled, httpTokens: optional, httpPutResponseHopLimit: 2, instanceMetadataTags: disabled}
placement: {tenancy: dedicated, groupID: pg-1, partitionNumber: 3}
capacityReservationSpecification: {capacityReservationPreference: none}
cpuOptions: {nestedVirtualization: enabled}
monitoring: {enabled: true}
enclaveOptions: {enabled: true}`, data)
	})
}

func TestIPv6Interface(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		request := newRequest(t, "ipPrefixCount: 1")
		request.Class.Cluster.IPv6 = true
		assertFields(t, "[{deviceIndex: 0, groups: [sg-1, sg-2], primaryIPv6: true, ipv6AddressCount: 1, ipv6PrefixCount: 1}]",
			a.ensureOne(t, request).Data.NetworkInterfaces)
	})
}

func TestIsolatedRegionsGetNoIPv6MetadataOption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		isolated := *a.clients
		isolated.Region = "us-isob-east-1"
		a.manager = launchtemplate.New(launchtemplate.Config{Clients: &isolated, Life: a.life})
		assert.Empty(t, a.ensureOne(t, newRequest(t, "")).Data.MetadataOptions.HTTPProtocolIPv6)
	})
}

func TestEFAInterfacesOnlyOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		plain := newRequest(t, "")
		plain.InstanceTypes[0].Capacity[keys.ResourceEFA] = resource.MustParse("2")
		assert.Zero(t, a.ensure(t, plain)[0].EFACount)

		byResource, byDriver := plain, plain
		byResource.Claim.Requests = providers.Resources{keys.ResourceEFA: resource.MustParse("1")}
		byDriver.Claim.Annotations = map[string]string{"karpenter.sh/requested-dra-drivers": "gpu.nvidia.com, dra.net"}
		for _, request := range []launchtemplate.Request{byResource, byDriver} {
			assert.Equal(t, 2, a.ensure(t, request)[0].EFACount)
			assertFields(t, `
- {networkCardIndex: 0, deviceIndex: 0, interfaceType: efa, groups: [sg-1, sg-2]}
- {networkCardIndex: 1, deviceIndex: 1, interfaceType: efa, groups: [sg-1, sg-2]}`, a.ensureOne(t, request).Data.NetworkInterfaces)
			request.InstanceTypes = append(request.InstanceTypes, instanceType("c5.large", "amd64", 29))
			assert.Len(t, a.ensure(t, request), 2)
		}
	})
}

func TestOneTemplateForEachReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		request := newRequest(t, "")
		request.CapacityType = providers.Reserved
		request.Class.Reservations = []nodeclass.Reservation{
			{ID: "cr-1", Zone: "a", Type: nodeclass.DefaultReservation},
			{ID: "cr-2", Zone: "b", Type: nodeclass.CapacityBlock},
			{ID: "cr-3", Zone: "c", Type: nodeclass.DefaultReservation, Interruptible: true},
			{ID: "cr-not-offered"},
		}
		for _, id := range []string{"cr-1", "cr-2", "cr-3"} {
			request.InstanceTypes[0].Offerings = append(request.InstanceTypes[0].Offerings,
				providers.Offering{CapacityType: providers.Reserved, Labels: map[string]string{keys.LabelReservationID: id}})
		}
		markets := map[string]string{}
		for _, template := range a.ensure(t, request) {
			data, id := a.stored(t, template.Name).Data, template.CapacityReservationID
			assertFields(t, "{capacityReservationPreference: capacity-reservations-only, capacityReservationTarget: {capacityReservationID: "+id+"}}",
				data.CapacityReservationSpecification)
			markets[id] = ""
			if data.InstanceMarketOptions != nil {
				markets[id] = data.InstanceMarketOptions.MarketType
			}
		}
		assert.Equal(t, map[string]string{"cr-1": "", "cr-2": "capacity-block", "cr-3": "interruptible-capacity-reservation"}, markets)
	})
}

func TestTagsArriveAsText(t *testing.T) {
	const text = "it's \"$(id)\" `é` 日本\n&a=b+c%20*"
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	tags := map[string]string{
		text: text, "kubernetes.io/cluster/blue": "owned", "eks:eks-cluster-name": "blue",
		"karpenter.sh/nodepool": "web", "karpenter.k8s.aws/ec2nodeclass": "default",
	}
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t)
		request := newRequest(t, "tags: {"+string(quoted)+": "+string(quoted)+"}")
		want := map[string]map[string]string{
			"launch-template": tags, "network-interface": tags, "instance": {"sawmill.dev/from-template": "true"},
		}
		assert.Equal(t, want, tagsByResource(a.ensureOne(t, request)))
		request.CapacityType, want["spot-instances-request"] = providers.Spot, tags
		assert.Equal(t, want, tagsByResource(a.ensureOne(t, request)))
	})
}
