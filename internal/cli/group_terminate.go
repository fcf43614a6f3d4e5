package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/rollout"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func newGroupTerminate(o *options) *cobra.Command {
	var all, evenIfLive bool
	cmd := &cobra.Command{
		Use: "terminate (POOL | --all)", Short: "End the machines of Karpenter pools undrained, for a cluster that is gone",
		Long: "End the machines of Karpenter pools undrained, and wait until they are gone. It needs no Kubernetes.\n" +
			"In a live cluster, use 'group decommission': Karpenter would launch the machines again.",
		Args: func(cmd *cobra.Command, args []string) error {
			if !all {
				return onePool(cmd, args)
			}
			if len(args) > 0 {
				return errors.New("give a pool or --all, not both")
			}
			return nil
		},
		ValidArgsFunction: o.completePools,
	}
	cmd.Flags().BoolVar(&all, "all", false, "every Karpenter pool of the cluster")
	cmd.Flags().BoolVar(&evenIfLive, "even-if-live", false, "go on although the cluster's shim still reports")
	var agreed consent
	agreed.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pools, machines, err := o.karpenterPools(cmd.Context(), args)
		if err != nil {
			return err
		}
		if len(pools) > 0 && !evenIfLive {
			if err := o.withServer(cmd.Context(), o.refuseLiveCluster); err != nil {
				return err
			}
		}
		if len(pools) > 0 {
			action := fmt.Sprintf("terminate %s of cluster %s without draining, in %s", plural.Count(machines, "machine"), o.cluster, suggest.List(pools))
			if yes, err := agreed.ask(cmd, table.Printable(action)); !yes {
				return err
			}
		}
		return (&poolCommand{options: o}).manage(cmd, nil, func(ctx context.Context, manager *rollout.Manager) error {
			if err := manager.Terminate(ctx, pools); err != nil {
				return err
			}
			if o.format != formatTable {
				return writeList(cmd.OutOrStdout(), o.format, "pools", pools)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Terminated %s.\n", plural.Count(machines, "machine"))
			return err
		})
	}
	return cmd
}

// refuseLiveCluster guards against a mistaken cluster name, which a variable may have supplied.
func (o *options) refuseLiveCluster(ctx context.Context, server *client.Client) error {
	listed, err := server.Fleet().ListClusters(ctx, &sawmillv1.ListClustersRequest{Cluster: o.cluster})
	for _, cluster := range listed.GetClusters() {
		if report := cluster.GetReport(); report != nil && !report.GetStale() {
			return negativeError(fmt.Sprintf("cluster %s is live, since its shim still reports, so nothing was changed; "+
				"use 'group decommission', which drains, or pass --even-if-live", o.cluster))
		}
	}
	return err
}

// karpenterPools returns the named pools, or with no names all, and counts their machines.
func (o *options) karpenterPools(ctx context.Context, names []string) (pools []string, machines int, err error) {
	err = o.withServer(ctx, func(ctx context.Context, server *client.Client) error {
		listed, err := server.NodeGroups().ListPools(ctx, &sawmillv1.ListPoolsRequest{Cluster: o.cluster, Profile: sawmillv1.PoolProfile_POOL_PROFILE_KARPENTER})
		for _, pool := range listed.GetPools() {
			if len(names) == 0 || slices.Contains(names, pool.GetName()) {
				pools, machines = append(pools, pool.GetName()), machines+len(pool.GetMachines())
			}
		}
		if err == nil && len(pools) < len(names) {
			return negativeError(fmt.Sprintf("no Karpenter pool called %q has a machine; 'sawmillctl group list' shows the pools", names[0]))
		}
		return err
	})
	return pools, machines, err
}
