package rollout_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client/rollout"
	"sawmill.dev/sawmill/client/rollout/internal/kubefake"
)

// ownBudgets has a window at noon, which the fake clock does not reach.
const ownBudgets = `[{"nodes":"1"},{"duration":"1h","nodes":"0","schedule":"0 12 * * *"}]`

func object(format string, args ...any) *unstructured.Unstructured {
	parsed := &unstructured.Unstructured{}
	if err := parsed.UnmarshalJSON(fmt.Appendf(nil, format, args...)); err != nil {
		panic(err)
	}
	return parsed
}

func nodeClass(image string) *unstructured.Unstructured {
	return object(`{"apiVersion": "test.example/v1", "kind": "TestNodeClass", "metadata": {"name": "class"}, "spec": {"image": %q}}`, image)
}

func nodePool(name, budgets string) *unstructured.Unstructured {
	return object(`{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": %q}, "spec": {"disruption": {"budgets": %s},
		"template": {"spec": {"nodeClassRef": {"group": "test.example", "kind": "TestNodeClass", "name": "class"}}}}}`, name, budgets)
}

func change(objects ...*unstructured.Unstructured) rollout.Request {
	return rollout.Request{Change: objects, Settings: map[string]string{"surge": "2", "node-timeout": "2m"}}
}

// field returns a part of a NodePool as JSON.
func (w *world) field(name string, path ...string) string {
	stored := nodePool(name, "[]")
	assert.True(w.t, w.exists(stored))
	value, _, _ := unstructured.NestedFieldNoCopy(stored.Object, path...)
	text, err := json.Marshal(value)
	assert.NoError(w.t, err) //nolint:testifylint // It may run outside the test's goroutine.
	return string(text)
}

func (w *world) allowed(name string) int {
	stored, typed := nodePool(name, "[]"), &karpv1.NodePool{}
	assert.True(w.t, w.exists(stored))
	assert.NoError(w.t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, typed)) //nolint:testifylint // It may run outside the test's goroutine.
	return typed.MustGetAllowedDisruptions(clock.RealClock{}, 10, karpv1.DisruptionReasonDrifted)
}

func (w *world) requireOwnBudgets(name, want string) {
	w.t.Helper()
	require.JSONEq(w.t, want, w.field(name, "spec", "disruption", "budgets"))
	require.NotContains(w.t, w.field(name, "metadata"), "sawmill.dev")
}

// core plays Karpenter and the shim. It replaces drifted nodes, new before old, as far as the budgets allow.
type core struct {
	*world
	// replacements maps a drifted claim to the claim that is to take its place.
	replacements map[string]string
	made         int
}

// addNodePool makes the NodePool "web", and "sibling", which shares its class and has no node.
func (w *world) addNodePool(size int) {
	c := &core{world: w, replacements: map[string]string{}}
	w.locked(func() {
		for _, o := range []client.Object{nodeClass("v1"), nodePool("web", ownBudgets), nodePool("sibling", ownBudgets)} {
			w.create(o)
		}
		for range size {
			c.newClaim()
		}
		c.step()
		w.settle()
		c.step()
		w.controller = c.step
	})
}

func (c *core) newClaim() string {
	c.made++
	name := fmt.Sprint("web-", c.made)
	c.create(&karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{karpv1.NodePoolLabelKey: "web"}}})
	return name
}

func (c *core) step() {
	ctx, class := c.t.Context(), nodeClass("")
	assert.True(c.t, c.exists(class))
	image, _, _ := unstructured.NestedString(class.Object, "spec", "image")
	class.Object["status"] = map[string]any{"conditions": []any{map[string]any{
		"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[image != "missing"], "message": "no such image", "observedGeneration": class.GetGeneration(),
	}}}
	assert.NoError(c.t, c.kube.Update(ctx, class))

	var claims karpv1.NodeClaimList
	assert.NoError(c.t, c.kube.List(ctx, &claims))
	claimed, ready := map[*machine]bool{}, map[string]bool{}
	for i := range claims.Items {
		claim := &claims.Items[i]
		if claim.Status.ProviderID == "" && c.soldOut {
			c.create(&corev1.Event{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: claim.Name}, InvolvedObject: corev1.ObjectReference{Name: claim.Name},
				Type: corev1.EventTypeWarning, Message: "insufficient capacity",
			})
			assert.NoError(c.t, c.kube.Delete(ctx, claim)) //nolint:testifylint // It may run outside the test's goroutine.
			continue
		}
		if claim.Status.ProviderID == "" && image == "unlaunchable" {
			claim.StatusConditions().SetUnknownWithReason(karpv1.ConditionTypeLaunched, "LaunchFailed", "no type suits it")
			assert.NoError(c.t, c.kube.Update(ctx, claim)) //nolint:testifylint // It may run outside the test's goroutine.
			continue
		}
		if claim.Status.ProviderID == "" {
			claim.Status.ProviderID = c.launch("", "a", image).id()
		}
		m := c.machine(claim.Status.ProviderID)
		claimed[m], ready[claim.Name] = true, m.registered
		claim.Status.Conditions = nil
		if m.registered {
			claim.StatusConditions().SetTrue(karpv1.ConditionTypeInitialized)
		}
		if m.image != image && image != "missing" {
			claim.StatusConditions().SetTrue(karpv1.ConditionTypeDrifted)
		}
		assert.NoError(c.t, c.kube.Update(ctx, claim)) //nolint:testifylint // It may run outside the test's goroutine.
	}
	for _, m := range c.machines {
		if !claimed[m] && m.ending.IsZero() {
			m.ending = time.Now()
		}
	}
	for _, claim := range claims.Items {
		replacement, begun := c.replacements[claim.Name]
		switch {
		case begun && ready[replacement]:
			assert.NoError(c.t, c.kube.Delete(ctx, &claim)) //nolint:testifylint // It may run outside the test's goroutine.
			delete(c.replacements, claim.Name)
		case !begun && c.canDisrupt(&claim) && len(c.replacements) < c.allowed("web"):
			c.replacements[claim.Name] = c.newClaim()
		}
	}
}

