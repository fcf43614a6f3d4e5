package kube_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpenter "sigs.k8s.io/karpenter/pkg/apis"

	"sawmill.dev/sawmill/sim/kube"
	"sawmill.dev/sawmill/sim/kube/kubetest"
	"sawmill.dev/sawmill/sim/process"
)

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 100*time.Millisecond)
}

func TestCluster(t *testing.T) {
	c := kubetest.Start(t, "blue")
	t.Run("describes itself", func(t *testing.T) { testDescription(t, c) })
	t.Run("signs tokens and enforces RBAC", func(t *testing.T) { testRBAC(t, c) })
	t.Run("applies files as people save them", func(t *testing.T) { testApply(t, c) })
	t.Run("installs every Karpenter CRD", func(t *testing.T) { testKarpenterCRDs(t, c) })
	t.Run("runs pods", func(t *testing.T) { testPods(t, c) })
	t.Run("plays failed probes and preStop hooks", func(t *testing.T) { testSlowPods(t, c) })
	t.Run("backdates a node", func(t *testing.T) { testBackdate(t, c) })

	c.Stop()
	require.Error(t, process.Listening(strings.TrimPrefix(c.Endpoint, "https://"))(t.Context()))
}

func testDescription(t *testing.T, c *kube.Cluster) {
	t.Helper()
	require.Regexp(t, `^1\.\d+$`, c.Version)
	require.Contains(t, c.GitVersion, "v"+c.Version+".")
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	require.NoError(t, err)
	require.Equal(t, c.CA, config.CAData)
	dns, err := kubernetes.NewForConfigOrDie(config).CoreV1().Services("kube-system").Get(t.Context(), "kube-dns", metav1.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, "10.100.0.10", dns.Spec.ClusterIP)
}

func testRBAC(t *testing.T, c *kube.Cluster) {
	t.Helper()
	token, err := kubernetes.NewForConfigOrDie(c.RESTConfig).CoreV1().ServiceAccounts("default").
		CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(c.RESTConfig)
	config.BearerToken = token.Status.Token

	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})

	require.ErrorContains(t, err, `"system:serviceaccount:default:default" cannot list`)
}

func testApply(t *testing.T, c *kube.Cluster) {
	t.Helper()
	const saw = "apiVersion: test.sawmill.dev/v1\nkind: Saw\nmetadata: {name: band}\n"
	file := []byte("\uFEFF" + strings.ReplaceAll(`# Only a comment.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: saws.test.sawmill.dev}
spec:
  group: test.sawmill.dev
  scope: Namespaced
  names: {kind: Saw, plural: saws}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
`+saw+`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {a: b}}
`, "\n", "\r\n"))
	key, notes := client.ObjectKey{Namespace: "default", Name: "notes"}, &corev1.ConfigMap{}

	require.NoError(t, c.Apply(t.Context(), file))
	require.NoError(t, c.Apply(t.Context(), file))
	require.NoError(t, c.Client.Get(t.Context(), key, notes))
	require.Equal(t, map[string]string{"a": "b"}, notes.Data)
	require.ErrorContains(t, c.Apply(t.Context(), []byte(saw+"teeth: 3")), "teeth")
	require.ErrorContains(t, c.Apply(t.Context(), []byte(saw+"---\nkind: Saw")), "YAML object 2 needs apiVersion")

	require.NoError(t, c.Delete(t.Context(), file))
	require.NoError(t, c.Delete(t.Context(), file))
	require.True(t, apierrors.IsNotFound(c.Client.Get(t.Context(), key, notes)))
}

func testKarpenterCRDs(t *testing.T, c *kube.Cluster) {
	t.Helper()
	require.NoError(t, c.InstallKarpenterCRDs(t.Context()))

	for _, crd := range karpenter.CRDs {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.ListKind})
		require.NoError(t, c.Client.List(t.Context(), list), crd.Name)
	}
}

func testPods(t *testing.T, c *kube.Cluster) {
	t.Helper()
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: web}]}}"
	require.NoError(t, c.Client.Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node"},
		Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}},
	}))
	require.NoError(t, c.Apply(t.Context(), []byte(pod+`
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}}
`)))
	web := client.ObjectKey{Namespace: "default", Name: "web"}

	eventually(t, func(t2 *assert.CollectT) {
		running, job := &corev1.Pod{}, &batchv1.Job{}
		require.NoError(t2, c.Client.Get(t.Context(), web, running))
		require.Equal(t2, corev1.PodRunning, running.Status.Phase)
		require.NotEmpty(t2, running.Status.PodIP)
		require.NoError(t2, c.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "once"}, job))
		require.NotNil(t2, job.Status.CompletionTime)
	})
	require.NoError(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: "kube-node-lease", Name: "node"}, &coordinationv1.Lease{}))

	require.NoError(t, c.Delete(t.Context(), []byte(pod)))
	eventually(t, func(t2 *assert.CollectT) {
		require.True(t2, apierrors.IsNotFound(c.Client.Get(t.Context(), web, &corev1.Pod{})))
	})
}

// testSlowPods needs the node of testPods.
func testSlowPods(t *testing.T, c *kube.Cluster) {
	t.Helper()
	require.NoError(t, c.Apply(t.Context(), []byte(`
apiVersion: v1
kind: Pod
metadata: {name: slow, labels: {kwok.x-k8s.io/stage: unhealthy}}
spec:
  terminationGracePeriodSeconds: 3
  containers: [{name: main, image: slow, lifecycle: {preStop: {exec: {command: [sleep, "60"]}}}}]
`)))
	key, pod := client.ObjectKey{Namespace: "default", Name: "slow"}, &corev1.Pod{}
	eventually(t, func(t2 *assert.CollectT) {
		require.NoError(t2, c.Client.Get(t.Context(), key, pod))
		require.Equal(t2, corev1.PodRunning, pod.Status.Phase)
	})
	ready := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	require.Equal(t, corev1.ConditionFalse, pod.Status.Conditions[ready].Status)

	deleted := time.Now()
	require.NoError(t, c.Client.Delete(t.Context(), pod))
	eventually(t, func(t2 *assert.CollectT) {
		require.True(t2, apierrors.IsNotFound(c.Client.Get(t.Context(), key, pod)))
	})
	require.Greater(t, time.Since(deleted), 2*time.Second, "the grace period, less the timestamp's rounding")
}

// testBackdate needs the node of testPods.
func testBackdate(t *testing.T, c *kube.Cluster) {
	t.Helper()
	created, node := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC), &corev1.Node{}
	require.NoError(t, c.BackdateNode(t.Context(), "node", created))
	require.NoError(t, c.Client.Get(t.Context(), client.ObjectKey{Name: "node"}, node))
	require.Equal(t, created, node.CreationTimestamp.UTC())
	require.NotEmpty(t, node.Status.Conditions)
}

func TestAFailedStartShowsTheLog(t *testing.T) {
	dir := t.TempDir()
	etcd := filepath.Join(dir, "etcd")
	require.NoError(t, os.WriteFile(etcd, []byte("#!/bin/sh\necho the disk is full; exit 1\n"), 0o700)) //nolint:gosec // It must be executable.

	_, err := kube.Start(t.Context(), kube.Config{Name: "blue", Dir: dir, Binaries: kube.Binaries{Etcd: etcd}})

	require.ErrorContains(t, err, "starting cluster blue: etcd ended before it was ready")
	require.ErrorContains(t, err, "the disk is full")
}
