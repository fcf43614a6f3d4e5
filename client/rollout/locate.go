package rollout

import (
	"context"
	"fmt"
	"slices"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/internal/suggest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// profile finds a pool's backend.
func (m *Manager) profile(ctx context.Context, name, given string) (string, error) {
	if known := []string{pool.AutoScaling, pool.Karpenter}; given != "" {
		if !slices.Contains(known, given) {
			return "", fmt.Errorf("%q is not a profile; %s", given, suggest.Fix(given, known))
		}
		return given, nil
	}
	isNodePool, err := m.karpenter(name, nil).Exists(ctx)
	if err != nil {
		return "", err
	}
	_, err = m.cfg.Groups.GetPool(ctx, &sawmillv1.GetPoolRequest{Cluster: m.cfg.Cluster, Pool: name})
	reason := sawmill.ReasonOf(err)
	noGroups := reason == sawmillv1.ErrorReason_ERROR_REASON_UNKNOWN_POOL || reason == sawmillv1.ErrorReason_ERROR_REASON_UNSUPPORTED
	switch {
	case err == nil && isNodePool:
		return "", fmt.Errorf("both a NodePool and Auto Scaling groups are called %s; pass --profile karpenter or --profile autoscaling", name)
	case err == nil:
		return pool.AutoScaling, nil
	// A server that serves only Karpenter may have no right to call Auto Scaling.
	case isNodePool && (noGroups || reason == sawmillv1.ErrorReason_ERROR_REASON_CLOUD_REFUSED):
		return pool.Karpenter, nil
	case noGroups:
		return "", fmt.Errorf("the kubeconfig's cluster has no NodePool %q, and the server finds no such groups ('sawmillctl group list' shows the pools): %w", name, err)
	}
	return "", err
}

// checkCluster makes sure that Kubernetes and the server mean the same cluster: a machine that the
// server has for it is a Node there. Otherwise every machine would seem to have no pods to drain.
func (m *Manager) checkCluster(ctx context.Context, p pool.Pool) error {
	joined := func(n Node) bool { return n.Object != nil && slices.Contains(p.Machines, n.ProviderID) }
	launched := func(n Node) bool { return n.ProviderID != "" }
	if m.cfg.SkipClusterCheck || slices.ContainsFunc(p.Nodes, joined) {
		return nil
	}
	registered, err := pool.ListRegistered(ctx, m.cfg.Kube)
	if err != nil {
		return err
	}
	listed, err := m.cfg.Groups.ListPools(ctx, &sawmillv1.ListPoolsRequest{Cluster: m.cfg.Cluster})
	if err != nil {
		return fmt.Errorf("checking that the kubeconfig reaches cluster %q: %w", m.cfg.Cluster, err)
	}
	inDoubt := slices.ContainsFunc(p.Nodes, launched)
	for _, other := range listed.GetPools() {
		for _, machine := range other.GetMachines() {
			if registered.Find(machine.GetProviderId()) != nil {
				return nil
			}
			inDoubt = true
		}
	}
	if !inDoubt {
		return nil
	}
	return fmt.Errorf("the kubeconfig seems to reach another cluster than %q: none of its nodes is a machine of that cluster; "+
		"check --cluster, --kubeconfig and --context, or pass --skip-cluster-check if no machine has joined", m.cfg.Cluster)
}
