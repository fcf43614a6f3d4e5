package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"sawmill.dev/sawmill/client/rollout"
	"sawmill.dev/sawmill/client/rollout/internal/kubefake"
	"sawmill.dev/sawmill/internal/sleep"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	tick     = 5 * time.Second
	bootTime = 15 * time.Second
)

// world is a cluster with the pool "web", and its cloud, on a fake clock.
type world struct {
	t    *testing.T
	kube client.WithWatch

	mu sync.Mutex
	cloud
	serverDown bool
	// controller acts at each tick, under the lock.
	controller func()
	// fewest and most are the extremes of the machines with a Node that are not ending.
	fewest, most int
	processes    int
}

func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, kube: kubefake.New(), cloud: cloud{image: "v1"}, controller: func() {}}
		go func() {
			for sleep.For(t.Context(), tick) == nil {
				w.locked(w.step)
			}
		}()
		time.Sleep(time.Millisecond) // The test's timers then never coincide with a tick.
		test(w)
	})
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) step() {
	w.fill()
	w.controller()
	w.machines = slices.DeleteFunc(w.machines, func(m *machine) bool {
		gone := !m.ending.IsZero() && time.Since(m.ending) >= tick
		if gone && m.registered {
			assert.NoError(w.t, w.kube.Delete(w.t.Context(), kubefake.Node(m.name)))
		}
		return gone
	})
	serving := 0
	for _, m := range w.machines {
		if !m.registered && m.image != "broken" && time.Since(m.launched) >= bootTime {
			w.register(m)
		}
		if m.registered && m.ending.IsZero() {
			serving++
		}
	}
	w.fewest, w.most = min(w.fewest, serving), max(w.most, serving)
}

func (w *world) register(m *machine) {
	m.registered = true
	w.create(kubefake.Node(m.name))
}

// settle registers the first machines, each with a pod.
func (w *world) settle() {
	for _, m := range w.machines {
		w.register(m)
		w.create(kubefake.Pod("on-"+m.name, m.name, m.name, 100*time.Hour))
	}
	w.fewest, w.most = len(w.machines), len(w.machines)
}

// addGroups makes groups of the given sizes, and then changes their image. Each has the given zones, else its own.
func (w *world) addGroups(image string, sizes []int, zones ...string) {
	w.locked(func() {
		for i, size := range sizes {
			group := &sawmillv1.NodeGroup{Name: fmt.Sprint("g", i), Zones: zones, Sizes: &sawmillv1.GroupSizes{Desired: int32(size), Max: int32(size) + 5}}
			if zones == nil {
				group.Zones = []string{fmt.Sprint("z", i)}
			}
			w.groups = append(w.groups, group)
		}
		w.fill()
		w.settle()
		w.image = image
	})
}

func (w *world) create(object client.Object) {
	assert.NoError(w.t, w.kube.Create(w.t.Context(), object))
}

func (w *world) exists(object client.Object) bool {
	return w.kube.Get(w.t.Context(), client.ObjectKeyFromObject(object), object) == nil
}

func (w *world) editNode(name string, edit func(*corev1.Node)) {
	node := w.node(name)
	edit(node)
	status := node.Status
	require.NoError(w.t, w.kube.Update(w.t.Context(), node))
	node.Status = status
	require.NoError(w.t, w.kube.Status().Update(w.t.Context(), node))
}

func (w *world) node(name string) *corev1.Node {
	node := kubefake.Node(name)
	assert.True(w.t, w.exists(node), name)
	return node
}

func (w *world) podsOn(node string) []corev1.Pod {
	var pods corev1.PodList
	assert.NoError(w.t, w.kube.List(w.t.Context(), &pods, client.MatchingFields{"spec.nodeName": node}))
	return pods.Items
}

func attachment(node string) *storagev1.VolumeAttachment {
	return &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec:       storagev1.VolumeAttachmentSpec{NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("pv-" + node)}},
	}
}

// census counts the machines that are not ending, by "group image".
func (w *world) census() map[string]int {
	counts := map[string]int{}
	w.locked(func() {
		for _, m := range w.machines {
			if m.ending.IsZero() {
				counts[strings.TrimSpace(m.group+" "+m.image)]++
			}
		}
	})
	return counts
}

func (w *world) snapshot() (fewest, most, launches int) {
	w.locked(func() { fewest, most, launches = w.fewest, w.most, w.launches })
	return fewest, most, launches
}

