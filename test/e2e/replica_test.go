package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/client"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func TestTheChartsSecondReplicaForwardsToTheFirst(t *testing.T) {
	t.Parallel()
	f := inBlue(t)
	replica, address, err := f.StartReplica(t.Context())
	require.NoError(t, err)
	defer replica.Stop()
	second, err := client.Dial(client.Config{Address: address, Cluster: "blue", Credentials: f.cluster.Credentials})
	require.NoError(t, err)
	defer second.Close()

	created, err := f.create("forwarded", validSpec(), "m5.large")
	require.NoError(t, err)
	id := created.GetInstance().GetProviderId()
	var got *sawmillv1.GetResponse
	// A replica that has just started may not know the owner yet.
	f.await(func(ctx context.Context) (err error) {
		got, err = second.Provisioning().Get(ctx, &sawmillv1.GetRequest{Cluster: "blue", ProviderId: id})
		return err
	})
	require.Equal(t, id, got.GetInstance().GetProviderId())
	_, err = second.Provisioning().List(t.Context(), &sawmillv1.ListRequest{Cluster: "green"})
	require.Equal(t, sawmillv1.ErrorReason_ERROR_REASON_ACCESS_DENIED, client.ReasonOf(err), err)

	listed, err := f.Client("blue").Fleet().ListClusters(t.Context(), &sawmillv1.ListClustersRequest{})
	require.NoError(t, err)
	require.Equal(t, f.Address, strings.NewReplacer("[", "", "]", "").Replace(listed.GetClusters()[0].GetOwner()), "the first replica owns the account")
	require.NoError(t, replica.Err())
}
