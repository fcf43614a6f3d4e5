package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/claims"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/table"
)

// claimTimeout outlasts the 15 minutes that Karpenter gives a node to register.
const claimTimeout = 20 * time.Minute

// claimCommand holds the flags that the claim commands share.
type claimCommand struct {
	*options
	kube       kubeOptions
	cloud      string
	eksCluster string
	// apiServer is the address that connect found.
	apiServer string
}

func newClaim(o *options) *cobra.Command {
	cmd := commandGroup("claim", "Get, follow and release machines of named types for an owner")
	cmd.Aliases = []string{"claims"}
	cmd.Long = cmd.Short + ", written KIND/NAME or KIND/NAMESPACE/NAME.\n" +
		"These commands call only Kubernetes, so the kubeconfig picks the cluster. Unless --timeout is given, they wait for up to 20 minutes."
	c := &claimCommand{options: o}
	c.kube.addFlags(cmd.PersistentFlags())
	cmd.AddCommand(c.newCreate(), c.newWait(), c.newList(), c.newDelete())
	return cmd
}

func oneOwner(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s named; name one, as KIND/NAME or KIND/NAMESPACE/NAME", plural.Count(len(args), "owner"))
	}
	return nil
}

func (c *claimCommand) connect(cmd *cobra.Command) (*claims.Client, error) {
	if err := c.requireTimeout(); err != nil {
		return nil, err
	}
	kube, config, err := c.kube.connect(min(c.timeout, client.DefaultTimeout))
	if err != nil {
		return nil, err
	}
	c.apiServer = config.Host
	return claims.New(claims.Config{
		Kube: kube, Cloud: claims.Cloud(c.cloud), EKSCluster: cmp.Or(c.eksCluster, c.cluster),
		Progress: c.screen(cmd).progress,
	}), nil
}

// forOwner runs long work. A signal ends it in good order, so that it can still print what exists.
func (c *claimCommand) forOwner(cmd *cobra.Command, named string, work func(context.Context, *claims.Client, claims.Owner) error) error {
	owner, err := claims.ParseOwner(named)
	if err != nil {
		return err
	}
	cluster, err := c.connect(cmd)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	limit := claimTimeout
	if cmd.Flags().Changed("timeout") {
		limit = c.timeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = work(ctx, cluster, owner)
	if slices.Contains([]claims.Reason{"", claims.InvalidRequest, claims.TimedOut}, claims.ReasonOf(err)) {
		return err
	}
	return negativeError(err.Error())
}

func (c *claimCommand) newWait() *cobra.Command {
	cmd := &cobra.Command{Use: "wait OWNER", Short: "Wait until an owner's claims are Ready, or one fails", Args: oneOwner, ValidArgsFunction: c.completeOwners}
	pending := cmd.Flags().Bool("pending", false, "wait only for the claims that are pending now, and succeed if there is none")
	types := cmd.Flags().StringSlice("type", nil, "with --pending, only for those that allow one of these instance `types`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(*types) > 0 && !*pending {
			return errors.New("--type does nothing without --pending; add that")
		}
		return c.forOwner(cmd, args[0], func(ctx context.Context, cluster *claims.Client, owner claims.Owner) error {
			if *pending {
				awaited, err := cluster.WaitPending(ctx, owner, *types...)
				return c.screen(cmd).claimOutcome(awaited, err)
			}
			listed, err := cluster.List(ctx, owner)
			if err != nil {
				return err
			}
			listed = slices.DeleteFunc(listed, func(claim claims.Claim) bool { return claim.State == claims.Deleting })
			if len(listed) == 0 {
				return negativeError(fmt.Sprintf("%s has no claim; 'sawmillctl claim list' shows the owners", owner))
			}
			return c.screen(cmd).claimOutcome(cluster.Wait(ctx, listed))
		})
	}
	return cmd
}

func (c *claimCommand) newList() *cobra.Command {
	cmd := &cobra.Command{Use: "list [OWNER]", Short: "List the claims of one owner, or of all", Args: cobra.MaximumNArgs(1), ValidArgsFunction: c.completeOwners}
	var follow watching
	follow.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := c.connect(cmd)
		if err != nil {
			return err
		}
		list := cluster.ListAll
		if len(args) > 0 {
			owner, err := claims.ParseOwner(args[0])
			if err != nil {
				return err
			}
			list = func(ctx context.Context) ([]claims.Claim, error) { return cluster.List(ctx, owner) }
		}
		return c.show(cmd, follow, func(ctx context.Context) (picture, error) {
			ctx, cancel := context.WithTimeout(ctx, c.timeout)
			defer cancel()
			listed, err := list(ctx)
			return func(s screen) error { return s.claims(listed) }, err
		})
	}
	return cmd
}

func (c *claimCommand) newDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete OWNER", Short: "Release an owner's claims, which drains their nodes and ends their machines",
		Args: oneOwner, ValidArgsFunction: c.completeOwners,
	}
	ordinals := cmd.Flags().IntSlice("ordinal", nil, "only the claims with these `numbers` (default all)")
	wait := cmd.Flags().Bool("wait", true, "wait until the machines are gone")
	var agreed consent
	agreed.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.forOwner(cmd, args[0], func(ctx context.Context, cluster *claims.Client, owner claims.Owner) error {
			doomed, err := cluster.List(ctx, owner)
			if err != nil {
				return err
			}
			doomed = slices.DeleteFunc(doomed, func(claim claims.Claim) bool { return len(*ordinals) > 0 && !slices.Contains(*ordinals, claim.Ordinal) })
			s := c.screen(cmd)
			if err := s.claims(doomed); err != nil || len(doomed) == 0 {
				return err
			}
			what := fmt.Sprintf("%s of %s", plural.Count(len(doomed), "claim"), table.Printable(owner.String()))
			// The kubeconfig picks the cluster, whatever --cluster says.
			action := fmt.Sprintf("delete %s in the cluster at %s, draining the nodes and ending the machines", what, table.Printable(c.apiServer))
			if yes, err := agreed.ask(cmd, action); !yes {
				return err
			}
			if err := cluster.Delete(ctx, doomed); err != nil {
				return err
			}
			if *wait {
				if err := cluster.WaitGone(ctx, doomed); err != nil {
					return err
				}
			}
			s.note("Deleted %s.", what)
			return nil
		})
	}
	return cmd
}

func (c *claimCommand) completeOwners(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	c.timeout = completionTimeout
	cluster, err := c.connect(cmd)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	listed, _ := cluster.ListAll(ctx) // A shell can show no error.
	owners := make([]string, len(listed))
	for i, claim := range listed {
		owners[i] = claim.Owner.String()
	}
	return completions(owners, prefix)
}
