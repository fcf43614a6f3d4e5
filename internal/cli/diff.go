package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/cli/manifest"
	"sawmill.dev/sawmill/internal/storedclass"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// differ compares files with one reading of a cluster.
type differ struct {
	server   *client.Client
	cluster  kubeview.Reader
	screen   screen
	provider *sawmillv1.ProviderInfo
	info     *sawmillv1.ClusterInfo
	claims   []karpv1.NodeClaim
	// nodes is by provider ID.
	nodes map[string]*sawmillv1.Node
}

func newDiff(o *options) *cobra.Command {
	var files fileFlag
	var kube kubeOptions
	cmd := &cobra.Command{
		Use:   "diff -f FILE",
		Short: "Say which nodes a change to a NodeClass would drift, and through which field",
		Long: "Compare each NodeClass in the files with the cluster's, and apply nothing. Other kinds, NodePools too, are skipped.\n" +
			"As with kubectl diff, the exit status is 0 if nothing differs, 1 if something does, and 2 if that could not be found out.",
		Example: "  sawmillctl --cluster blue diff -f examples/nodepool.yaml",
		Args:    noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.New("nothing to compare; pass -f FILE, or -f - for standard input")
			}
			return o.withNodeClasses(cmd, files, func(ctx context.Context, server *client.Client, classes []manifest.NodeClass) (err error) {
				d := differ{server: server, screen: o.screen(cmd)}
				if d.cluster, err = o.readCluster(&kube); err != nil {
					return err
				}
				if err := d.read(ctx); err != nil {
					return err
				}
				diffs := make([]classDiff, len(classes))
				for i, class := range classes {
					if diffs[i], err = d.compare(ctx, class.Message); err != nil {
						return class.Blame(err)
					}
				}
				if err := drawDiffs(d.screen, diffs); err != nil {
					return err
				}
				return diffOutcome(diffs)
			})
		},
	}
	files.register(cmd)
	kube.addFlags(cmd.Flags())
	return cmd
}

func (d *differ) read(ctx context.Context) error {
	described, err := d.server.Provisioning().GetProviderInfo(ctx, &sawmillv1.GetProviderInfoRequest{Cluster: d.server.Cluster()})
	if err != nil {
		return err
	}
	d.provider = described.GetProvider()
	if d.info, err = d.cluster.Info(ctx, d.provider); err != nil {
		return err
	}
	for _, name := range d.info.GetUnreadableConfigMaps() {
		d.screen.note("The ConfigMap %s cannot be read, so images are taken to stay as they are.", name)
	}
	if d.claims, err = d.cluster.Claims(ctx); err != nil {
		return err
	}
	d.nodes, err = d.cluster.Nodes(ctx)
	return err
}

func (d *differ) compare(ctx context.Context, wanted *sawmillv1.NodeClass) (classDiff, error) {
	diff := classDiff{Kind: wanted.GetKind(), Name: wanted.GetName(), Changes: []fieldDiff{}, Nodes: []nodeDiff{}}
	kind, qualified, err := classKindOf(d.provider, wanted.GetKind())
	if err != nil {
		return diff, err
	}
	stored, err := d.cluster.Object(ctx, qualified, wanted.GetName())
	if diff.New = apierrors.IsNotFound(err); err != nil {
		return diff, kubeclient.IgnoreNotFound(err)
	}
	request := &sawmillv1.PreviewDriftRequest{Cluster: d.server.Cluster(), ClusterInfo: d.info}
	if request.NodeClass, err = storedclass.Message(stored); err != nil {
		return diff, err
	}
	if storedclass.Ready(stored) == nil {
		delete(request.GetNodeClass().GetAnnotations(), kind.GetHashAnnotation())
	}
	if request.ProposedNodeClass, err = d.asStored(ctx, stored, wanted); err != nil {
		return diff, err
	}
	claims := kubeview.OfClass(kubeview.Launched(d.claims), diff.Kind, diff.Name)
	previewed, err := kubeview.PreviewDrift(ctx, d.server.Diagnostics(), request, claims, d.nodes)
	for _, change := range previewed.GetChanges() {
		diff.Changes = append(diff.Changes, fieldDiff{change.GetPath(), append([]string{}, change.GetDriftReasons()...), change.GetInPlace()})
	}
	for i, drift := range previewed.GetClaims() {
		diff.Nodes = append(diff.Nodes, newNodeDiff(&claims[i], drift))
	}
	return diff, err
}

// asStored has the API server validate a new spec and fill in its defaults, in a dry run.
func (d *differ) asStored(ctx context.Context, stored *unstructured.Unstructured, wanted *sawmillv1.NodeClass) (*sawmillv1.NodeClass, error) {
	next, annotations := stored.DeepCopy(), map[string]string{}
	maps.Copy(annotations, stored.GetAnnotations())
	maps.Copy(annotations, wanted.GetAnnotations())
	next.SetAnnotations(annotations)
	next.Object["spec"] = wanted.GetSpec().AsMap()
	switch err := d.cluster.Update(ctx, next, kubeclient.DryRunAll, kubeclient.FieldValidation("Strict")); {
	case apierrors.IsForbidden(err):
		d.screen.note("You may not update the %s %s, even in a dry run, so the API server has not checked the change.", wanted.GetKind(), wanted.GetName())
	case err != nil:
		return nil, fmt.Errorf("a dry run of the change failed: %w", err)
	}
	return storedclass.Message(next)
}
