package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/manifest"
	"sawmill.dev/sawmill/internal/storedclass"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// claimsPerPreview is the most that PreviewDrift takes.
const claimsPerPreview = 100

// differ compares files with one reading of a cluster.
type differ struct {
	server   *client.Client
	cluster  clusterReader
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
	if d.info, err = d.cluster.info(ctx, d.provider); err != nil {
		return err
	}
	for _, name := range d.info.GetUnreadableConfigMaps() {
		d.screen.note("The ConfigMap %s cannot be read, so images are taken to stay as they are.", name)
	}
	if d.claims, err = d.cluster.launchedClaims(ctx); err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := d.cluster.List(ctx, &nodes); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	d.nodes = map[string]*sawmillv1.Node{}
	for _, node := range nodes.Items {
		d.nodes[node.Spec.ProviderID] = &sawmillv1.Node{Name: node.Name, Labels: node.Labels, KubeletVersion: node.Status.NodeInfo.KubeletVersion}
	}
	return nil
}

func (d *differ) compare(ctx context.Context, wanted *sawmillv1.NodeClass) (classDiff, error) {
	diff := classDiff{Kind: wanted.GetKind(), Name: wanted.GetName(), Changes: []fieldDiff{}, Nodes: []nodeDiff{}}
	kind, qualified, err := classKindOf(d.provider, wanted.GetKind())
	if err != nil {
		return diff, err
	}
	stored, err := d.cluster.object(ctx, qualified, wanted.GetName())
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
	claims := slices.DeleteFunc(slices.Clone(d.claims), func(claim karpv1.NodeClaim) bool {
		ref := claim.Spec.NodeClassRef
		return ref == nil || ref.Kind != diff.Kind || ref.Name != diff.Name
	})
	for first := true; first || len(claims) > 0; first = false {
		batch := claims[:min(len(claims), claimsPerPreview)]
		claims = claims[len(batch):]
		if err := d.preview(ctx, request, batch, &diff); err != nil {
			return diff, err
		}
	}
	return diff, nil
}

func (d *differ) preview(ctx context.Context, request *sawmillv1.PreviewDriftRequest, claims []karpv1.NodeClaim, diff *classDiff) error {
	request.Claims = nil
	for i := range claims {
		claim := storedClaimMessage(&claims[i])
		// Drift reads none, and they may list hundreds of types.
		claim.Requirements = nil
		request.Claims = append(request.Claims, &sawmillv1.LaunchedClaim{NodeClaim: claim, Node: d.nodes[claim.GetProviderId()]})
	}
	previewed, err := d.server.Diagnostics().PreviewDrift(ctx, request)
	if err != nil {
		return err
	}
	if len(previewed.GetClaims()) != len(claims) {
		return fmt.Errorf("the server judged %d of %d claims", len(previewed.GetClaims()), len(claims))
	}
	diff.Changes = diff.Changes[:0]
	for _, change := range previewed.GetChanges() {
		diff.Changes = append(diff.Changes, fieldDiff{change.GetPath(), append([]string{}, change.GetDriftReasons()...), change.GetInPlace()})
	}
	for i, drift := range previewed.GetClaims() {
		diff.Nodes = append(diff.Nodes, newNodeDiff(&claims[i], drift))
	}
	return nil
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
