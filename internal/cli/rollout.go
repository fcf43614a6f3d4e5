package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client/rollout"
	"sawmill.dev/sawmill/internal/cli/manifest"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/table"
)

func newRollout(o *options) *cobra.Command {
	cmd := commandGroup("rollout", "Replace a pool's outdated nodes")
	cmd.AddCommand(newRolloutPlan(o), newRolloutRun(o), newRolloutStatus(o), newRolloutPause(o), newRolloutResume(o), newRolloutAbort(o), newRolloutWait(o))
	return cmd
}

// updateFlags are the flags that plan and run share.
type updateFlags struct {
	*poolCommand
	files    fileFlag
	strategy string
}

func (o *options) newUpdateFlags(cmd *cobra.Command) *updateFlags {
	u := &updateFlags{poolCommand: o.newPoolCommand(cmd)}
	u.addPoolFlags(cmd)
	u.addSettings(cmd, rollout.Flags())
	addStrategyFlag(cmd, &u.strategy)
	u.files.register(cmd)
	cmd.Flags().Lookup("file").Usage = "a `FILE` with a Karpenter pool's new NodeClass or NodePool, or - for standard input; may be repeated"
	return u
}

func addStrategyFlag(cmd *cobra.Command, strategy *string) {
	cmd.Flags().StringVar(strategy, "strategy", "", "rolling, or mark to leave the nodes to another controller (default rolling)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("strategy",
		cobra.FixedCompletions([]string{string(rollout.Rolling), string(rollout.Mark)}, cobra.ShellCompDirectiveNoFileComp)))
}

func (u *updateFlags) update(cmd *cobra.Command, pool string) (rollout.Request, error) {
	request := u.request(pool)
	request.Goal, request.Strategy = rollout.Update, rollout.Strategy(u.strategy)
	files, err := u.files.read(cmd)
	if err != nil {
		return request, err
	}
	for _, file := range files {
		objects, fault := file.Objects()
		request.Change, err = append(request.Change, objects...), errors.Join(err, fault)
	}
	return request, err
}

func newRolloutPlan(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan POOL", Short: "Show which nodes a rollout would replace, and which pods would block it", Args: onePool,
		Long: "Show which nodes a rollout would replace, and which pods would block it. It changes nothing.\nThe exit status is 1 if anything would block.",
	}
	u := o.newUpdateFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := u.update(cmd, args[0])
		if err != nil {
			return err
		}
		return u.withManager(cmd, func(ctx context.Context, manager *rollout.Manager) error {
			plan, err := manager.Plan(ctx, request)
			if err != nil {
				return err
			}
			if err := o.screen(cmd).plan(plan); err != nil || len(plan.Blockers) == 0 {
				return err
			}
			return negativeError("the rollout has " + plural.Count(len(plan.Blockers), "blocker"))
		})
	}
	return cmd
}

func newRolloutRun(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run POOL", Short: "Replace a pool's outdated nodes, or take up its unfinished rollout", Args: onePool,
		Long: "Replace a pool's outdated nodes, or take up its unfinished rollout. One trial node must become Ready before any\n" +
			"old node is drained. There is no time limit unless --timeout is given. The defaults of the settings give way to the\n" +
			"ConfigMap kube-system/sawmill-rollout.",
		Example: "  sawmillctl --cluster blue rollout run web --surge 5\n  sawmillctl --cluster blue rollout run default -f nodeclass.yaml",
	}
	u := o.newUpdateFlags(cmd)
	var agreed consent
	agreed.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(u.files, manifest.Stdin) && !agreed.yes && !agreed.dryRun {
			return errors.New("standard input holds the file, so it cannot confirm the rollout; pass --yes or --dry-run")
		}
		request, err := u.update(cmd, args[0])
		if err != nil {
			return err
		}
		return u.carryOut(cmd, agreed, request)
	}
	return cmd
}

func newRolloutStatus(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "status POOL", Short: "Show a pool's nodes, its rollout, and what blocks it", Args: onePool}
	c := o.newPoolCommand(cmd)
	c.addPoolFlags(cmd)
	var w watching
	w.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withManager(cmd, func(_ context.Context, manager *rollout.Manager) error {
			return o.show(cmd, w, func(ctx context.Context) (picture, error) {
				ctx, cancel := context.WithTimeout(ctx, o.timeout)
				defer cancel()
				plan, err := manager.Plan(ctx, c.request(args[0]))
				return func(s screen) error { return s.plan(plan) }, err
			})
		})
	}
	return cmd
}

func newRolloutPause(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "pause POOL", Short: "Stop a rollout where it is", Args: onePool}
	c := o.newPoolCommand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withManager(cmd, func(ctx context.Context, manager *rollout.Manager) error {
			if err := manager.Pause(ctx, args[0]); err != nil {
				return err
			}
			return o.screen(cmd).outcome(args[0], "paused")
		})
	}
	return cmd
}

func newRolloutResume(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "resume POOL", Short: "Lift a pause, and run the rollout if no other process does", Args: onePool}
	c := o.newPoolCommand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withManager(cmd, func(ctx context.Context, manager *rollout.Manager) error {
			finished, err := manager.Resume(ctx, args[0])
			if err != nil {
				return err
			}
			if finished {
				return o.screen(cmd).outcome(args[0], "through its rollout")
			}
			return o.screen(cmd).outcome(args[0], "resumed")
		})
	}
	return cmd
}

func newRolloutAbort(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "abort POOL", Short: "End a rollout, restore the pool's sizes and budgets, and remove its marks", Args: onePool}
	c := o.newPoolCommand(cmd)
	c.addPoolFlags(cmd)
	c.addSettings(cmd, rollout.Flags())
	var agreed consent
	agreed.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withManager(cmd, func(ctx context.Context, manager *rollout.Manager) error {
			plan, err := manager.PlanAbort(ctx, c.request(args[0]))
			if err != nil {
				return err
			}
			s := o.screen(cmd)
			if plan.Rollout == nil {
				s.note("Pool %s has no rollout on record, so there may be nothing to undo. One that has finished stays as it is.", plan.Name)
			}
			if plan.Profile == "karpenter" {
				s.note("An abort reverts no NodeClass or NodePool, and Karpenter goes on replacing drifted nodes under the pool's own budgets. To go back, run the rollout with the old file.")
			}
			action := fmt.Sprintf("abort the rollout of pool %s of cluster %s, and drain and terminate the nodes that it added", plan.Name, o.cluster)
			if yes, err := agreed.ask(cmd, table.Printable(action)); !yes {
				return err
			}
			if err := manager.Abort(ctx, plan); err != nil {
				return err
			}
			if plan.Rollout == nil {
				return s.outcome(plan.Name, "unmarked")
			}
			return s.outcome(plan.Name, "restored")
		})
	}
	return cmd
}

func newRolloutWait(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait POOL", Short: "Wait until no node of a pool is outdated", Args: onePool,
		Long:    "Wait until no node of a pool is outdated. If --timeout is given and passes first, name the blockers and exit with 1.",
		Example: "  sawmillctl --cluster blue --timeout 2h rollout wait web",
	}
	c := o.newPoolCommand(cmd)
	c.addPoolFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withManager(cmd, func(ctx context.Context, manager *rollout.Manager) error {
			plan, err := manager.Wait(ctx, c.request(args[0]))
			if plan == nil {
				return err
			}
			return errors.Join(err, o.screen(cmd).plan(plan))
		})
	}
	return cmd
}
