package resolve_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/resolve"
	"sawmill.dev/sawmill/providers/aws/internal/rights"
	"sawmill.dev/sawmill/providers/internal/readiness"
	"sawmill.dev/sawmill/sim/awssim"
)

func TestPlainClassIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		class, cluster := w.class(``), w.Cluster("blue")
		state, resolved := w.state(class), w.ready(class)
		var want []providers.Condition
		for _, name := range nodeclass.Kind().ReadinessConditions {
			want = append(want, providers.Condition{Type: name, Status: providers.ConditionTrue, Reason: name})
		}
		assert.Equal(t, want, state.Conditions)
		assert.Equal(t, resolved.DriftHash(string(cluster.CA)), state.Hash)
		assert.Equal(t, nodeclass.HashVersion, state.HashVersion)
		assert.Equal(t, resolved.Status(), w.status(class))
		assert.Equal(t, nodeclass.Cluster{
			Name: "blue", Endpoint: cluster.Endpoint, CABundle: string(cluster.CA), Version: "1.35", ServiceCIDR: "10.100.0.0/16",
		}, resolved.Cluster)
	})
}

func TestWrongSpecAsksNoCloudAndKeepsTheStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		class := w.class(`userdata: x`)
		class.Status = []byte(`{"instanceProfile":"kept","subnets":[{"id":"subnet-1","zone":"a"}],"conditions":[]}`)
		state := w.state(class)
		conditions := unmet(state)
		assert.Len(t, conditions, 7)
		assert.Equal(t, "False InvalidSpec", conditions[nodeclass.ValidationSucceeded])
		assert.Equal(t, "Unknown AwaitingReconciliation", conditions[nodeclass.SubnetsReady])
		assert.Equal(t, w.refusal(class, providers.InvalidNodeClass).Error(), state.Conditions[6].Message)
		assert.JSONEq(t, `{"instanceProfile":"kept","subnets":[{"id":"subnet-1","zone":"a"}]}`, string(state.Status))
		assert.Empty(t, state.Hash)
		assert.Empty(t, w.Calls())
	})
}

func TestCloudThatCannotBeAskedIsUnknown(t *testing.T) {
	for _, code := range []string{"InternalError", "RequestLimitExceeded", "AuthFailure"} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			w.made(w.AddCapacityReservation(awssim.CapacityReservation{ID: "cr-1", InstanceType: "m5.large", Count: 1}))
			class := w.class(`{capacityReservationSelectorTerms: [{id: cr-1}], placementGroupSelector: {name: racks}}`)
			class.Status = w.state(class).Status
			w.restart(resolve.ClusterConfig{})
			mend := w.Inject(awssim.Fault{Code: code})

			state := w.state(class)
			for _, condition := range state.Conditions {
				assert.Equal(t, providers.ConditionUnknown, condition.Status, "%s: %v", code, condition)
			}
			assert.JSONEq(t, string(class.Status), string(state.Status))
			assert.Equal(t, state, w.state(class), "a repeated failure must not rewrite the status")
			require.ErrorContains(t, w.refusal(class, providers.NodeClassReadinessUnknown), code)

			mend()
			w.made(w.AddPlacementGroup(awssim.PlacementGroup{Name: "racks", Strategy: "spread"}))
			assert.Empty(t, unmet(w.state(class)))
		})
	}
}

func TestConfigOutranksTheClusterWhichOutranksEKS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.restart(resolve.ClusterConfig{Endpoint: "https://configured", KubernetesVersion: "1.33"})
		w.info = providers.ClusterInfo{CABundle: "told", KubernetesVersion: "1.34", DNSIP: netip.MustParseAddr("fd00::a")}
		want := nodeclass.Cluster{Name: "blue", Endpoint: "https://configured", CABundle: "told", Version: "1.33", DNSIP: w.info.DNSIP, IPv6: true}
		assert.Equal(t, want, w.ready(w.class(`amiSelectorTerms: [{alias: bottlerocket@latest}]`)).Cluster)
		assert.Zero(t, w.Calls()["DescribeCluster"])

		want.ServiceCIDR = "10.100.0.0/16"
		assert.Equal(t, want, w.ready(w.class(``)).Cluster)
	})
}

func TestServiceCIDRDecidesTheFamilyWithoutADNSAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		require.NoError(t, w.AddCluster(awssim.Cluster{Name: "blue", ServiceCIDR: "fd00::/108"}))
		assert.Equal(t, "fd00::/108", w.made(w.blue.ServiceCIDR(t.Context())))
		assert.True(t, w.ready(w.class(``)).Cluster.IPv6)
		assert.Equal(t, 1, w.Calls()["DescribeCluster"])
	})
}

