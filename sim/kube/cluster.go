// Package kube runs real Kubernetes control planes on loopback, with kwok in place of the kubelets.
package kube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/sim/process"
)

const (
	// The addresses that EKS gives a cluster whose VPC lies outside 10.0.0.0/8.
	serviceCIDR = "10.100.0.0/16"
	dnsIP       = "10.100.0.10"

	startTimeout = 5 * time.Minute
)

// Config describes a cluster to start.
type Config struct {
	Name string
	// Dir receives the kubeconfig, keys, logs and data. Clusters cannot share one.
	Dir      string
	Binaries Binaries
	// APIOnly leaves out all but etcd and the API server. Such a cluster stores objects, and runs no pods.
	APIOnly bool
	// SchedulerConfig is an optional KubeSchedulerConfiguration. The cluster replaces its clientConnection.
	SchedulerConfig []byte
}

// Cluster is a running control plane.
type Cluster struct {
	Name string
	// Endpoint is the API server's URL, and CA the PEM certificate that verifies it.
	Endpoint string
	CA       []byte
	// Version is such as "1.34", and GitVersion such as "v1.34.4".
	Version    string
	GitVersion string

	ServiceCIDR string
	// DNSIP is the address of the Service kube-system/kube-dns.
	DNSIP string

	// Kubeconfig (a path), RESTConfig and Client act as the administrator.
	// Client has no cache, and knows the types in client-go's global scheme.
	Kubeconfig string
	RESTConfig *rest.Config
	Client     client.Client

	dir       string
	dataDir   string
	etcdURL   string
	ports     []*process.Port
	processes []*process.Process
	audit     *auditLog
}

// Start starts an empty cluster, and returns once it accepts pods. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	if cfg.Name == "" || cfg.Dir == "" || cfg.Binaries == (Binaries{}) {
		return nil, errors.New("a cluster needs a Name, a Dir and Binaries from FindBinaries")
	}
	dir, err := filepath.Abs(cfg.Dir)
	if err != nil {
		return nil, fmt.Errorf("starting cluster %s: %w", cfg.Name, err)
	}
	c := &Cluster{Name: cfg.Name, ServiceCIDR: serviceCIDR, DNSIP: dnsIP, Kubeconfig: filepath.Join(dir, "kubeconfig"), dir: dir}
	c.audit = &auditLog{path: filepath.Join(dir, "audit.log")}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.start(ctx, cfg); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting cluster %s: %w", cfg.Name, err)
	}
	return c, nil
}

// Err is nil unless one of the cluster's programs has died. It then shows the end of that one's log.
func (c *Cluster) Err() error {
	var faults []error
	for _, p := range c.processes {
		faults = append(faults, p.Err())
	}
	return errors.Join(faults...)
}

// Stop ends the cluster and drops its data. The logs stay. A second call does nothing.
func (c *Cluster) Stop() {
	// Nothing needs saving, and an API server would wait a minute for its watches to end.
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	for _, port := range c.ports {
		port.Release()
	}
	_ = os.RemoveAll(c.dataDir) // What is left harms no later cluster.
}
