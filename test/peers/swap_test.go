//go:build peers

package peers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/machine"
	"sawmill.dev/sawmill/test/internal/stack"
)

const (
	swapNodes = 20
	// rounds is how often the second provider must check drift and collect orphans.
	rounds = 3
)

func TestSwapUpstreamForSawmill(t *testing.T) {
	const elect = "--disable-leader-election=false"
	w := newSwap(t, elect)
	upstream := startUpstream(t, w.Stack, elect, "--leader-election-namespace=kube-system")
	w.provision(t)
	w.checkUntilSafe(t)
	w.standBy(t, upstream)
	w.leave(t, upstream)
	w.hideOrphans(t)
	w.takeOver(t, startSawmill(t, w.Stack))
	w.deleteOne(t)
	w.changeSpec(t)
}

func TestSwapDriftsAndCollectsWhatTheCheckForetold(t *testing.T) {
	w := newSwap(t)
	upstream := startUpstream(t, w.Stack)
	w.provision(t)
	w.declareUpstream(t)
	// Upstream believes what it has read of "latest" for a day.
	w.AWS.PublishRelease(machine.AL2023, "v20270101")
	require.NoError(t, w.Server.Start(t.Context()))
	report := w.check(t, migrate.Unsafe)
	foretold := map[string]string{}
	for _, claim := range report.Claims {
		if claim.Fate != migrate.Kept {
			require.Equal(t, migrate.Drifts, claim.Fate, claim.Name)
			foretold[claim.Name] = claim.Reason
		}
	}
	require.Len(t, foretold, swapNodes)
	require.Empty(t, report.Orphans)

	w.pauseDisruption(t)
	w.leave(t, upstream)
	require.ElementsMatch(t, w.orphans, w.check(t, migrate.Unsafe).Orphans)
	require.NoError(t, w.cluster.Shim.Start(t.Context()))
	w.awaitDrifted(t, foretold)
	for _, orphan := range w.orphans {
		w.awaitTerminated(t, orphan)
	}
	now := w.workload(t)
	require.ElementsMatch(t, identities(w.before), identities(now))
	for _, claim := range now.Claims {
		require.True(t, w.runs(claim.Status.ProviderID), claim.Name)
	}
}

func TestSwapSawmillForUpstream(t *testing.T) {
	w := newSwap(t)
	sawmill := startSawmill(t, w.Stack)
	w.provision(t)
	w.leave(t, sawmill)
	w.hideOrphans(t)
	unused := awssim.InstanceProfile{Name: "unused", Path: "/karpenter/" + w.AWS.Region() + "/" + clusterName + "/gone/"}
	require.NoError(t, w.AWS.AddInstanceProfile(unused))
	upstream := startUpstream(t, w.Stack)
	w.await(t, func(context.Context) error {
		if slices.Contains(w.profiles(), unused.Name) {
			return errors.New("upstream has not collected the unused instance profile")
		}
		return nil
	})
	w.takeOver(t, upstream)
	w.deleteOne(t)
	w.changeSpec(t)
}

// swap is a cluster that changes its provider. The fields hold what the first one left.
type swap struct {
	*stack.Stack
	cluster *stack.Cluster

	before       stack.Workload
	launched     int
	classProfile string
	allProfiles  []string
	// strays are claims whose instances become the orphans once the first provider has stopped.
	strays  []*karpv1.NodeClaim
	orphans []string
}

func newSwap(t *testing.T, shimArgs ...string) *swap {
	t.Helper()
	s := startIdle(t, stack.Config{Shim: stack.ShimConfig{Args: shimArgs}, BeforeServer: func(cloud *awssim.Cloud, config *clouds.ServerConfig) error {
		config.Accounts[0].AWS.More = clouds.Settings{"refreshInterval": "2s"}
		config.Clusters[0].AWS = clouds.Settings{"allow": clouds.Settings{"capacityReservations": []string{"cr-0swap"}}}
		_, err := cloud.AddCapacityReservation(awssim.CapacityReservation{ID: "cr-0swap", InstanceType: "m5.large", Count: 5})
		return err
	}})
	return &swap{Stack: s, cluster: s.Clusters[clusterName]}
}

