package stack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/deploy/crds"
	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/clouds"
	"sawmill.dev/sawmill/sim/kube"
)

func classKindOf(cluster string) schema.GroupVersionKind {
	if cluster == clouds.AzureCluster {
		return schema.GroupVersionKind{Group: "karpenter.azure.com", Version: "v1beta1", Kind: "AKSNodeClass"}
	}
	return schema.GroupVersionKind{Group: "karpenter.k8s.aws", Version: "v1", Kind: "EC2NodeClass"}
}

// Cluster is a control plane that the cloud's machines can join, and its shim.
type Cluster struct {
	*kube.Cluster
	// ClassKind is its cloud's kind of NodeClass.
	ClassKind schema.GroupVersionKind
	Shim      *Daemon
	// ProbeURL serves the shim's /healthz and /readyz, and MetricsURL its metrics.
	ProbeURL, MetricsURL string
	// Credentials are the shim's: a ServiceAccount token from this cluster's API server.
	Credentials client.Credentials

	identity clouds.Settings
	// release is the shim's, or nil without charts.
	release *release
}

func (s *Stack) startControlPlanes(ctx context.Context, cfg Config) error {
	if len(cfg.Clusters) == 0 {
		return nil
	}
	binaries, err := kube.FindBinaries(ctx, cfg.Progress)
	if err != nil {
		return err
	}

	planes, faults := make([]*kube.Cluster, len(cfg.Clusters)), make([]error, len(cfg.Clusters))
	var starting sync.WaitGroup
	for i, name := range cfg.Clusters {
		starting.Go(func() {
			planes[i], faults[i] = kube.Start(ctx, kube.Config{
				Name: name, Dir: filepath.Join(s.Dir, name), Binaries: binaries, SchedulerConfig: cfg.SchedulerConfig,
			})
			if faults[i] == nil {
				faults[i] = s.prepare(ctx, planes[i])
			}
		})
	}
	starting.Wait()
	for _, plane := range planes {
		if plane != nil {
			s.Clusters[plane.Name] = &Cluster{Cluster: plane, ClassKind: classKindOf(plane.Name), Shim: &Daemon{}}
		}
	}
	return errors.Join(faults...)
}

func (s *Stack) prepare(ctx context.Context, plane *kube.Cluster) error {
	err := errors.Join(
		s.tellCloud(plane),
		s.Host.AddCluster(plane),
		plane.InstallKarpenterCRDs(ctx),
		plane.Apply(ctx, bytes.Join(crds.All(), []byte("\n---\n"))),
	)
	if err != nil {
		return fmt.Errorf("preparing cluster %s: %w", plane.Name, err)
	}
	return nil
}

func (s *Stack) tellCloud(plane *kube.Cluster) error {
	if plane.Name == clouds.AzureCluster {
		return s.Azure.AddCluster(azuresim.Cluster{Name: plane.Name, Endpoint: plane.Endpoint, CA: plane.CA, Version: plane.GitVersion})
	}
	return s.AWS.AddCluster(awssim.Cluster{
		Name: plane.Name, Endpoint: plane.Endpoint, CA: plane.CA, Version: plane.Version, ServiceCIDR: plane.ServiceCIDR,
	})
}
