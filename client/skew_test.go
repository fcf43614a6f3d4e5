package client_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func TestEveryCallStatesTheClientsRevision(t *testing.T) {
	agents := make(chan []string, 1)
	_, err := connect(t, scriptedServer{list: func(ctx context.Context, _ *sawmillv1.ListRequest) (*sawmillv1.ListResponse, error) {
		agents <- metadata.ValueFromIncomingContext(ctx, "user-agent")
		return &sawmillv1.ListResponse{}, nil
	}}).List(t.Context())
	require.NoError(t, err)
	require.Regexp(t, `^sawmill/dev \(revision 1; needs 1\) `, (<-agents)[0])
}

func TestACallThatTheServerLacksAsksForAnUpgrade(t *testing.T) {
	_, err := connect(t, scriptedServer{}).Fleet().ListClusters(t.Context(), &sawmillv1.ListClustersRequest{})
	require.ErrorContains(t, err, "unknown service sawmill.v1.FleetService")
	require.ErrorContains(t, err, "if it is older than this client (version dev), upgrade it")
}
