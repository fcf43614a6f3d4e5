package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/manifest"
	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func newInstanceTypes(o *options) *cobra.Command {
	var name string
	var files fileFlag
	cmd := &cobra.Command{
		Use:   "instance-types -f FILE",
		Short: "List the instance types that a NodeClass can launch",
		Long: "List the instance types of a NodeClass, with what pods can use on each,\n" +
			"and the lowest price of an available offering in US dollars an hour.",
		Example: "  sawmillctl --cluster blue instance-types -f examples/nodepool.yaml",
		Args:    noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.New("instance types depend on a NodeClass's subnets, images and kubelet settings; pass a file that holds one with -f FILE")
			}
			return o.withNodeClasses(cmd, files, func(ctx context.Context, server *client.Client, classes []manifest.NodeClass) error {
				class, err := choose(classes, name)
				if err != nil {
					return err
				}
				catalog, err := server.Provisioning().GetInstanceTypes(ctx, &sawmillv1.GetInstanceTypesRequest{
					Cluster: server.Cluster(), NodeClass: class.Message,
				})
				if err != nil {
					return class.Blame(err)
				}
				if o.format != formatTable {
					return writeList(cmd.OutOrStdout(), o.format, "instanceTypes", apiMessages(catalog.GetInstanceTypes()))
				}
				return instanceTypeTable(catalog.GetInstanceTypes()).Write(cmd.OutOrStdout())
			})
		},
	}
	files.register(cmd)
	cmd.Flags().StringVar(&name, "node-class", "", "the `NAME` of the NodeClass to use, if the files hold several")
	return cmd
}

func choose(classes []manifest.NodeClass, name string) (manifest.NodeClass, error) {
	var names []string
	var chosen []manifest.NodeClass
	for _, class := range classes {
		names = append(names, class.Message.GetName())
		if name == "" || class.Message.GetName() == name {
			chosen = append(chosen, class)
		}
	}
	switch {
	case len(chosen) == 1:
		return chosen[0], nil
	case len(chosen) == 0:
		return manifest.NodeClass{}, fmt.Errorf("--node-class: no NodeClass is named %q; %s", name, suggest.Fix(name, names))
	case name != "" || len(slices.Compact(slices.Clone(names))) == 1:
		return manifest.NodeClass{}, fmt.Errorf("the NodeClasses at %s and %s are both named %q; pass only one of them",
			chosen[0].Position, chosen[1].Position, chosen[0].Message.GetName())
	}
	return manifest.NodeClass{}, fmt.Errorf("there are several NodeClasses; pass --node-class with one of %s", suggest.List(names))
}

func instanceTypeTable(types []*sawmillv1.InstanceType) *table.Table {
	rows := table.New("NAME", "CPU", "MEMORY", "PODS", "ON-DEMAND", "SPOT", "AVAILABLE")
	for _, instanceType := range types {
		usable, offerings := instanceType.GetAllocatable(), instanceType.GetOfferings()
		rows.Add(instanceType.GetName(), usable["cpu"], usable["memory"], usable["pods"],
			lowestPrice(offerings, "on-demand"), lowestPrice(offerings, "spot"), availability(offerings))
	}
	return rows
}

// lowestPrice prefers offerings that can be had. It is empty if the type is not sold that way.
func lowestPrice(offerings []*sawmillv1.Offering, capacityType string) string {
	sold := false
	var available, others []float64
	for _, offering := range offerings {
		if offering.GetCapacityType() != capacityType {
			continue
		}
		sold = true
		switch {
		case offering.Price == nil:
		case offering.GetAvailable():
			available = append(available, offering.GetPrice())
		default:
			others = append(others, offering.GetPrice())
		}
	}
	switch {
	case len(available) > 0:
		return dollars(slices.Min(available))
	case len(others) > 0:
		return "(" + dollars(slices.Min(others)) + ")"
	case sold:
		return unknown
	}
	return ""
}

// availability counts the offerings that can be had, and gives the reasons if there is none.
func availability(offerings []*sawmillv1.Offering) string {
	available := 0
	var reasons []string
	for _, offering := range offerings {
		if offering.GetAvailable() {
			available++
		} else if reason := offering.GetUnavailableReason(); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	count := fmt.Sprintf("%d/%d", available, len(offerings))
	if available == 0 && len(reasons) > 0 {
		return count + " (" + suggest.List(reasons) + ")"
	}
	return count
}
