package aws_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/golden"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

func TestWhatALaunchLeavesIsPinned(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		launch := claim("web-x7k2p", w.class(fields{"tags": fields{"team": "web"}}), ofType("m5.large"), ofCapacity(providers.OnDemand))
		// The simulator's own CA differs each time.
		launch.Cluster.CABundle = "-----BEGIN CERTIFICATE-----\nb25l\n-----END CERTIFICATE-----\n"
		launched := w.launched(launch)
		launched.Cluster, launched.Node.Name = launch.Cluster, "node-1"
		changes, err := w.Blue.Update(t.Context(), launched)
		require.NoError(t, err)

		tags, template, profile := w.truth(launched.Claim.ProviderID).Tags, w.LaunchTemplates()[0], w.InstanceProfiles()[0]
		maps.DeleteFunc(tags, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
		golden.Require(t, "launch", fields{
			"instanceTags": tags, "fleetTags": w.Fleets()[0].Tags,
			"launchTemplate":   fields{"name": template.Name, "tags": template.Tags},
			"instanceProfile":  fields{"name": profile.Name, "path": profile.Path, "tags": profile.Tags},
			"claimAnnotations": fields{"atLaunch": launched.Claim.Annotations, "onceRegistered": changes.Annotations},
			"finalizer":        nodeclass.Kind().Finalizer,
			"accountID":        w.account.ID(),
		})
	})
}

func TestTheTagsOfALockedGroupArePinned(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.addZonalGroups(2)
		w.lock()
		require.NoError(t, w.groups().MarkForDecommission(t.Context(), held))
		golden.Require(t, "locked-group", w.Groups()[0].Tags)
	})
}