// provision has the first provider run the workload.
func (w *swap) provision(t *testing.T) {
	t.Helper()
	deployment, err := stack.Example("deployment.yaml", clusterName)
	require.NoError(t, err)
	require.NoError(t, w.cluster.Apply(t.Context(), []byte(readFile(t, "testdata/swap.yaml"))))
	require.NoError(t, w.cluster.Apply(t.Context(), deployment))
	require.NoError(t, w.cluster.Scale(t.Context(), "web", swapNodes))
	w.before = w.awaitSettled(t)
	markets := keyed(w.before.Claims, func(claim karpv1.NodeClaim) string { return claim.Labels[karpv1.CapacityTypeLabelKey] })
	require.Contains(t, markets, karpv1.CapacityTypeReserved)
	require.Contains(t, markets, karpv1.CapacityTypeSpot)
	w.strays = w.launchStrays(t)
}

// leave stops the first provider, and notes what it left.
func (w *swap) leave(t *testing.T, first provider) {
	t.Helper()
	first.stop()
	for _, claim := range w.strays {
		w.patch(t, claim, `{"metadata":{"finalizers":null}}`)
		require.NoError(t, w.cluster.Client.Delete(t.Context(), claim))
		w.orphans = append(w.orphans, claim.Status.ProviderID)
	}
	w.launched, w.allProfiles = len(w.AWS.AllInstances()), w.profiles()
	w.classProfile = w.profileInStatus(t)
	require.Contains(t, w.allProfiles, w.classProfile)
}

// hideOrphans lets takeOver show them one by one.
func (w *swap) hideOrphans(t *testing.T) {
	t.Helper()
	for _, orphan := range w.orphans {
		require.NoError(t, w.AWS.HideInstance(orphan))
	}
}

// standBy runs the shim beside upstream, which holds the Lease, and stops it and the server again.
func (w *swap) standBy(t *testing.T, upstream provider) {
	t.Helper()
	require.NoError(t, w.cluster.Shim.Start(t.Context()))
	w.await(t, func(context.Context) error {
		if !strings.Contains(strings.ToLower(readFile(t, w.cluster.Shim.LogFile())), "attempting to acquire leader lease") {
			return errors.New("the shim is not campaigning")
		}
		return nil
	})
	w.awaitDriftChecks(t, upstream, -1)
	require.NotContains(t, strings.ToLower(readFile(t, w.cluster.Shim.LogFile())), "successfully acquired lease")
	require.Equal(t, upstream.hashVersion, w.class(t).GetAnnotations()[hashVersionAnnotation])
	w.cluster.Shim.Stop()
	w.Server.Stop()
}

// launchStrays launches machines that join no cluster. They are the youngest, so a collector
// that takes one has found every other machine old enough too.
func (w *swap) launchStrays(t *testing.T) []*karpv1.NodeClaim {
	t.Helper()
	stray := launchCase{Name: "stray", OS: opaque, Class: map[string]any{"amiFamily": "Custom"}}
	stray.Claim.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{}
	require.NoError(t, w.cluster.Client.Create(t.Context(), stray.nodeClass()))
	awaitReady(t, w.Stack, stray.Name)
	claims := make([]*karpv1.NodeClaim, rounds)
	for i := range claims {
		claims[i] = stray.nodeClaim()
		claims[i].Name += strconv.Itoa(i)
		require.NoError(t, w.cluster.Client.Create(t.Context(), claims[i]))
	}
	for _, claim := range claims {
		w.await(t, func(ctx context.Context) error {
			require.NoError(t, w.cluster.Client.Get(ctx, client.ObjectKeyFromObject(claim), claim))
			return stray.finished(claim)
		})
	}
	return claims
}

// takeOver waits for proof that the second provider has judged every node, and checks that it kept them.
func (w *swap) takeOver(t *testing.T, second provider) {
	t.Helper()
	w.awaitRestamped(t, second.hashVersion)
	for round, orphan := range w.orphans {
		require.NoError(t, w.AWS.ShowInstance(orphan))
		w.awaitTerminated(t, orphan)
		w.awaitDriftChecks(t, second, round)
		w.requireKept(t)
	}
	awaitReady(t, w.Stack, "default")
	assert.NotContains(t, readFile(t, second.logFile), "marking drifted")
	assert.Equal(t, w.classProfile, w.profileInStatus(t))
	assert.Equal(t, w.allProfiles, w.profiles())
}

