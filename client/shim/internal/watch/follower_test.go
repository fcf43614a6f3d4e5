package watch_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/api/resource"

	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	"sawmill.dev/sawmill/client/shim/internal/shimtest"
	"sawmill.dev/sawmill/client/shim/internal/watch"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var key = nodeclass.KeyOf(shimtest.Ref())

// rig is a follower whose first stream has brought the catalog "v1", of one type.
type rig struct {
	*testing.T
	cluster  *shimtest.Cluster
	server   *shimtest.Server
	store    *catalog.Store
	follower *watch.Follower
	stream   *shimtest.Stream
	info     atomic.Pointer[sawmillv1.ClusterInfo]
	resumed  atomic.Int32
	elected  chan struct{}
	events   chan *sawmillv1.InstanceEvent
}

func run(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			T: t, cluster: shimtest.NewCluster(t), server: shimtest.NewServer(t), store: catalog.NewStore(shimtest.Provider()),
			elected: make(chan struct{}), events: make(chan *sawmillv1.InstanceEvent),
		}
		r.cluster.AddClass()
		r.follower = watch.New(watch.Config{
			Server: r.server.Client, Classes: r.cluster.Classes, Catalogs: r.store, ClusterInfo: r.info.Load,
			Inputs: r.cluster.Inputs, Elected: r.elected, OnEvent: func(e *sawmillv1.InstanceEvent) { r.events <- e },
			OnResume: func() { r.resumed.Add(1) },
		})
		var running sync.WaitGroup
		defer running.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		running.Go(func() { assert.NoError(t, r.follower.Start(ctx)) })
		r.reopened()
		require.NoError(t, r.stream.SendCatalog(shimtest.Catalog("v1", shimtest.Type("small", 1))))
		synctest.Wait()
		test(r)
	})
}

// reopened expects exactly one new stream, and returns its request.
func (r *rig) reopened() *sawmillv1.WatchRequest {
	r.cluster.Inputs.Notify()
	time.Sleep(8 * time.Second)
	require.Len(r, r.server.Streams, 1)
	r.stream = <-r.server.Streams
	return r.stream.Request
}

func (r *rig) served() int {
	types, err := r.store.Get(r.Context(), key, catalog.Revision{UID: shimtest.ClassUID, Generation: 1})
	require.NoError(r, err)
	return len(types)
}

func TestTheStreamReopensWhenItsRequestChanges(t *testing.T) {
	run(t, func(r *rig) {
		r.cluster.SetReady("True", "")
		r.cluster.Inputs.Notify()
		time.Sleep(time.Second)
		require.Empty(r, r.server.Streams, "a status write is no reason to reopen")

		r.cluster.EditClass(func(c nodeclass.Class) { c.Generation, c.Spec.JSON = 2, `{"role":"other"}` })
		watched := r.reopened().GetNodeClasses()[0]
		require.Equal(r, map[string]any{"role": "other"}, watched.GetNodeClass().GetSpec().AsMap())
		require.Equal(r, []string{"v1", "v1"}, []string{watched.GetShapesVersion(), watched.GetOfferingsVersion()})

		r.cluster.Classes.Memory.Observe(key, "small", "image-1", resource.MustParse("7Gi"))
		require.Equal(r, "7Gi", r.reopened().GetNodeClasses()[0].GetNodeClass().GetObservedMemory()[0].GetMemory())

		r.info.Store(&sawmillv1.ClusterInfo{KubernetesVersion: "1.35"})
		require.Equal(r, "1.35", r.reopened().GetClusterInfo().GetKubernetesVersion())

		require.NoError(r, r.cluster.Delete(r.Context(), r.cluster.Class().Object))
		require.Empty(r, r.reopened().GetNodeClasses())
		require.Nil(r, r.store.Last(key))
	})
}

func TestTheStreamReopensWhenAClassWithoutACatalogTurnsReady(t *testing.T) {
	run(t, func(r *rig) {
		failure := &sawmillv1.CatalogFailure{Kind: key.Kind, Name: key.Name, Generation: 1, Reason: "NODE_CLASS_NOT_READY"}
		require.NoError(r, r.stream.Send(&sawmillv1.WatchResponse{Change: &sawmillv1.WatchResponse_Failure{Failure: failure}}))
		r.cluster.SetReady("False", "no subnet")
		r.cluster.Inputs.Notify()
		time.Sleep(time.Second)
		require.Empty(r, r.server.Streams)

		r.cluster.SetReady("True", "")
		require.True(r, r.reopened().GetPriceChanges())
		r.cluster.Inputs.Notify()
		time.Sleep(time.Second)
		require.Empty(r, r.server.Streams, "a catalog that keeps failing reopens nothing")
	})
}

func TestAnOutageKeepsTheSnapshotAndEndsByItself(t *testing.T) {
	run(t, func(r *rig) {
		r.server.Stop()
		time.Sleep(10 * time.Minute)
		require.Equal(r, 1, r.served())
		require.NoError(r, r.follower.Healthy())

		r.server.Start()
		require.Equal(r, "v1", r.reopened().GetNodeClasses()[0].GetShapesVersion())
		update := shimtest.Catalog("v2", shimtest.Type("large", 2))
		update.Shapes.BaseVersion, update.Offerings.BaseVersion = "v1", "v1"
		require.NoError(r, r.stream.SendCatalog(update))
		synctest.Wait()
		require.Equal(r, 2, r.served())
	})
}

func TestABrokenDeltaStartsAfresh(t *testing.T) {
	run(t, func(r *rig) {
		update := shimtest.Catalog("v2", shimtest.Type("large", 2), shimtest.Type("small", 1))
		update.Shapes.BaseVersion = "never sent"
		require.NoError(r, r.stream.SendCatalog(update))
		watched := r.reopened().GetNodeClasses()[0]
		require.Empty(r, watched.GetShapesVersion()+watched.GetOfferingsVersion())
		require.Equal(r, 1, r.served())

		update.Shapes.BaseVersion = ""
		require.NoError(r, r.stream.SendCatalog(update))
		synctest.Wait()
		require.Equal(r, 2, r.served())
	})
}

func TestOnlyTheLeaderAsksForEvents(t *testing.T) {
	run(t, func(r *rig) {
		require.False(r, r.stream.Request.GetEvents())
		close(r.elected)
		require.True(r, r.reopened().GetEvents())
		require.NoError(r, r.stream.SendEvent(&sawmillv1.InstanceEvent{Id: "e1"}))
		require.Equal(r, "e1", (<-r.events).GetId())
	})
}

func TestAHungHandlerFailsTheProbe(t *testing.T) {
	run(t, func(r *rig) {
		require.NoError(r, r.stream.SendEvent(&sawmillv1.InstanceEvent{Id: "e1"}))
		time.Sleep(3 * time.Minute)
		hung := r.follower.Healthy()
		<-r.events
		synctest.Wait()
		require.Error(r, hung)
		require.NoError(r, r.follower.Healthy())
	})
}

func TestOnlyAnInterruptionIsFollowedByAResumption(t *testing.T) {
	run(t, func(r *rig) {
		r.cluster.EditClass(func(c nodeclass.Class) { c.Generation++ })
		r.reopened()
		r.server.Stop()
		time.Sleep(time.Minute)
		require.Zero(r, r.resumed.Load())
		r.server.Start()
		r.reopened()
		require.EqualValues(r, 1, r.resumed.Load())
	})
}
