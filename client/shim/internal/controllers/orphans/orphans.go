// Package orphans removes the machines that no claim has.
package orphans

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/lookup"
	"sawmill.dev/sawmill/internal/orphan"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	listTimeout = 2 * time.Minute
	pageSize    = 500
	workers     = 20
	jitter      = 0.1
)

// Config sets up a Collector.
type Config struct {
	Server *sawmill.Client
	// Kube reads from the informer cache.
	Kube client.Client
	// API reads from the API server.
	API      client.Reader
	Interval time.Duration
}

// Collector looks for orphans at intervals. It must run on the leader only.
type Collector struct{ config Config }

// New returns a Collector.
func New(config Config) *Collector { return &Collector{config: config} }

// Start collects until the context ends.
func (c *Collector) Start(ctx context.Context) error {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := c.collect(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "failed collecting orphaned machines")
		}
	}, c.config.Interval, jitter, true)
	return nil
}

// collect lists the machines first and the claims second. A claim is older than its machine, so
// a list begun after the machine was seen holds that claim unless it is really gone.
func (c *Collector) collect(ctx context.Context) error {
	instances, err := c.config.Server.List(ctx)
	if err != nil {
		return fmt.Errorf("listing machines: %w", err)
	}
	// The cache only clears machines, which spares the API server a list in most rounds.
	var cached karpv1.NodeClaimList
	if err := c.config.Kube.List(ctx, &cached, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing cached claims: %w", err)
	}
	suspects := orphan.Among(instances, cached.Items)
	if len(suspects) == 0 {
		return nil
	}
	claims, err := c.liveClaims(ctx)
	if err != nil {
		return fmt.Errorf("listing claims: %w", err)
	}
	orphans := orphan.Among(suspects, claims)
	failures := make([]error, len(orphans))
	workqueue.ParallelizeUntil(ctx, workers, len(orphans), func(i int) { failures[i] = c.remove(ctx, orphans[i]) })
	return errors.Join(failures...)
}

// liveClaims returns the claims of every provider and NodeClass kind, from one consistent read.
func (c *Collector) liveClaims(ctx context.Context) ([]karpv1.NodeClaim, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var claims []karpv1.NodeClaim
	for token := ""; ; {
		var page karpv1.NodeClaimList
		if err := c.config.API.List(ctx, &page, client.Limit(pageSize), client.Continue(token)); err != nil {
			return nil, err
		}
		claims = append(claims, page.Items...)
		if token = page.Continue; token == "" {
			return claims, nil
		}
	}
}

func (c *Collector) remove(ctx context.Context, instance *sawmillv1.Instance) error {
	id := instance.GetProviderId()
	// The UID stops the call if the provider ID has passed to a new machine since the list.
	_, err := c.config.Server.Provisioning().Delete(ctx, &sawmillv1.DeleteRequest{
		Cluster: c.config.Server.Cluster(), ProviderId: id, ClaimUid: instance.GetClaimUid(), Orphaned: true,
	})
	switch reason := sawmill.ReasonOf(err); {
	case err == nil:
		log.FromContext(ctx).Info("collected orphaned machine", "provider-id", id)
	case reason == sawmillv1.ErrorReason_ERROR_REASON_NOT_COLLECTABLE:
		return nil
	case reason != sawmillv1.ErrorReason_ERROR_REASON_INSTANCE_NOT_FOUND:
		return fmt.Errorf("deleting %s: %w", id, err)
	}
	node, err := lookup.Node(ctx, c.config.Kube, id)
	if node == nil {
		return err
	}
	if err := c.config.Kube.Delete(ctx, node, client.Preconditions{UID: &node.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting node %s: %w", node.Name, err)
	}
	return nil
}
