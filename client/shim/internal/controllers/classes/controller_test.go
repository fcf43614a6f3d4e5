package classes_test

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/controllers/classes"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/shimtest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const ready = `{"status": {"images": ["a"], "profile": "p", "size": 20000000}, "hash": "new", "hashVersion": "ours",
	"conditions": [{"type": "ImagesReady", "status": "True"}, {"type": "Ready", "status": "True", "reason": "Ready"}]}`

type rig struct {
	t        *testing.T
	cluster  *shimtest.Cluster
	server   *shimtest.Server
	kube     client.Client
	catalogs *catalog.Store
}

func newRig(t *testing.T, objects ...client.Object) *rig {
	t.Helper()
	r := &rig{t: t, cluster: shimtest.NewCluster(t, objects...), server: shimtest.NewServer(t)}
	r.kube = r.cluster
	r.cluster.AddClass()
	r.answer(ready)
	r.forgetCatalog()
	update := shimtest.Catalog("v1", shimtest.Type("small", 1))
	update.Generation = math.MaxInt64
	require.NoError(t, r.catalogs.Apply(update))
	return r
}

func (r *rig) forgetCatalog() {
	r.catalogs = catalog.NewStore(shimtest.Provider())
	r.catalogs.Follow([]*sawmillv1.NodeClass{{Kind: shimtest.Kind, Name: shimtest.ClassName, Uid: shimtest.ClassUID}})
}

func (r *rig) answer(text string) {
	response := &sawmillv1.ResolveNodeClassResponse{}
	require.NoError(r.t, protojson.Unmarshal([]byte(text), response))
	shimtest.Reply[*sawmillv1.ResolveNodeClassRequest](r.server, response)
}

func (r *rig) try() (time.Duration, error) {
	result, err := classes.New(classes.Config{
		Kind: r.cluster.Kind, Server: r.server.Client, Kube: r.kube, Classes: r.cluster.Classes, Catalogs: r.catalogs,
		ClusterInfo: r.cluster.ClusterInfo, Recorder: r.cluster,
	}).Reconcile(r.t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: shimtest.ClassName}})
	return result.RequeueAfter, err
}

func (r *rig) reconcile() time.Duration {
	next, err := r.try()
	require.NoError(r.t, err)
	return next
}

func TestAClassTurnsReadyWithItsCatalog(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile func(*rig)
		want      time.Duration
	}{
		"it comes": {func(r *rig) { _ = r.catalogs.Apply(shimtest.Catalog("v1", shimtest.Type("small", 1))) }, 7 * time.Second},
		"it fails": {func(r *rig) {
			r.catalogs.Fail(&sawmillv1.CatalogFailure{Kind: shimtest.Kind, Name: shimtest.ClassName, Generation: 1})
		}, 7 * time.Second},
		"it never comes": {func(*rig) {}, 45 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, start := newRig(t), time.Now()
				r.forgetCatalog()
				time.AfterFunc(7*time.Second, func() { tc.meanwhile(r) })
				r.reconcile()
				require.True(t, r.cluster.Class().Ready().IsTrue())
				require.Equal(t, tc.want, time.Since(start))

				r.forgetCatalog()
				r.reconcile()
				require.Equal(t, tc.want, time.Since(start), "a class that is ready waits for nothing")
			})
		})
	}
}

func TestOnlyANewSpecOrALostMarkIsReconciledAtOnce(t *testing.T) {
	r := newRig(t)
	fresh := r.cluster.Class()
	r.reconcile()
	controller, resolved := classes.New(classes.Config{Kind: r.cluster.Kind}), r.cluster.Class()
	require.False(t, controller.Concerns(event.UpdateEvent{ObjectOld: fresh.Object, ObjectNew: resolved.Object}), "its own writes")
	for name, edit := range map[string]func(nodeclass.Class){
		"spec":         func(c nodeclass.Class) { c.Generation++ },
		"finalizer":    func(c nodeclass.Class) { c.Finalizers = nil },
		"hash":         func(c nodeclass.Class) { delete(c.Annotations, shimtest.HashKey) },
		"hash version": func(c nodeclass.Class) { delete(c.Annotations, shimtest.HashVersionKey) },
	} {
		edited := resolved.Clone()
		edit(edited)
		require.True(t, controller.Concerns(event.UpdateEvent{ObjectOld: resolved.Object, ObjectNew: edited.Object}), name)
	}
}

func TestTheFinalizerWaitsForClaimsAndThenForTheServer(t *testing.T) {
	claim, others := shimtest.Claim("a"), shimtest.Claim("b")
	others.Spec.NodeClassRef.Name = "other"
	r := newRig(t, claim, others)
	r.reconcile()
	class := r.cluster.Class()
	require.Equal(t, []string{shimtest.Finalizer}, class.Finalizers)
	r.cluster.Classes.Memory.Observe(class.Key(), "small", "image-1", resource.MustParse("7Gi"))

	require.NoError(t, r.cluster.Delete(t.Context(), class.Object))
	require.Positive(t, r.reconcile())
	require.Empty(t, shimtest.Requests[*sawmillv1.ReleaseNodeClassRequest](r.server))
	require.Contains(t, r.cluster.Events()[0].Message, "1 left, such as a")

	require.NoError(t, r.cluster.Delete(t.Context(), claim))
	shimtest.Refuse[*sawmillv1.ReleaseNodeClassRequest](r.server, shimtest.Error("CLOUD_UNAVAILABLE", "away"))
	_, err := r.try()
	require.ErrorContains(t, err, "away")
	require.True(t, r.cluster.Reload(class.Object))

	shimtest.Reply[*sawmillv1.ReleaseNodeClassRequest](r.server, &sawmillv1.ReleaseNodeClassResponse{})
	r.reconcile()
	require.False(t, r.cluster.Reload(class.Object))
	released := shimtest.Requests[*sawmillv1.ReleaseNodeClassRequest](r.server)[1].GetNodeClass()
	require.Equal(t, "p", released.GetStatus().AsMap()["profile"])
	require.Len(t, shimtest.Requests[*sawmillv1.ResolveNodeClassRequest](r.server), 1, "resolving would create things again")

	r.reconcile()
	require.Empty(t, r.cluster.Classes.Memory.Of(class.Key()))
}
