package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/test/bench/internal/kubestub"
)

// startingAtOnce keeps the controllers' starts from throttling each other.
const startingAtOnce = 2

// cluster is a real controller on a stub of Kubernetes. It plays the kubelets, and stands in for
// Karpenter's provisioner: it makes the claims, and replaces one that Karpenter gives up.
type cluster struct {
	*controller
	name string
	api  *kubestub.Server

	mu sync.Mutex
	// waiting holds, by its claim's name, when each machine that is still missing was asked for.
	waiting map[string]time.Time
	made    int
	// waits are the seconds from asking to a provider ID.
	waits []float64
	// noNodes keeps machines from registering.
	noNodes bool
}

// startClusters starts every cluster of the world, each with one NodeClass and NodePool.
func (w *world) startClusters(ctx context.Context) ([]*cluster, error) {
	clusters := make([]*cluster, len(w.names))
	var starting errgroup.Group
	starting.SetLimit(startingAtOnce)
	for i, name := range w.names {
		starting.Go(func() (err error) {
			if err = errors.Join(w.broken(), ctx.Err()); err == nil {
				clusters[i], err = w.startCluster(ctx, name, classesAndPools(name, 1, 1), launchOptions{crowded: len(w.names) > 1})
			}
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		return nil, err
	}
	if err := w.awaitPools(ctx, clusters...); err != nil {
		return nil, err
	}
	var loading errgroup.Group
	for _, c := range clusters {
		loading.Go(func() error { return w.awaitCatalog(ctx, c.controller) })
	}
	return clusters, loading.Wait()
}

func (w *world) startCluster(ctx context.Context, name string, manifests [][]byte, options launchOptions) (_ *cluster, err error) {
	c := &cluster{name: name, api: kubestub.Start(), waiting: map[string]time.Time{}}
	w.atStop(c.api.Close)
	kubeconfig := filepath.Join(w.dir, name+".kubeconfig")
	faults := []error{c.api.WriteKubeconfig(kubeconfig)}
	for _, manifest := range manifests {
		faults = append(faults, c.api.Create(manifest))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	w.background(ctx, func(ctx context.Context) error { return c.api.Follow(ctx, "NodeClaim", c.see) })
	c.controller, err = w.startController(ctx, name, kubeconfig, options)
	return c, err
}

func (w *world) awaitPools(ctx context.Context, clusters ...*cluster) error {
	return w.await(ctx, patience, func() error {
		for _, c := range clusters {
			for _, text := range c.api.List("NodePool") {
				var pool karpv1.NodePool
				if err := json.Unmarshal(text, &pool); err != nil {
					return err
				}
				if ready := pool.StatusConditions().Root(); !ready.IsTrue() {
					return fmt.Errorf("NodePool %s of %s is not ready: %s", pool.Name, c.name, ready.Message)
				}
			}
		}
		return nil
	})
}

// ask makes claims for so many machines, which are wanted since the given time.
func (c *cluster) ask(machines int, since time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for range machines {
		if err := c.claim(since); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) claim(since time.Time) error {
	c.made++
	name := fmt.Sprintf("%s-%05d", poolName(0), c.made)
	c.waiting[name] = since
	return c.api.Create(nodeClaim(c.name, name))
}

func (c *cluster) see(change kubestub.Change) error {
	var claim karpv1.NodeClaim
	if err := json.Unmarshal(change.Object, &claim); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	since, waiting := c.waiting[claim.Name]
	switch {
	case !waiting:
		return nil
	case claim.DeletionTimestamp != nil || change.Type == watch.Deleted:
		delete(c.waiting, claim.Name)
		return c.claim(since)
	case claim.Status.ProviderID != "":
		delete(c.waiting, claim.Name)
		c.waits = append(c.waits, change.At.Sub(since).Seconds())
		if !c.noNodes {
			return c.register(&claim)
		}
	}
	return nil
}

func (c *cluster) register(claim *karpv1.NodeClaim) error {
	text, err := json.Marshal(corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: "node-" + claim.Name, Labels: claim.Labels},
		Spec:       corev1.NodeSpec{ProviderID: claim.Status.ProviderID, Taints: []corev1.Taint{karpv1.UnregisteredNoExecuteTaint}},
		Status: corev1.NodeStatus{
			Capacity: claim.Status.Capacity, Allocatable: claim.Status.Allocatable, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: kubestub.Version},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}},
		},
	})
	if err != nil {
		return err
	}
	return c.api.Create(text)
}

// launch asks each cluster for so many machines at once. It returns the seconds that each took to get its provider ID.
func (w *world) launch(ctx context.Context, clusters []*cluster, machines int) (waits []float64, _ error) {
	start := time.Now()
	var asking errgroup.Group
	for _, c := range clusters {
		asking.Go(func() error { return c.ask(machines, start) })
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	// A second for each machine is twice what the bucket of launched instances needs.
	err := w.await(ctx, patience+time.Duration(machines*len(clusters))*time.Second, func() error {
		for _, c := range clusters {
			c.mu.Lock()
			waits, c.waits = append(waits, c.waits...), nil
			c.mu.Unlock()
		}
		if missing := machines*len(clusters) - len(waits); missing > 0 {
			return fmt.Errorf("%d machines have no provider ID", missing)
		}
		return nil
	})
	return waits, err
}

// awaitTags returns once so many EC2 instances have the tag that both sides add after registration.
func (w *world) awaitTags(ctx context.Context, machines int) error {
	return w.await(ctx, patience, func() error {
		tagged := 0
		for _, instance := range w.AWS.Instances() {
			if strings.HasPrefix(instance.Tags[claimNameTag], poolName(0)) {
				tagged++
			}
		}
		if tagged != machines {
			return fmt.Errorf("%d machines are tagged for their claims, not %d", tagged, machines)
		}
		return nil
	})
}
