package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/plural"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// scope is the part of the fleet that a command shows. An empty field selects all.
type scope struct{ cluster, account string }

// fleetCommand makes cmd show a view of the fleet, which --cluster and --account narrow.
func fleetCommand(o *options, cmd *cobra.Command, fetch func(context.Context, sawmillv1.FleetServiceClient, scope) (picture, error)) *cobra.Command {
	var (
		watch    watching
		selected scope
		all      bool
	)
	watch.addFlags(cmd)
	cmd.Flags().StringVar(&selected.account, "account", "", "only this account of the server's config")
	cmd.Flags().BoolVarP(&all, "all-clusters", "A", false, "every cluster, even if "+clusterVariable+" names one")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case !all:
			selected.cluster = o.cluster
		case cmd.Flags().Changed("cluster"):
			return fmt.Errorf("--all-clusters contradicts --cluster %s; drop one", o.cluster)
		}
		return o.showFleet(cmd, watch, func(ctx context.Context, server *client.Client) (picture, error) {
			return fetch(ctx, server.Fleet(), selected)
		})
	}
	return cmd
}

// noteFaults says what a view lacks, and returns a negative answer if it lacks anything.
func noteFaults[T interface{ GetFault() *sawmillv1.Fault }](s screen, kind string, parts []T, nameOf func(T) string) error {
	faulty := 0
	for _, part := range parts {
		if fault := part.GetFault(); fault != nil {
			faulty++
			s.note("%s %s: %s", kind, nameOf(part), fault.GetMessage())
		}
	}
	if faulty == 0 {
		return nil
	}
	return negativeError(fmt.Sprintf("the view is incomplete for %d of %s", faulty, plural.Count(len(parts), strings.ToLower(kind))))
}