func (c *core) canDisrupt(claim *karpv1.NodeClaim) bool {
	return claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted) && claim.Annotations[karpv1.DoNotDisruptAnnotationKey] == "" &&
		!slices.ContainsFunc(c.podsOn(c.machine(claim.Status.ProviderID).name), func(pod corev1.Pod) bool { return c.exists(kubefake.Budget(pod.Labels["app"], "")) })
}

func TestANodePoolRollsWhereverTheRunnerIsKilled(t *testing.T) {
	const newBudgets = `[{"nodes":"20%"}]`
	atEachWrite(t, func(w *world, doomed *process) bool {
		w.addNodePool(3)
		request := change(nodeClass("v2"), nodePool("web", newBudgets))
		killed := doomed.run(request) != nil
		require.NoError(w.t, w.start().run(request))
		time.Sleep(2 * tick)
		require.Equal(w.t, map[string]int{"v2": 3}, w.census())
		w.requireCapacity(3, 6, 7)
		w.requireNoMarks()
		w.requireOwnBudgets("web", newBudgets)
		w.requireOwnBudgets("sibling", ownBudgets)
		return killed
	})
}

func TestABrokenClassLaunchesOneMachineWhereverTheRunnerIsKilled(t *testing.T) {
	atEachWrite(t, func(w *world, doomed *process) bool {
		w.addNodePool(2)
		request := change(nodeClass("broken"))
		killed := errors.Is(doomed.run(request), errKilled)
		require.ErrorContains(w.t, w.start().run(request), "machine test:///n03 of claim web-trial-")
		time.Sleep(time.Minute)
		require.Equal(w.t, map[string]int{"v1": 2, "broken": 1}, w.census())
		require.Zero(w.t, w.allowed("web")+w.allowed("sibling"))

		back, err := w.start().Plan(w.t.Context(), rollout.Request{Pool: "web", Change: change(nodeClass("v1")).Change})
		require.NoError(w.t, err)
		require.Zero(w.t, back.Going, "the nodes are drifted only from the broken class")
		require.NoError(w.t, w.start().run(change(nodeClass("v1"))))
		time.Sleep(tick)
		require.Equal(w.t, map[string]int{"v1": 2}, w.census())
		w.requireOwnBudgets("web", ownBudgets)
		w.requireOwnBudgets("sibling", ownBudgets)
		return killed
	})
}

func TestAChangeIsTriedEvenIfNoNodeShowsAsOutdatedYet(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNodePool(1)
		class := nodeClass("v1")
		require.NoError(w.t, unstructured.SetNestedField(class.Object, "other", "spec", "subnet"))
		for range 2 { // The second time, it is no change.
			require.NoError(w.t, w.start().run(change(class)))
			w.requireCapacity(1, 2, 2)
		}
	})
}

func TestANodePoolStopsWithTheCause(t *testing.T) {
	for image, want := range map[string]string{"missing": "TestNodeClass class is not ready: no such image", "v2": "insufficient capacity"} {
		inWorld(t, func(w *world) {
			w.addNodePool(1)
			w.locked(func() { w.soldOut = true })
			began := time.Now()
			require.ErrorContains(w.t, w.start().run(change(nodeClass(image))), want)
			require.Less(w.t, time.Since(began), time.Minute)
			require.Zero(w.t, w.allowed("web"))

			require.NoError(w.t, w.start().abort())
			w.requireOwnBudgets("web", ownBudgets)
			w.requireNoMarks()
		})
	}
}

