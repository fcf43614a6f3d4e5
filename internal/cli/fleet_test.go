package cli_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"sawmill.dev/sawmill/internal/cli"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func cannedAnswer[M proto.Message](message M, text string) (M, error) {
	return message, protojson.Unmarshal([]byte(text), message)
}

const (
	blueSummary = `{"name": "blue", "account": "prod", "provider": "aws", "promises": {"open": 1, "failed": 2},
		"machines": {"count": 3, "vcpus": 6, "hourlyCost": 0.5, "unpriced": 1}, "limits": {"machines": 10, "hourlyCost": 2},
		"report": {"age": "90s", "stale": true, "activeNodes": 2, "load": {"requestedMillicpu": 1, "allocatableMillicpu": 4}}}`
	noOwner = `"fault": {"message": "no replica serves it"}`
)

func (cannedServer) ListClusters(_ context.Context, request *sawmillv1.ListClustersRequest) (*sawmillv1.ListClustersResponse, error) {
	if request.GetCluster() != "" {
		return cannedAnswer(&sawmillv1.ListClustersResponse{}, `{"clusters": [`+blueSummary+`]}`)
	}
	return cannedAnswer(&sawmillv1.ListClustersResponse{}, `{"clusters": [`+blueSummary+`, {"name": "teal", "account": "dev", `+noOwner+`}]}`)
}

func (cannedServer) ListNodes(_ context.Context, request *sawmillv1.ListNodesRequest) (*sawmillv1.ListNodesResponse, error) {
	switch {
	case request.GetLabelSelector() != "":
		return cannedAnswer(&sawmillv1.ListNodesResponse{}, `{"cluster": {"name": "blue"}}`)
	case request.GetPageToken() != "":
		return cannedAnswer(&sawmillv1.ListNodesResponse{}, `{"cluster": `+blueSummary+`, "nodes": [
			{"name": "$(x)", "phase": "NODE_PHASE_UNREPORTED", "instance": {"providerId": "test:///2"}}]}`)
	}
	return cannedAnswer(&sawmillv1.ListNodesResponse{}, `{"cluster": `+blueSummary+`, "nextPageToken": "2", "nodes": [
		{"name": "web", "phase": "NODE_PHASE_READY", "hourlyPrice": 0.5, "state": {
			"claimName": "web-1", "providerId": "test:///1", "labels": {"karpenter.sh/nodepool": "a\u001b[2J\u009b\u202e\nb"},
			"allocatable": {"cpu": "2"}, "podRequests": {"cpu": "500m"}, "available": {"cpu": "1500m"},
			"load": {"requestedMillicpu": 500, "allocatableMillicpu": 2000, "pods": 2, "allocatablePods": 29},
			"blockers": [{"kind": "BLOCKER_KIND_NOMINATED", "prevents": ["Drifted"], "message": "why\u001b"}]}}]}`)
}

func (cannedServer) ListCosts(context.Context, *sawmillv1.ListCostsRequest) (*sawmillv1.ListCostsResponse, error) {
	const total = `{"count": 3, "vcpus": 6, "hourlyCost": 0.5, "unpriced": 1, "nodesWithoutMachine": 1}`
	return cannedAnswer(&sawmillv1.ListCostsResponse{}, `{"total": `+total+`, "omittedClusters": 1, "clusters": [
		{"cluster": "blue", "total": `+total+`, "nodePools": [
			{"total": {"count": 1, "vcpus": 2, "unpriced": 1, "nodesWithoutMachine": 1}}, {"nodePool": "web", "total": {"count": 2, "vcpus": 4, "hourlyCost": 0.5}}]},
		{"cluster": "teal", `+noOwner+`}]}`)
}

func (cannedServer) ListShortages(_ context.Context, request *sawmillv1.ListShortagesRequest) (*sawmillv1.ListShortagesResponse, error) {
	if request.GetAccount() != "" {
		return &sawmillv1.ListShortagesResponse{}, nil
	}
	return cannedAnswer(&sawmillv1.ListShortagesResponse{}, `{"accounts": [{"account": "prod", "region": "north", "shortages": [
		{"instanceType": "small", "capacityType": "spot", "cause": "SoldOut", "expireTime": "2020-01-01T00:00:00Z"}]}]}`)
}

func (cannedServer) ListBudgets(context.Context, *sawmillv1.ListBudgetsRequest) (*sawmillv1.ListBudgetsResponse, error) {
	return cannedAnswer(&sawmillv1.ListBudgetsResponse{}, `{"accounts": [{"account": "prod", "region": "north", "buckets": [
		{"name": "idle", "size": 5, "now": {"tokens": 5}},
		{"name": "launch", "size": 50, "refill": 2, "takenBy": {"": 10, "blue": 20, "green": 5, "red": 5},
			"history": [{"time": "2020-01-01T00:00:00Z", "taken": 10}],
			"now": {"time": "2020-01-01T00:01:00Z", "tokens": 7.2, "taken": 40, "waiting": 3, "throttled": 1, "waitedSeconds": 1.5}}]}]}`)
}

