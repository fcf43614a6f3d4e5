// Package api tests the real server over gRPC, with no Kubernetes.
package api

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protojson"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/awssim/awssimtest"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

const createRequest = `{"cluster": "blue",
	"nodeClaim": {"name": "web", "uid": "web", "requests": {"cpu": "1"}, "requirements": [
		{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["m5.large"]},
		{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}]},
	"nodeClass": {"kind": "EC2NodeClass", "name": "default", "spec": {"role": "node",
		"amiSelectorTerms": [{"alias": "al2023@latest"}],
		"subnetSelectorTerms": [{"tags": {"karpenter.sh/discovery": "blue"}}],
		"securityGroupSelectorTerms": [{"tags": {"karpenter.sh/discovery": "blue"}}]}}}`

var (
	laggingAWS = awssim.Config{VisibilityLag: time.Second, TerminationDelay: time.Second}
	smallAWS   = awssim.Config{InstanceTypes: awssimtest.FewTypes()}
)

func startStack(t *testing.T) *stack.Stack {
	t.Helper()
	return stacktest.Start(t, stack.Config{AWS: laggingAWS})
}

func parseRequest(t *testing.T, text string) *sawmillv1.CreateRequest {
	t.Helper()
	var request sawmillv1.CreateRequest
	require.NoError(t, protojson.Unmarshal([]byte(text), &request))
	return &request
}

// requestsFor returns requests that differ only in their claims, and so can share a fleet.
func requestsFor(t *testing.T, uids ...string) []*sawmillv1.CreateRequest {
	t.Helper()
	requests := make([]*sawmillv1.CreateRequest, len(uids))
	for i, uid := range uids {
		requests[i] = parseRequest(t, createRequest)
		requests[i].NodeClaim.Uid = uid
	}
	return requests
}

// createAll makes all the calls at once, and returns their provider IDs.
func createAll(ctx context.Context, s *stack.Stack, requests []*sawmillv1.CreateRequest) ([]string, error) {
	blue := s.Client("blue")
	if err := blue.WaitConnected(ctx); err != nil {
		return nil, err
	}
	ids := make([]string, len(requests))
	var calls errgroup.Group
	for i, request := range requests {
		calls.Go(func() error {
			created, err := blue.Provisioning().Create(ctx, request)
			ids[i] = created.GetInstance().GetProviderId()
			return err
		})
	}
	return ids, calls.Wait()
}

func machines(s *stack.Stack) []string {
	var ids []string
	for _, instance := range s.AWS.Instances() {
		ids = append(ids, instance.ProviderID)
	}
	return ids
}
