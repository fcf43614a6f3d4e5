package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/client"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

func TestExplainingHeedsALimitAndTakesNoneOfIt(t *testing.T) {
	t.Parallel()
	s := stacktest.Start(t, stack.Config{
		AWS: smallAWS,
		BeforeServer: func(_ *awssim.Cloud, config *clouds.ServerConfig) error {
			limitTo(config, 2)
			return nil
		},
	})
	viewer, err := s.Dial("blue", s.Viewer)
	require.NoError(t, err)
	defer viewer.Close()
	launch := requestsFor(t, "explained")[0]
	launch.NodeClaim.Requirements[0].Values = []string{"m5.large", "m5.xlarge"}
	explain := func() *sawmillv1.ExplainLaunchResponse {
		explained, err := viewer.Diagnostics().ExplainLaunch(t.Context(), &sawmillv1.ExplainLaunchRequest{
			Cluster: "blue", NodeClaim: launch.GetNodeClaim(), NodeClass: launch.GetNodeClass(), InstanceType: "m5.xlarge",
		})
		require.NoError(t, err)
		require.Empty(t, explained.GetCandidates())
		return explained
	}

	roomy := explain()
	require.Empty(t, roomy.GetRefusal())
	require.Equal(t, "ClusterLimit", roomy.GetExclusions()[len(roomy.GetExclusions())-1].GetCause())
	require.Equal(t, 1, burst(t, s, "real", 1))
	_, err = s.Client("blue").Provisioning().Create(t.Context(), launch)
	require.Equal(t, sawmillv1.ErrorReason_ERROR_REASON_CLUSTER_LIMIT_REACHED, client.ReasonOf(err))
	require.Contains(t, explain().GetRefusal(), "limits.vcpus")
}