func TestFleetTables(t *testing.T) {
	for args, want := range map[string]struct {
		status int
		rows   []string
		notes  string
	}{
		"clusters": {0, []string{"blue prod stale 90s 2 3/10 6 25% - $0.5000/$2.0000 (omits 1) 1 2"}, ""},
		"clusters -A -o wide": {1, []string{
			"blue prod stale 90s 2 3/10 6 25% - $0.5000/$2.0000 (omits 1) 1 2 aws 0 0 0 -", "teal dev unreachable - - unknown unknown - - unknown - - - - - - -",
		}, "Cluster teal: no replica serves it\nsawmillctl: the view is incomplete for 1 of 2 clusters\n"},
		"cost --cluster=": {1, []string{
			"blue (none) 1 2 unknown unknown 2", "blue web 2 4 $0.5000 $365.00 0", "blue (all) 3 6 $0.5000 $365.00 2",
			"teal (all) unknown unknown unknown unknown unknown", "TOTAL (omits 1 cluster) 3 6 $0.5000 $365.00 2",
		}, "The total omits 2 nodes of unknown price.\n"},
		"nodes":                   {0, []string{"$(x) unreported - - - - - - unknown - -", "web ready,stale a [2J b - - 25% - 2/29 $0.5000 - nominated"}, "stale: its shim was last heard 90s ago"},
		"nodes -l a=b":            {0, nil, "No node of cluster blue matches a=b.\nWarning: the shim of cluster blue has not reported"},
		"nodes -l a=b absent":     {1, nil, `not found in cluster blue: ["absent"]`},
		"nodes --cluster=":        {2, nil, "pass --cluster NAME"},
		"shortages":               {0, []string{"prod north small * spot - * 0s SoldOut"}, ""},
		"shortages --account dev": {0, nil, "No shortages are known."},
		"budget":                  {0, []string{"prod north launch 7/50 2/s 0.50/s 3 40 1 1.5s blue=20,(server)=10,green=5,+1 more"}, ""},
		"cost -A --cluster blue":  {2, nil, "contradicts"},
		"cost --interval 1s":      {2, nil, "does nothing without --watch"},
		"cost -w --interval 0":    {2, nil, "give at least"},
	} {
		t.Run(args, func(t *testing.T) {
			got := run(t, "", strings.Fields(args)...)
			require.Equal(t, want.status, got.status, got.stderr)
			require.Contains(t, got.stderr, want.notes)
			if want.rows == nil {
				require.Empty(t, got.stdout)
			} else {
				require.Equal(t, want.rows, got.rows()[1:])
			}
		})
	}
}

func TestAClustersTextStaysText(t *testing.T) {
	for _, args := range []string{"nodes -o wide", "nodes describe web-1", "nodes -o json", "nodes -o yaml"} {
		got := run(t, "", strings.Fields(args)...)
		require.Zero(t, got.status, got.stderr)
		require.Contains(t, got.stdout, "test:///1", args)
		require.False(t, strings.ContainsAny(got.stdout, "\x1b\u009b"), args)
	}
	require.NotContains(t, run(t, "", "nodes", "describe").stdout, "\u202e")
	require.Subset(t, run(t, "", "nodes", "describe").rows(), []string{"Blocked by: nominated (Drifted): why", "cpu - 2 500m - - - 1500m"})

	listed := &sawmillv1.ListNodesResponse{}
	require.NoError(t, protojson.Unmarshal([]byte(run(t, "", "nodes", "-o", "json").stdout), listed))
	require.Equal(t, "a\x1b[2J\u009b\u202e\nb", listed.GetNodes()[1].GetState().GetLabels()["karpenter.sh/nodepool"])
	require.Nil(t, listed.GetNodes()[0].HourlyPrice)
}

func TestCompletion(t *testing.T) {
	require.Equal(t, []string{"teal", ":4"}, run(t, "", "__complete", "nodes", "--cluster", "t").rows())
	require.Equal(t, []string{"table", "wide", "json", "yaml", ":4"}, run(t, "", "__complete", "cost", "-o", "").rows())
	require.Equal(t, []string{"web", ":4"}, run(t, "", "__complete", "nodes", "describe", "").rows())
}

// changingFleet ages its report at each look, fails twice, gains a machine, and then ends the watch.
type changingFleet struct {
	sawmillv1.UnimplementedFleetServiceServer
	looks     atomic.Int32
	interrupt context.CancelFunc
}

func (f *changingFleet) ListClusters(ctx context.Context, _ *sawmillv1.ListClustersRequest) (*sawmillv1.ListClustersResponse, error) {
	look := f.looks.Add(1)
	switch look {
	case 3, 4:
		return nil, status.Error(codes.Internal, "restarting")
	case 9:
		f.interrupt()
		<-ctx.Done()
	}
	return &sawmillv1.ListClustersResponse{Clusters: []*sawmillv1.ClusterSummary{{
		Name: "blue", Machines: &sawmillv1.MachineTotals{Count: look / 7}, Report: &sawmillv1.ReportSummary{Age: durationpb.New(time.Duration(look) * time.Second)},
	}}}, nil
}

func TestAWatchPrintsChangesAndOutlastsFailures(t *testing.T) {
	for format, name := range map[string]string{"table": "\nblue ", "json": `"name": "blue"`, "yaml": "name: blue"} {
		t.Run(format, func(t *testing.T) {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			require.NoError(t, err)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			server := grpc.NewServer()
			sawmillv1.RegisterFleetServiceServer(server, &changingFleet{interrupt: interrupt})
			go func() { _ = server.Serve(listener) }()
			defer server.Stop()

			var stdout, stderr strings.Builder
			require.Zero(t, cli.Run(ctx, cli.Config{
				Args:   []string{"--server", listener.Addr().String(), "clusters", "--watch", "--interval", "10ms", "-o", format},
				Getenv: func(string) string { return "" }, Stdout: &stdout, Stderr: &stderr,
			}))
			require.Equal(t, 3, strings.Count(stdout.String(), name), "at first, after the failures, and on the change:\n%s", stdout.String())
			require.Equal(t, 1, strings.Count(stderr.String(), "still trying"))
		})
	}
}