func TestClusterUnknownToEKS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.blue = w.account.Cluster(resolve.ClusterConfig{
			Name: "nowhere", Endpoint: "https://e", CABundle: "ca", KubernetesVersion: "1.35", Allow: rights.Allow{Everything: true},
		})
		assert.Contains(t, w.notReady(w.class(``), nodeclass.ValidationSucceeded, "ClusterCIDRResolutionFailed"), `"nowhere"`)
	})
}

func TestMalformedVersionIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.info.KubernetesVersion = "latest"
		require.ErrorContains(t, w.refusal(w.class(``), providers.InvalidRequest), "like 1.34")
		_, err := w.blue.State(t.Context(), w.class(``), w.info)
		assert.Equal(t, providers.InvalidRequest, providers.ReasonOf(err))
	})
}

func TestValidationErrorDecidesTheCondition(t *testing.T) {
	denied := readiness.WithReason("CreateFleetAuthCheckFailed", providers.Errorf(providers.CloudRefused, "denied"))
	for _, tc := range []struct {
		err       error
		condition string
		launch    providers.Reason
	}{
		{providers.Errorf(providers.InvalidNodeClass, "bad"), "False ValidationFailed", providers.InvalidNodeClass},
		{denied, "False CreateFleetAuthCheckFailed", providers.NodeClassNotReady},
		{providers.Errorf(providers.Throttled, "slow"), "Unknown CloudUnavailable", providers.NodeClassReadinessUnknown},
		{errors.New("odd"), "Unknown CloudUnavailable", providers.NodeClassReadinessUnknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			w.restart(resolve.ClusterConfig{Validate: func(context.Context, *nodeclass.Resolved) error { return tc.err }})
			assert.Equal(t, map[string]string{nodeclass.ValidationSucceeded: tc.condition}, unmet(w.state(w.class(``))))
			assert.ErrorIs(t, w.refusal(w.class(``), tc.launch), tc.err)
		})
	}
}

func TestVerdictsAreRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		var runs atomic.Int32
		w.restart(resolve.ClusterConfig{Validate: func(context.Context, *nodeclass.Resolved) error {
			if runs.Add(1) == 1 {
				return providers.Errorf(providers.CloudRefused, "denied")
			}
			return nil
		}})
		class := w.class(``)
		w.notReady(class, nodeclass.ValidationSucceeded, "ValidationFailed")
		time.Sleep(15 * time.Second)
		w.ready(class)

		require.NoError(t, w.SetFreeAddresses(w.ready(class).Subnets[0].ID, 1))
		time.Sleep(20 * time.Minute)
		w.state(class)
		assert.EqualValues(t, 2, runs.Load(), "counts and their order are no reason to validate again")

		w.AddSecurityGroup(awssim.SecurityGroup{Name: "new", Tags: discovery()})
		time.Sleep(time.Minute)
		w.state(class)
		assert.EqualValues(t, 3, runs.Load())
	})
}

func TestSelectedTouchesNeitherIAMNorTheHook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.restart(resolve.ClusterConfig{Validate: func(context.Context, *nodeclass.Resolved) error { return errors.New("called") }})
		selected, err := w.blue.Selected(t.Context(), w.class(`role: missing`), w.info)
		require.NoError(t, err)
		assert.Len(t, selected.Subnets, 3)
		assert.NotEmpty(t, selected.Hash)
		assert.Zero(t, w.Calls()["GetInstanceProfile"])
	})
}

func TestUnreadableStatusIsIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		class := w.class(``)
		for _, status := range []string{`[`, `{"subnets":7}`, `{"instanceProfile":"no such/name"}`} {
			class.Status = json.RawMessage(status)
			assert.Empty(t, unmet(w.state(class)), status)
		}
	})
}

func TestEKSIsAskedAgainOnlyForWhatCanHaveChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.info = providers.ClusterInfo{CABundle: "first", KubernetesVersion: "1.35"}
		for range 30 {
			assert.Empty(t, unmet(w.state(w.class(``))))
			time.Sleep(time.Minute)
		}
		assert.Equal(t, 1, w.Calls()["DescribeCluster"])

		require.NoError(t, w.AddCluster(awssim.Cluster{Name: "blue", Endpoint: "https://anew.invalid"}))
		w.info.CABundle = "second"
		assert.Equal(t, "https://anew.invalid", w.ready(w.class(``)).Cluster.Endpoint)
	})
}