func (w *swap) awaitRestamped(t *testing.T, version string) {
	t.Helper()
	w.await(t, func(context.Context) error {
		stamp := w.class(t).GetAnnotations()
		for _, claim := range w.workload(t).Claims {
			if stamp[hashVersionAnnotation] != version || claim.Annotations[hashVersionAnnotation] != version ||
				claim.Annotations[hashAnnotation] != stamp[hashAnnotation] {
				return fmt.Errorf("claim %s has %v and its class %v; want one hash of version %s", claim.Name, claim.Annotations, stamp, version)
			}
		}
		return nil
	})
}

// awaitDriftChecks touches every claim, which makes Karpenter ask its provider about drift.
func (w *swap) awaitDriftChecks(t *testing.T, p provider, round int) {
	t.Helper()
	answered := driftAnswers(t, p)
	for _, claim := range w.before.Claims {
		w.patch(t, claim.DeepCopy(), fmt.Sprintf(`{"metadata":{"annotations":{"example.com/round":"%d"}}}`, round))
	}
	w.await(t, func(context.Context) error {
		if more := driftAnswers(t, p) - answered; more < swapNodes {
			return fmt.Errorf("%v of %d drift checks have been answered", more, swapNodes)
		}
		return nil
	})
}

func (w *swap) requireKept(t *testing.T) {
	t.Helper()
	now := w.workload(t)
	require.NoError(t, now.Settled(swapNodes))
	require.ElementsMatch(t, identities(w.before), identities(now))
	require.Len(t, w.AWS.AllInstances(), w.launched, "instances ever launched")
	for _, claim := range now.Claims {
		require.Nil(t, claim.StatusConditions().Get(karpv1.ConditionTypeDrifted), claim.Name)
		require.True(t, w.runs(claim.Status.ProviderID), claim.Name)
	}
}

func identities(workload stack.Workload) (all []string) {
	for _, claim := range workload.Claims {
		all = append(all, fmt.Sprint(claim.UID, claim.Status.ProviderID, claim.Labels))
	}
	for _, node := range workload.Nodes {
		all = append(all, fmt.Sprint(node.UID, node.Labels))
	}
	for _, pod := range workload.Pods {
		all = append(all, string(pod.UID))
	}
	return all
}

func (w *swap) deleteOne(t *testing.T) {
	t.Helper()
	claim := &w.before.Claims[0]
	require.NoError(t, w.cluster.Client.Delete(t.Context(), claim.DeepCopy()))
	w.awaitTerminated(t, claim.Status.ProviderID)
	w.awaitSettled(t)
	assert.Len(t, w.AWS.AllInstances(), w.launched+1, "one instance replaces the deleted one")
}

// pauseDisruption makes drifted claims stay.
func (w *swap) pauseDisruption(t *testing.T) {
	t.Helper()
	pool := &karpv1.NodePool{}
	pool.Name = "default"
	w.patch(t, pool, `{"spec":{"disruption":{"budgets":[{"nodes":"0"}]}}}`)
}

func (w *swap) changeSpec(t *testing.T) {
	t.Helper()
	w.pauseDisruption(t)
	reasons := map[string]string{}
	for _, claim := range w.workload(t).Claims {
		reasons[claim.Name] = "NodeClassDrift"
	}
	require.Len(t, reasons, swapNodes)
	w.patch(t, w.cluster.NodeClass("default"), `{"spec":{"detailedMonitoring":true}}`)
	w.awaitDrifted(t, reasons)
}

// awaitDrifted waits until the pool's drifted claims, with their reasons, are exactly those given.
func (w *swap) awaitDrifted(t *testing.T, want map[string]string) {
	t.Helper()
	w.await(t, func(context.Context) error {
		reasons := map[string]string{}
		for _, claim := range w.workload(t).Claims {
			if drifted := claim.StatusConditions().Get(karpv1.ConditionTypeDrifted); drifted.IsTrue() {
				reasons[claim.Name] = drifted.Reason
			}
		}
		if !maps.Equal(reasons, want) {
			return fmt.Errorf("the drifted claims are %v; want %v", reasons, want)
		}
		return nil
	})
}