func TestATrialWithoutAMachineDoesNotStayToHaltTheCluster(t *testing.T) {
	for _, timeout := range []string{"5s", "15m"} {
		inWorld(t, func(w *world) {
			w.addNodePool(1)
			request, began := change(nodeClass("unlaunchable")), time.Now()
			request.Settings["node-timeout"] = timeout
			require.ErrorContains(w.t, w.start().run(request), "no type suits it")
			require.Less(w.t, time.Since(began), time.Minute)
			var trials karpv1.NodeClaimList
			require.NoError(w.t, w.kube.List(w.t.Context(), &trials, client.HasLabels{"sawmill.dev/trial"}))
			require.Empty(w.t, trials.Items)
			require.Zero(w.t, w.allowed("web"))
		})
	}
}

func TestAPauseHoldsANodePoolThatHasNoRunner(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNodePool(8)
		first := w.start()
		done := first.background(change(nodeClass("v2")))
		time.Sleep(time.Minute)
		first.lives.Store(0)
		require.ErrorIs(w.t, <-done, errKilled)
		require.Equal(w.t, 2, w.allowed("web"), "the surge outranks the pool's own budget")
		require.Contains(w.t, w.field("web", "spec"), `{"duration":"1h","nodes":"0","schedule":"0 12 * * *"}`, "but not its window")

		require.NoError(w.t, w.start().Pause(w.t.Context(), "web"))
		time.Sleep(5 * time.Minute)
		require.Positive(w.t, w.census()["v1"])

		edited := nodePool("web", "[]")
		require.True(w.t, w.exists(edited))
		edited.Object["spec"] = nodePool("web", `[{"nodes":"0"}]`).Object["spec"]
		require.NoError(w.t, w.kube.Update(w.t.Context(), edited))
		_, err := w.start().Resume(w.t.Context(), "web")
		require.NoError(w.t, err)
		require.Equal(w.t, 8, w.census()["v2"])
		w.requireOwnBudgets("web", `[{"nodes":"0"}]`)
	})
}

func TestANodePoolsBlockedPodIsForcedOnlyAfterTheGracePeriod(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNodePool(1)
		w.create(kubefake.Budget("n01", "n01"))
		request := change(nodeClass("v2"))
		request.Settings["force-eviction-grace-period"] = "5m"
		done := w.start().background(request)
		time.Sleep(5 * time.Minute)
		require.Len(w.t, w.podsOn("n01"), 1)
		require.NoError(w.t, <-done)
		require.Equal(w.t, 1, w.census()["v2"])
	})
}

func TestANodePoolRefusesWhatItCannotHonour(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNodePool(1)
		require.ErrorContains(w.t, w.start().run(change(nodePool("sibling", "[]"))), "NodePool sibling does not belong in this rollout")
		require.ErrorContains(w.t, w.start().run(rollout.Request{Goal: rollout.Scale, Size: 2}), "has no size to set")
		require.ErrorContains(w.t, w.start().run(rollout.Request{Strategy: "roling"}), `did you mean "rolling"?`)
		w.requireNoMarks()
	})
}

func TestADecommissionedNodePoolLaunchesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNodePool(5)
		first := w.start()
		done := first.background(rollout.Request{Goal: rollout.Decommission, Settings: map[string]string{"surge": "1"}})
		time.Sleep(time.Second)
		require.NoError(w.t, w.start().abort())
		require.Error(w.t, <-done)
		require.Equal(w.t, "null", w.field("web", "spec", "limits"))

		require.NoError(w.t, w.start().run(rollout.Request{Goal: rollout.Decommission}))
		require.Empty(w.t, w.census())
		require.JSONEq(w.t, `{"cpu": "0"}`, w.field("web", "spec", "limits"))
		w.requireOwnBudgets("web", ownBudgets)
	})
}

func TestAnAbortGivesAStaticNodePoolItsReplicasBack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNodePool(1)
		static := nodePool("web", "[]")
		require.True(w.t, w.exists(static))
		require.NoError(w.t, unstructured.SetNestedField(static.Object, int64(1), "spec", "replicas"))
		require.NoError(w.t, w.kube.Update(w.t.Context(), static))

		err := w.start().run(rollout.Request{Goal: rollout.Scale, Size: 3, Settings: map[string]string{"node-timeout": "1m"}})
		require.ErrorContains(w.t, err, "gave up waiting for 3 Ready nodes")
		require.Equal(w.t, "3", w.field("web", "spec", "replicas"))

		require.NoError(w.t, w.start().abort())
		require.Equal(w.t, "1", w.field("web", "spec", "replicas"))
	})
}
