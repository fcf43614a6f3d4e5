package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func newClusters(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "clusters", Short: "List the clusters, with their machines, cost, load and reports"}
	return fleetCommand(o, cmd, func(ctx context.Context, fleet sawmillv1.FleetServiceClient, in scope) (picture, error) {
		listed, err := fleet.ListClusters(ctx, &sawmillv1.ListClustersRequest{Cluster: in.cluster, Account: in.account})
		return func(s screen) error {
			rows := table.New(s.columns(
				[]string{"NAME", "ACCOUNT", "STATE", "REPORT", "NODES", "MACHINES", "VCPUS", "CPU", "MEMORY", "COST/HOUR", "LAUNCHING", "FAILED"},
				"PROVIDER", "PODS", "DELETING", "UNLAUNCHED", "OWNER")...)
			for _, cluster := range listed.GetClusters() {
				rows.Add(clusterRow(s, cluster)...)
			}
			if err := s.list(listed, rows, "There are no clusters."); err != nil {
				return err
			}
			return noteFaults(s, "Cluster", listed.GetClusters(), (*sawmillv1.ClusterSummary).GetName)
		}, err
	})
}

func clusterRow(s screen, cluster *sawmillv1.ClusterSummary) []string {
	machines, vcpus, cost := machineCells(cluster.GetMachines(), cluster.GetLimits())
	var age, nodes, pods, deleting, unlaunched, open, failed string
	load := cluster.GetReport().GetLoad()
	if report := cluster.GetReport(); report != nil {
		age, nodes, pods = s.span(report.GetAge().AsDuration()), number(report.GetActiveNodes()+report.GetDeletingNodes()), number(load.GetPods())
		deleting, unlaunched = number(report.GetDeletingNodes()), number(report.GetUnlaunchedClaims())
	}
	if promises := cluster.GetPromises(); promises != nil {
		open, failed = number(promises.GetOpen()), number(promises.GetFailed())
	}
	return s.columns([]string{
		cluster.GetName(), cluster.GetAccount(), clusterState(cluster), age, nodes, machines, vcpus,
		percent(load.GetRequestedMillicpu(), load.GetAllocatableMillicpu()), percent(load.GetRequestedMemoryBytes(), load.GetAllocatableMemoryBytes()),
		cost, open, failed,
	}, cluster.GetProvider(), pods, deleting, unlaunched, cluster.GetOwner())
}

func clusterState(cluster *sawmillv1.ClusterSummary) string {
	switch report := cluster.GetReport(); {
	case cluster.GetPromises() == nil:
		return "unreachable"
	case report == nil:
		return "no-report"
	case report.GetStale():
		return "stale"
	case !report.GetSynced():
		return "unsynced"
	}
	return "synced"
}

// machineCells shows each total over its limit, if it has one.
func machineCells(totals *sawmillv1.MachineTotals, limits *sawmillv1.ClusterLimits) (machines, vcpus, cost string) {
	machines, vcpus, cost = unknown, unknown, hourlyCost(totals)
	if totals != nil {
		machines, vcpus = number(totals.GetCount()), number(totals.GetVcpus())
	}
	limits = cmp.Or(limits, &sawmillv1.ClusterLimits{})
	if limits.Machines != nil {
		machines += "/" + number(limits.GetMachines())
	}
	if limits.Vcpus != nil {
		vcpus += "/" + number(limits.GetVcpus())
	}
	if limits.HourlyCost != nil {
		cost += "/" + dollars(limits.GetHourlyCost())
	}
	if n := omitted(totals); n > 0 {
		cost += fmt.Sprintf(" (omits %d)", n)
	}
	return machines, vcpus, cost
}
