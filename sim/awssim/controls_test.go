package awssim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/sim/awssim"
)

// request sends plain HTTP to the simulator.
func (a *account) request(method, path, body string) (status int, answer []byte) {
	a.t.Helper()
	response, err := a.aws.HTTPClient.Do(must(http.NewRequestWithContext(a.t.Context(), method, a.URL+path, strings.NewReader(body)))(a.t))
	require.NoError(a.t, err)
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))(a.t)
}

func TestSimEndpoints(t *testing.T) {
	a := start(t)
	_, body := a.request(http.MethodGet, "/sim/instances", "")
	require.JSONEq(t, `[]`, string(body))

	status, _ := a.request(http.MethodPost, "/sim/capacity", `{"instanceType": "m5.large", "zone": "us-west-2a", "remaining": 1}`)
	require.Equal(t, http.StatusNoContent, status)
	fleet := a.m5Fleet(2)
	ids, _ := a.run(fleet)
	fleet.DryRun, fleet.ClientToken = new(true), nil
	_, err := a.ec2.CreateFleet(t.Context(), fleet)
	require.ErrorContains(t, err, "DryRunOperation")

	_, body = a.request(http.MethodGet, "/sim/calls", "")
	require.JSONEq(t, `{"CreateLaunchTemplate": 1, "CreateFleet": 1, "CreateFleet (dry run)": 1}`, string(body))
	_, body = a.request(http.MethodGet, "/sim/instances", "")
	var instances []map[string]any
	require.NoError(t, json.Unmarshal(body, &instances))
	require.Len(t, instances, 1)
	require.Subset(t, instances[0], map[string]any{"providerId": "aws:///us-west-2a/" + ids[0], "type": "m5.large", "userData": userData})
	require.Contains(t, instances[0]["tags"], "aws:ec2:fleet-id")

	for bad, cause := range map[string]string{
		`{"zone": "mars-1a", "remaining": 0}`: "mars-1a", `{"type": "m5.large", "remaining": 0}`: `"type"`, `{}`: "remaining is missing",
	} {
		status, body = a.request(http.MethodPost, "/sim/capacity", bad)
		require.Equal(t, http.StatusBadRequest, status)
		require.Contains(t, string(body), cause)
	}
}

func TestBadConfigNamesEveryFault(t *testing.T) {
	_, err := awssim.New(awssim.Config{Region: "mars", AccountID: "1", Latency: -1})
	for _, cause := range []string{`region "mars"`, `account ID "1"`, "negative"} {
		require.ErrorContains(t, err, cause)
	}
}

func TestFaultSkipsThenStrikes(t *testing.T) {
	a := start(t)
	a.Inject(awssim.Fault{Action: "DescribeSubnets", Skip: 1, Times: 2, Code: "UnauthorizedOperation"})
	var codes []string
	for range 4 {
		require.Empty(t, code(a.ec2.DescribeInstances(t.Context(), nil)))
		codes = append(codes, code(a.ec2.DescribeSubnets(t.Context(), nil)))
	}
	require.Equal(t, []string{"", "UnauthorizedOperation", "UnauthorizedOperation", ""}, codes)

	cancel := a.Inject(awssim.Fault{Code: "RequestLimitExceeded"})
	_, err := a.ec2.DescribeSubnets(t.Context(), nil)
	var response *awshttp.ResponseError
	require.ErrorAs(t, err, &response)
	require.Equal(t, http.StatusServiceUnavailable, response.HTTPStatusCode())
	cancel()
	require.Empty(t, code(a.ec2.DescribeSubnets(t.Context(), nil)))
}

func TestDeniedCallSpendsNoFault(t *testing.T) {
	a := start(t)
	a.Inject(awssim.Fault{Times: 1})
	allow := a.Deny("ec2:DescribeSubnets")
	require.Equal(t, "UnauthorizedOperation", code(a.ec2.DescribeSubnets(t.Context(), nil)))
	allow()
	require.Equal(t, "InternalError", code(a.ec2.DescribeSubnets(t.Context(), nil)))
}

func TestFaultMayFollowTheEffect(t *testing.T) {
	for name, tc := range map[string]struct {
		fault    awssim.Fault
		want     string
		launched int
	}{
		"refused":     {awssim.Fault{}, "InternalError", 0},
		"failed late": {awssim.Fault{AfterEffect: true}, "InternalError", 1},
		"cut":         {awssim.Fault{Drop: true}, "EOF", 0},
		"answer lost": {awssim.Fault{Drop: true, AfterEffect: true}, "EOF", 1},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			in := a.m5Fleet(1)
			a.Inject(tc.fault)
			require.Contains(t, code(a.ec2.CreateFleet(t.Context(), in)), tc.want)
			require.Len(t, a.Instances(), tc.launched)
		})
	}
}

func TestHeldCallTakesEffectAfterItsCallerHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := startInProcess(t, awssim.Config{})
		in := a.m5Fleet(1)
		release := make(chan struct{})
		var seen []string
		a.Intercept(func(call awssim.Call) {
			seen = append(seen, fmt.Sprint(call.Phase, " ", call.Action, " ", len(a.Instances())))
			<-release
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := a.ec2.CreateFleet(ctx, in)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		close(release)
		synctest.Wait()
		require.Equal(t, []string{"before CreateFleet 0", "after CreateFleet 1"}, seen)
	})
}

func TestLatencyEndsWithTheCloud(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := startInProcess(t, awssim.Config{Latency: time.Minute})
		began := time.Now()
		require.Empty(t, code(a.ec2.DescribeSubnets(t.Context(), nil)))
		time.AfterFunc(time.Second, a.Close)
		require.Equal(t, "Unavailable", code(a.ec2.DescribeSubnets(t.Context(), nil)))
		require.Equal(t, time.Minute+time.Second, time.Since(began))
	})
}
