package stack

import (
	"slices"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/azuresim"
)

const clusterTag = "eks:eks-cluster-name"

// Instances returns the cloud's own record of a cluster's machines that are not terminated.
func (s *Stack) Instances(cluster string) []awssim.Instance {
	var instances []awssim.Instance
	for _, instance := range s.AWS.Instances() {
		if instance.Tags[clusterTag] == cluster {
			instances = append(instances, instance)
		}
	}
	return instances
}

// Fleets returns the cloud's own record of a cluster's launch requests, in order.
func (s *Stack) Fleets(cluster string) []awssim.Fleet {
	var fleets []awssim.Fleet
	for _, fleet := range s.AWS.Fleets() {
		if fleet.Tags["instance"][clusterTag] == cluster {
			fleets = append(fleets, fleet)
		}
	}
	return fleets
}

// VMs returns Azure's own record of a cluster's VMs that exist, plain or behind a Machine.
func (s *Stack) VMs(cluster string) []azuresim.Instance {
	return slices.DeleteFunc(s.Azure.Instances(), func(vm azuresim.Instance) bool { return vm.Tags["karpenter.azure.com_cluster"] != cluster })
}
