package aws_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/sim/awssim"
)

func TestIdleClustersCostWhatOneDoes(t *testing.T) {
	const clusters, rest, watched = 20, 17 * time.Minute, 10 * time.Minute
	inWorldSelling(t, []string{"m5.large"}, "", func(t *testing.T, w *world) {
		for n := range clusters {
			require.NoError(t, w.AddCluster(awssim.Cluster{Name: fmt.Sprint("idle-", n)}))
		}
		var shims sync.WaitGroup
		defer shims.Wait()
		end := time.Now().Add(rest + watched)
		for n := range clusters {
			name := fmt.Sprint("idle-", n)
			provider, err := w.account.AddCluster(name, settingsOf(t, "reservedENIs: 0"))
			require.NoError(t, err)
			discovered := []fields{{"tags": fields{awssim.DiscoveryTag: name}}}
			launch := claim("a", w.class(fields{
				"role": "KarpenterNodeRole-" + name, "subnetSelectorTerms": discovered, "securityGroupSelectorTerms": discovered,
			}))
			launch.Cluster = providers.ClusterInfo{CABundle: string(w.Cluster(name).CA), KubernetesVersion: "1.35"}
			instance, err := provider.Create(t.Context(), launch)
			require.NoError(t, err)
			launch.Claim.ProviderID = instance.ProviderID
			shims.Go(func() {
				for time.Sleep(time.Duration(n) * 3 * time.Second); time.Now().Before(end); time.Sleep(time.Minute) {
					_, drifting := provider.IsDrifted(t.Context(), providers.Launched{Claim: launch.Claim, Class: launch.Class, Cluster: launch.Cluster})
					_, resolving := provider.ResolveNodeClass(t.Context(), launch.Class, launch.Cluster)
					_, listing := provider.List(t.Context())
					assert.NoError(t, errors.Join(drifting, resolving, listing))
				}
			})
		}
		// The launch templates have gone by then, and each profile has had its check of the quarter hour.
		time.Sleep(time.Until(end) - watched)
		before := w.Calls()
		time.Sleep(watched)
		for action, count := range w.Calls() {
			most := map[string]int{"DescribeInstances": 12, "DescribeInstanceStatus": 30, "DescribeSubnets": 10, "DescribeSecurityGroups": 10}
			assert.LessOrEqual(t, count-before[action], most[action], action)
		}
	})
}
