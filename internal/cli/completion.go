package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/kubeview"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// completionTimeout is as long as a shell may hang on the tab key.
const completionTimeout = 3 * time.Second

// plainName keeps the names in a cluster from meaning anything to a shell.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/-]*$`)

// addCompletions completes the values of the flags that commands share.
func (o *options) addCompletions(root *cobra.Command) {
	// Registering fails only for a flag that does not exist, or for the second time.
	cobra.CheckErr(root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(outputs, cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("cluster", o.completeClusters))
}

func (o *options) completeClusters(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return o.complete(cmd, prefix, func(ctx context.Context, server *client.Client) (names []string, err error) {
		listed, err := server.Fleet().ListClusters(ctx, &sawmillv1.ListClustersRequest{})
		for _, cluster := range listed.GetClusters() {
			names = append(names, cluster.GetName())
		}
		return names, err
	})
}

func (o *options) completeNodes(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return o.complete(cmd, prefix, func(ctx context.Context, server *client.Client) (names []string, err error) {
		listed, err := listNodes(ctx, server.Fleet(), &sawmillv1.ListNodesRequest{Cluster: o.cluster})
		for _, node := range listed.GetNodes() {
			names = append(names, node.GetName())
		}
		return names, err
	})
}

// completePools completes a command's first argument.
func (o *options) completePools(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return o.complete(cmd, prefix, func(ctx context.Context, server *client.Client) (names []string, err error) {
		listed, err := server.NodeGroups().ListPools(ctx, &sawmillv1.ListPoolsRequest{Cluster: o.cluster})
		for _, pool := range listed.GetPools() {
			names = append(names, pool.GetName())
		}
		return names, err
	})
}

// completeObjects completes the names of one of Karpenter's kinds.
func (o *options) completeObjects(cmd *cobra.Command, kube *kubeOptions, kind, prefix string) ([]string, cobra.ShellCompDirective) {
	hurried := *o
	hurried.timeout = completionTimeout
	var objects []unstructured.Unstructured
	reader, err := hurried.readCluster(kube)
	if err == nil {
		objects, err = reader.Objects(cmd.Context(), kubeview.KarpenterV1.WithKind(kind))
	}
	if err != nil {
		return nil, cobra.ShellCompDirectiveError | cobra.ShellCompDirectiveNoFileComp
	}
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return completions(names, prefix)
}

func (o *options) complete(
	cmd *cobra.Command, prefix string, list func(context.Context, *client.Client) ([]string, error),
) ([]string, cobra.ShellCompDirective) {
	const failed = cobra.ShellCompDirectiveError | cobra.ShellCompDirectiveNoFileComp
	server, err := o.dial()
	if err != nil {
		return nil, failed
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), min(o.timeout, completionTimeout))
	defer cancel()
	names, err := list(ctx, server)
	if err != nil {
		return nil, failed
	}
	return completions(names, prefix)
}

func completions(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || !plainName.MatchString(name)
	}), cobra.ShellCompDirectiveNoFileComp
}
