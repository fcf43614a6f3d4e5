package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"sawmill.dev/sawmill/client/claims"
)

// claimFlags holds the flags of "claim create" that need parsing.
type claimFlags struct {
	labels, taints, resources []string
	diskSize                  string
}

func (c *claimCommand) newCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create OWNER --type TYPE", Short: "Make an owner's missing claims, and wait until all are Ready",
		Long:    "Make an owner's missing claims, and wait until all are Ready. A repeat buys nothing.",
		Example: "  sawmillctl claim create Workspace/ml/llama --type g5.xlarge --count 2 --taint sku=gpu:NoSchedule",
		Args:    oneOwner, ValidArgsFunction: c.completeOwners,
	}
	var request claims.Request
	var given claimFlags
	flags := cmd.Flags()
	flags.StringSliceVar(&request.InstanceTypes, "type", nil, "the instance `types` that will do; the cheapest available is taken")
	flags.IntVar(&request.Count, "count", 1, "how many machines")
	flags.IntVar(&request.FirstOrdinal, "first-ordinal", 0, "the number of the first claim")
	flags.StringVar(&request.Zone, "zone", "", "the zone (default any)")
	flags.StringVar(&request.CapacityType, "capacity-type", "on-demand", "on-demand, spot or reserved")
	flags.StringVar(&request.NodeClass, "node-class", "default", "the NodeClass; only \"default\" is made if it is missing")
	flags.StringSliceVar(&given.labels, "label", nil, "a `KEY=VALUE` for the nodes")
	flags.StringSliceVar(&given.taints, "taint", nil, "a `KEY[=VALUE]:EFFECT` for the nodes")
	flags.StringSliceVar(&given.resources, "resource", nil, "a `NAME=AMOUNT` that each node must have, such as nvidia.com/gpu=1")
	flags.StringVar(&given.diskSize, "disk-size", "", "the least `size` of ephemeral storage, such as 100Gi; the NodeClass sizes the disk")
	flags.StringVar(&c.cloud, "cloud", "", "aws or azure (default what the cluster shows)")
	flags.StringVar(&c.eksCluster, "eks-cluster", "", "the cluster's `name` on AWS, for the default NodeClass (default --cluster)")
	wait := flags.Bool("wait", true, "wait until the claims are Ready")
	dryRun := flags.Bool("dry-run", false, "say what would be made, and change nothing")
	for name, values := range map[string][]string{"cloud": {"aws", "azure"}, "capacity-type": {"on-demand", "spot", "reserved"}} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if request.Count < 1 {
			return fmt.Errorf("--count is %d; ask for 1 or more, or use 'sawmillctl claim delete'", request.Count)
		}
		if err := given.fill(&request); err != nil {
			return err
		}
		return c.forOwner(cmd, args[0], func(ctx context.Context, cluster *claims.Client, owner claims.Owner) error {
			request.Owner = owner
			if *dryRun {
				return c.screen(cmd).claimPlan(ctx, cluster, request)
			}
			made, err := cluster.Create(ctx, request)
			if err == nil && *wait {
				made, err = cluster.Wait(ctx, made)
			}
			return c.screen(cmd).claimOutcome(made, err)
		})
	}
	return cmd
}

func (f claimFlags) fill(request *claims.Request) (err error) {
	if request.Labels, err = pairs("--label", f.labels); err != nil {
		return err
	}
	for _, text := range f.taints {
		pair, effect, ok := strings.Cut(text, ":")
		if !ok {
			return fmt.Errorf("--taint %q has no effect; write KEY[=VALUE]:EFFECT, such as sku=gpu:NoSchedule", text)
		}
		key, value, _ := strings.Cut(pair, "=")
		request.Taints = append(request.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	if f.diskSize != "" {
		if strings.Trim(f.diskSize, "0123456789") == "" {
			return fmt.Errorf("--disk-size %s has no unit; add one, as in %[1]sGi", f.diskSize)
		}
		f.resources = append(f.resources, fmt.Sprintf("%s=%s", corev1.ResourceEphemeralStorage, f.diskSize))
	}
	amounts, err := pairs("--resource", f.resources)
	request.Resources = corev1.ResourceList{}
	for name, text := range amounts {
		if request.Resources[corev1.ResourceName(name)], err = resource.ParseQuantity(text); err != nil {
			return fmt.Errorf("%q is no amount of %q; write one such as 1 or 100Gi", text, name)
		}
	}
	return err
}

func pairs(flag string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, text := range given {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return nil, fmt.Errorf("%s %q has no value; write KEY=VALUE", flag, text)
		}
		if _, twice := values[key]; twice {
			return nil, fmt.Errorf("%q is given twice; keep one", key)
		}
		values[key] = value
	}
	return values, nil
}
