package e2e

import (
	"errors"
	"sync"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/test/internal/stack"
)

func isServing(object runtime.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		return o.DeletionTimestamp == nil && o.Status.Phase == corev1.PodRunning
	case *corev1.Node:
		return o.DeletionTimestamp == nil && !o.Spec.Unschedulable && o.Labels["sawmill.dev/trial"] == "" && stack.IsReady(o)
	}
	return false
}

// extent follows every change of some pods or nodes. Its result returns the fewest and the most that served at once.
func (f poolFixture) extent(list client.ObjectList, label string) func() (fewest, most int) {
	f.t.Helper()
	kube, err := client.NewWithWatch(f.cluster.RESTConfig, client.Options{})
	require.NoError(f.t, err)
	selector := client.MatchingLabels{label: f.name}
	require.NoError(f.t, kube.List(f.t.Context(), list, selector))
	serving := map[string]bool{}
	note := func(object runtime.Object, exists bool) {
		name := object.(client.Object).GetName()
		if delete(serving, name); exists && isServing(object) {
			serving[name] = true
		}
	}
	require.NoError(f.t, meta.EachListItem(list, func(object runtime.Object) error {
		note(object, true)
		return nil
	}))
	changes, err := kube.Watch(f.t.Context(), list, selector, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	require.NoError(f.t, err)
	fewest, most, stop := len(serving), len(serving), make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		defer changes.Stop()
		for {
			select {
			case <-stop:
				return
			case change, open := <-changes.ResultChan():
				if !open || change.Type == watch.Error {
					err = errors.New("the watch ended early")
					return
				}
				note(change.Object, change.Type != watch.Deleted)
				fewest, most = min(fewest, len(serving)), max(most, len(serving))
			}
		}
	})
	return func() (int, int) {
		close(stop)
		following.Wait()
		require.NoError(f.t, err)
		return fewest, most
	}
}
