package armapi

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
)

// wire gives every request the same answer, also such as a faithful simulator would never give.
type wire struct {
	status   int
	header   http.Header
	body     string
	requests int
}

func (w *wire) Do(request *http.Request) (*http.Response, error) {
	w.requests++
	return &http.Response{StatusCode: w.status, Header: w.header, Body: io.NopCloser(strings.NewReader(w.body)), Request: request}, nil
}

func (w *wire) clients(t *testing.T) *Clients {
	t.Helper()
	clients, err := New(Config{
		SubscriptionID: "s", Region: "eastus", Credential: &fake.TokenCredential{},
		Options: &arm.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: w}},
	})
	require.NoError(t, err)
	return clients
}

func getVM(ctx context.Context, clients *Clients) error {
	_, err := clients.VMs.Get(ctx, "group", "vm", nil)
	return Classify(err)
}

func TestAnswersAreClassifiedAndRetriedWithinBounds(t *testing.T) {
	failure := func(code string) string { return `{"error": {"code": "` + code + `", "message": "two\nlines"}}` }
	for name, tc := range map[string]struct {
		answer   wire
		reason   providers.Reason
		text     string
		requests int
	}{
		"not found":      {wire{status: 404, body: failure("NotFound")}, providers.CloudRefused, "NotFound: two lines", 1},
		"not registered": {wire{status: 409, body: failure("MissingSubscriptionRegistration")}, providers.CloudRefused, "MissingSubscriptionRegistration: two lines", 1},
		"outage":         {wire{status: 502, body: "<html>"}, providers.CloudUnavailable, "HTTP status Bad Gateway", 5},
		"throttled":      {wire{status: 429, header: http.Header{"Retry-After": {"7"}}, body: failure("Slow")}, providers.Throttled, "Slow: two lines", 5},
		"for long":       {wire{status: 429, header: http.Header{"Retry-After": {"600"}}, body: failure("Slow")}, providers.Throttled, "Slow: two lines", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				err := getVM(t.Context(), tc.answer.clients(t))
				require.EqualError(t, err, tc.text)
				assert.Equal(t, tc.reason, providers.ReasonOf(err))
				assert.Equal(t, tc.answer.status, Status(err))
				assert.Equal(t, tc.requests, tc.answer.requests)
				if name == "throttled" {
					assert.Equal(t, 4*7*time.Second, time.Since(began))
				}
			})
		})
	}
}

func TestEchoedSecretsAreRemoved(t *testing.T) {
	token, data, bearer := "abcdef.0123456789abcdef", strings.Repeat("I2Nsb3Vk", 40), "eyJhbGciOiJSUzI1NiJ9.e30.c2lnbmF0dXJl" //nolint:gosec // Made up.
	answer := wire{status: 400, body: `{"code": "Bad", "message": "` + token + ` ` + bearer + `", "details": [{"code": "Data", "message": "'` + data + `'"}]}`}
	err := getVM(t.Context(), answer.clients(t))
	require.EqualError(t, err, "Bad: [redacted] [redacted] Data: '[redacted]'")
	var raw *azcore.ResponseError
	assert.NotErrorAs(t, err, &raw, "it holds the request")
	assert.EqualError(t, Failure("Bad", "token="+token), "Bad: token=[redacted]")
}

func TestCallsKeepToTheSubscriptionsBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := wire{status: 200, body: "{}"}
		clients, began := answer.clients(t), time.Now()
		for range 300 {
			require.NoError(t, getVM(t.Context(), clients))
		}
		assert.InDelta(t, 4, time.Since(began).Seconds(), 0.01, "250 less a margin and a reserve of 25 each at once, then 25 a second")

		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		assert.Equal(t, providers.Throttled, providers.ReasonOf(getVM(ctx, clients)))
		assert.Equal(t, 300, answer.requests)
	})
}

func TestCallsDrawOnTheirProvidersBucket(t *testing.T) {
	for call, want := range map[string][]string{
		"PUT Compute/virtualMachines/a":              {bucketVMPut, bucketWrite},
		"PUT Compute/virtualMachines/a/extensions/b": {bucketVMUpdate, bucketWrite},
		"DELETE Compute/virtualMachines/a":           {bucketVMDelete, bucketDelete},
		"GET Compute/virtualMachines":                {bucketVMList, bucketRead},
		"GET Compute/locations/eastus/operations/1":  {bucketPoll, bucketRead},
		"GET Compute/skus":                           {bucketRead},
		"DELETE Network/networkInterfaces/a":         {bucketNetworkWrite, bucketDelete},
		"PUT ContainerService/managedClusters/a":     {bucketWrite},
	} {
		method, resource, _ := strings.Cut(call, " ")
		assert.Equal(t, want, callOf(method, "/subscriptions/s/providers/Microsoft."+resource).Buckets, call)
	}
}
