package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/rollout"
	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func newGroup(o *options) *cobra.Command {
	cmd := commandGroup("group", "List, scale and decommission pools of nodes")
	cmd.Aliases = []string{"groups"}
	cmd.AddCommand(newGroupList(o), newGroupScale(o), newGroupDecommission(o), newGroupTerminate(o))
	return cmd
}

func newGroupList(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the cluster's pools and their groups, as the cloud has them", Args: cobra.NoArgs}
	var w watching
	w.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return o.showCluster(cmd, w, func(ctx context.Context, server *client.Client) (picture, error) {
			listed, err := server.NodeGroups().ListPools(ctx, &sawmillv1.ListPoolsRequest{Cluster: o.cluster})
			return func(s screen) error {
				switch {
				case s.format != formatTable:
					return s.message(listed)
				case len(listed.GetPools()) == 0:
					s.note("Cluster %s has no Auto Scaling group, and no machine of a NodePool.", o.cluster)
					return nil
				}
				return groupTable(listed.GetPools()).Write(s.out)
			}, err
		})
	}
	return cmd
}

func groupTable(pools []*sawmillv1.Pool) *table.Table {
	rows := table.New("POOL", "PROFILE", "GROUP", "MIN", "DESIRED", "MAX", "MACHINES", "OUTDATED", "LOCKED BY")
	for _, pool := range pools {
		if pool.GetProfile() == sawmillv1.PoolProfile_POOL_PROFILE_KARPENTER {
			rows.Add(pool.GetName(), "karpenter", "", "", "", "", number(pool.GetCurrent()), "", "")
		}
		for _, group := range pool.GetGroups() {
			var machines, outdated int32
			for _, machine := range pool.GetMachines() {
				if machine.GetGroup() == group.GetName() && machine.GetState() != sawmillv1.InstanceState_INSTANCE_STATE_TERMINATING {
					machines, outdated = machines+1, outdated+int32(min(1, len(machine.GetOutdated())))
				}
			}
			sizes := group.GetSizes()
			rows.Add(pool.GetName(), "autoscaling", group.GetName(), number(sizes.GetMin()), number(sizes.GetDesired()), number(sizes.GetMax()),
				number(machines), number(outdated), pool.GetHolder())
		}
	}
	return rows
}

func newGroupScale(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use: "scale POOL SIZE", Short: "Bring a pool to a size, in balance over its groups, and drain the nodes that go",
		Long: "Bring a pool to a size, in balance over its groups, and drain the nodes that go. A size of 0 decommissions the pool.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a pool and its size, as in 'sawmillctl group scale web 6'")
			}
			return nil
		},
	}
	c := o.newPoolCommand(cmd)
	c.addPoolFlags(cmd)
	c.addSettings(cmd, rollout.Flags())
	var agreed consent
	agreed.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request := c.request(args[0])
		request.Goal, request.Strategy = rollout.Scale, rollout.Rolling
		if request.Size, err = strconv.Atoi(args[1]); err != nil {
			return fmt.Errorf("the size is %q; give a whole number", args[1])
		}
		if request.Size == 0 {
			request.Goal = rollout.Decommission
		}
		return c.carryOut(cmd, agreed, request)
	}
	return cmd
}

func newGroupDecommission(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: "decommission POOL", Short: "Prepare a pool for removal: stop it from growing, and drain and terminate its nodes", Args: onePool}
	c := o.newPoolCommand(cmd)
	c.addPoolFlags(cmd)
	c.addSettings(cmd, rollout.Flags())
	var strategy string
	addStrategyFlag(cmd, &strategy)
	var agreed consent
	agreed.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := c.request(args[0])
		request.Goal, request.Strategy = rollout.Decommission, rollout.Strategy(strategy)
		return c.carryOut(cmd, agreed, request)
	}
	return cmd
}
