// Package migrate says what would happen if Sawmill took over a cluster from an upstream provider.
// It only reads, in the cluster and in the cloud.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/kubeview"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Config describes a check.
type Config struct {
	Kube kubeview.Reader
	// Deployment is upstream's, as NAMESPACE/NAME. Without it, all namespaces are searched.
	Deployment string
	// Cluster is the name in the server's config. It defaults to upstream's CLUSTER_NAME.
	Cluster string
	// Dial returns a client for a cluster, which Check closes.
	Dial func(cluster string) (*client.Client, error)
	// Timeout bounds the reading of Kubernetes, and then the calls to the server.
	Timeout time.Duration
}

// check is one run.
type check struct {
	Report
	kube  kubeview.Reader
	cloud *cloud
	// controller is empty if upstream's Deployment was not found.
	controller controller

	// readable means that the CRDs serve the versions that Sawmill reads. Without that, the lists below are empty.
	readable bool
	classes  []unstructured.Unstructured
	// pools and launched are those of the cloud's kind of NodeClass.
	pools    []karpv1.NodePool
	launched []karpv1.NodeClaim
	// nodes is by provider ID.
	nodes map[string]*sawmillv1.Node

	// refused is by the NodeClass's name, and fates by the claim's.
	refused map[string]bool
	fates   map[string]*Claim
}

// Check fails only if it cannot read the cluster. A server that cannot be used is a finding.
func Check(ctx context.Context, config Config) (*Report, error) {
	c := &check{kube: config.Kube, refused: map[string]bool{}, fates: map[string]*Claim{}}
	c.Settings, c.Claims, c.Orphans = []Setting{}, []Claim{}, []string{}
	if err := c.survey(ctx, config); err != nil {
		return nil, err
	}
	server, err := config.Dial(c.Cluster)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	c.rehearse(ctx, server)
	c.sumUpClaims()
	c.conclude()
	return &c.Report, nil
}

// survey is all that needs no server.
func (c *check) survey(ctx context.Context, config Config) (err error) {
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	if err := c.readController(ctx, config.Deployment); err != nil {
		return err
	}
	if c.cloud, err = c.detectCloud(ctx); err != nil {
		return err
	}
	c.Cloud, c.Cluster = c.cloud.name, cmp.Or(config.Cluster, c.controller.value(clusterNameVariable))
	if c.Cluster == "" && c.Upstream == nil {
		return errors.New("no Deployment runs upstream; check --context, name it with --deployment NAMESPACE/NAME, or go on without it by passing --cluster NAME")
	}
	if c.Cluster == "" {
		return errors.New("upstream's CLUSTER_NAME cannot be read; pass --cluster NAME")
	}
	c.judgeController()
	if err := c.judgeDefinitions(ctx); err != nil {
		return err
	}
	if c.readable {
		if err := c.judgeObjects(ctx); err != nil {
			return err
		}
	}
	return c.propose(ctx)
}
