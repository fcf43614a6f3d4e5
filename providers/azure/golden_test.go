package azure_test

import (
	"strings"
	"testing"

	"sawmill.dev/sawmill/internal/golden"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
)

func TestWhatALaunchLeavesIsPinned(t *testing.T) {
	type tagsByName = map[string]map[string]string
	onBothPaths(t, func(t *testing.T, w *world) {
		annotations := tagsByName{}
		// The second name is too long for Azure.
		for _, name := range []string{"web-x7k2p", strings.Repeat("a", 57) + "-x7k2p"} {
			launch := claim(name, ofSize(smallSize), onDemand())
			launch.Class = class(`{"tags": {"team": "web"}, "maxPods": 40}`)
			annotations[name] = w.launched(launch).Claim.Annotations
		}
		virtualMachines, nics, aksMachines := tagsByName{}, tagsByName{}, tagsByName{}
		for _, vm := range w.Instances() {
			virtualMachines[vm.Name] = vm.Tags
		}
		for _, nic := range w.NICs() {
			nics[nic.Name] = nic.Tags
		}
		for _, machine := range w.Cloud.Machines() {
			aksMachines[machine.Name] = machine.Tags
		}
		golden.Require(t, w.mode, map[string]any{
			"vmTags": virtualMachines, "nicTags": nics, "machineTags": aksMachines,
			"claimAnnotations": annotations, "finalizer": nodeclass.Kind().Finalizer, "accountID": w.account.ID(),
		})
	})
}
