package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func newPromises(o *options) *cobra.Command {
	var watch watching
	cmd := &cobra.Command{
		Use:   "promises",
		Short: "List the cluster's launches that are under way or ended lately",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.showCluster(cmd, watch, func(ctx context.Context, server *client.Client) (picture, error) {
				listed, err := server.Fleet().ListPromises(ctx, &sawmillv1.ListPromisesRequest{Cluster: server.Cluster()})
				return func(s screen) error { return o.writePromises(s, listed.GetPromises()...) }, err
			})
		},
	}
	watch.addFlags(cmd)
	cmd.AddCommand(newPromisesWait(o))
	return cmd
}

func newPromisesWait(o *options) *cobra.Command {
	var byUID bool
	cmd := &cobra.Command{
		Use:   "wait CLAIM",
		Short: "Wait for the end of a claim's launch",
		Long: "Wait for the end of a claim's launch, for up to --timeout.\n" +
			"The exit status is 0 if it succeeded, 1 if it failed, and 2 if its end is not known.",
		Example: "  sawmillctl --cluster blue --timeout 10m promises wait default-x7k2p",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%d claims are named; name one, as 'sawmillctl promises' lists it", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &sawmillv1.WaitPromiseRequest{Cluster: o.cluster, ClaimName: args[0]}
			if byUID {
				request.ClaimName, request.ClaimUid = "", args[0]
			}
			return o.withServer(cmd.Context(), func(ctx context.Context, server *client.Client) error {
				settled, err := server.Fleet().WaitPromise(ctx, request)
				if err != nil {
					return fmt.Errorf("waiting up to %s for the launch of %q: %w", o.timeout, args[0], err)
				}
				promise := settled.GetPromise()
				if err := o.writePromises(o.screen(cmd), promise); err != nil || promise.GetState() == sawmillv1.PromiseState_PROMISE_STATE_SUCCEEDED {
					return err
				}
				return negativeError(table.Printable("the launch failed: " + promise.GetFailureMessage()))
			})
		},
	}
	cmd.Flags().BoolVar(&byUID, "uid", false, "CLAIM is the claim's UID, not its name")
	return cmd
}

func (o *options) writePromises(s screen, promises ...*sawmillv1.Promise) error {
	if s.format != formatTable {
		return writeList(s.out, s.format, "promises", apiMessages(promises))
	}
	if len(promises) == 0 {
		s.note("Cluster %s has no promises.", o.cluster)
		return nil
	}
	rows := table.New("CLAIM", "STATE", "AGE", "TOOK", "REASON", "PROVIDER ID")
	for _, promise := range promises {
		took := ""
		if end := promise.GetEndTime(); end != nil {
			took = end.AsTime().Sub(promise.GetStartTime().AsTime()).Round(100 * time.Millisecond).String()
		}
		rows.Add(
			promise.GetClaimName(), enumWords(promise.GetState(), "PROMISE_STATE_"),
			s.age(promise.GetStartTime()), took, promise.GetFailureReason(), promise.GetProviderId(),
		)
	}
	return rows.Write(s.out)
}
