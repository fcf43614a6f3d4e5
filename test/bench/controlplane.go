package main

import (
	"bytes"
	"context"
	"os"

	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
)

// realCluster has etcd, an API server, a controller manager, a scheduler and kwok.
const realCluster = "blue"

func withControlPlane() plan { return plan{stack: stack.Config{Clusters: []string{realCluster}}} }

// startRealCluster starts the controller, under its own CRD, and applies the manifests.
func (w *world) startRealCluster(ctx context.Context, manifests ...[]byte) (*stack.Cluster, *controller, error) {
	plane := w.Clusters[realCluster]
	if w.side == upstream {
		if err := applyUpstreamCRD(ctx, plane); err != nil {
			return nil, nil, err
		}
	}
	c, err := w.startController(ctx, realCluster, plane.Kubeconfig, launchOptions{})
	if err != nil {
		return nil, nil, err
	}
	return plane, c, plane.Apply(ctx, bytes.Join(manifests, []byte("\n---\n")))
}

func applyUpstreamCRD(ctx context.Context, plane *stack.Cluster) error {
	path, err := programs.UpstreamCRD(ctx)
	if err != nil {
		return err
	}
	crd, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return plane.Apply(ctx, crd)
}