// requireNoMarks requires that no trace of a rollout is left, but on the nodes named.
func (w *world) requireNoMarks(except ...string) {
	w.t.Helper()
	var nodes corev1.NodeList
	var leases coordinationv1.LeaseList
	require.NoError(w.t, errors.Join(w.kube.List(w.t.Context(), &nodes), w.kube.List(w.t.Context(), &leases)))
	require.Empty(w.t, leases.Items)
	for _, node := range nodes.Items {
		if !slices.Contains(except, node.Name) {
			require.Equal(w.t, "map[] map[] [] false", fmt.Sprint(node.Labels, node.Annotations, node.Spec.Taints, node.Spec.Unschedulable), node.Name)
		}
	}
	w.locked(func() {
		require.Empty(w.t, w.holder)
		for _, group := range w.groups {
			require.Len(w.t, w.members(group.GetName()), int(group.GetSizes().GetDesired()))
		}
	})
}

var errKilled = errors.New("killed")

// process is one sawmillctl. Once it is killed, none of its calls arrives.
type process struct {
	*world
	*rollout.Manager
	// lives is how many more writes it makes. The last is made, but its answer is lost.
	lives atomic.Int64
	// leaseless fails its writes to the Lease, and nothing else.
	leaseless atomic.Bool
}

func (p *process) call(ctx context.Context, writes bool, do func() error) error {
	if p.lives.Load() <= 0 {
		return errKilled
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := do(); !writes || p.lives.Add(-1) > 0 {
		return err
	}
	return errKilled
}

func (w *world) start() *process { return w.startIn("blue") }

func (w *world) startIn(cluster string) *process {
	p := &process{world: w}
	p.lives.Store(1 << 30)
	w.locked(func() { w.processes++ })
	kube := interceptor.NewClient(w.kube, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return p.call(ctx, false, func() error { return c.Get(ctx, key, o) })
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return p.call(ctx, true, func() error { return c.Create(ctx, o, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			lease, renews := o.(*coordinationv1.Lease)
			if renews && p.leaseless.Load() {
				return apierrors.NewServiceUnavailable("no Lease today")
			}
			if stored := (&coordinationv1.Lease{}); renews && c.Get(ctx, client.ObjectKeyFromObject(o), stored) == nil {
				renews = maps.Equal(stored.Annotations, lease.Annotations)
			}
			return p.call(ctx, !renews, func() error { return c.Update(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return p.call(ctx, true, func() error { return c.Patch(ctx, o, patch) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return p.call(ctx, true, func() error { return c.Delete(ctx, o, options...) })
		},
		SubResourceCreate: func(ctx context.Context, c client.Client, name string, o, sub client.Object, _ ...client.SubResourceCreateOption) error {
			return p.call(ctx, true, func() error { return c.SubResource(name).Create(ctx, o, sub) })
		},
	})
	p.Manager = rollout.New(rollout.Config{
		Cluster: cluster, Kube: kube, Groups: sawmillv1.NewNodeGroupServiceClient(server{p}), Runner: fmt.Sprint("process-", w.processes),
	})
	return p
}

func (p *process) run(request rollout.Request) error { return p.runUntil(p.t.Context(), request) }

func (p *process) runUntil(ctx context.Context, request rollout.Request) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	request.Pool = "web"
	plan, err := p.Plan(ctx, request)
	if err != nil {
		return err
	}
	return p.Run(ctx, plan)
}

func (p *process) background(request rollout.Request) <-chan error {
	done := make(chan error, 1)
	go func() { done <- p.run(request) }()
	return done
}

func (p *process) abort() error {
	plan, err := p.PlanAbort(p.t.Context(), rollout.Request{Pool: "web"})
	if err != nil {
		return err
	}
	return p.Abort(p.t.Context(), plan)
}

func (w *world) state() string {
	plan, err := w.start().Plan(w.t.Context(), rollout.Request{Pool: "web"})
	require.NoError(w.t, err)
	if plan.Rollout == nil {
		return "none"
	}
	return plan.Rollout.State
}

// atEachWrite runs a history again and again, killing its first process one write later each time, until that survives.
func atEachWrite(t *testing.T, history func(w *world, doomed *process) (killed bool)) {
	t.Helper()
	for lives, killed := int64(1), true; killed && !t.Failed(); lives++ {
		t.Run(fmt.Sprint(lives), func(t *testing.T) {
			inWorld(t, func(w *world) {
				doomed := w.start()
				doomed.lives.Store(lives)
				killed = history(w, doomed)
				require.True(w.t, killed || lives > 5, "the history is too short to show anything")
			})
		})
	}
}
