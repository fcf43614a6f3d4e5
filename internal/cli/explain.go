package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/cli/manifest"
	"sawmill.dev/sawmill/internal/storedclaim"
	"sawmill.dev/sawmill/internal/storedclass"
	"sawmill.dev/sawmill/internal/suggest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// explainedKinds is by the words that the command line takes.
var explainedKinds = map[string]string{
	"nodepool": "NodePool", "nodepools": "NodePool", "pool": "NodePool",
	"nodeclaim": "NodeClaim", "nodeclaims": "NodeClaim", "claim": "NodeClaim",
}

// explainCommand is one run of explain.
type explainCommand struct {
	kube         kubeOptions
	files        fileFlag
	instanceType string
	requests     map[string]string

	// kind and name are empty if the files are to say.
	kind, name string
	parsed     []manifest.File
	inFiles    []*unstructured.Unstructured
	cluster    func() (kubeview.Reader, error)
}

func newExplain(o *options) *cobra.Command {
	c := &explainCommand{}
	cmd := &cobra.Command{
		Use:   "explain [nodepool NAME | nodeclaim NAME] [-f FILE]",
		Short: "Say which offerings a launch would try, and what rules out the rest",
		Long: "Make the choice that a launch for a NodePool or a NodeClaim would make now, and launch nothing.\n" +
			"What the files lack is read from the cluster. NodeOverlays are not applied.\n" +
			"The exit status is 0 if there is something to try, 1 if not, and 2 if that could not be found out.",
		Example: "  sawmillctl --cluster blue explain nodepool default --requests cpu=2,memory=8Gi\n" +
			"  sawmillctl --cluster blue explain -f examples/nodepool.yaml --instance-type m5.large",
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"nodepool", "nodeclaim"}, cobra.ShellCompDirectiveNoFileComp
			}
			if kind := explainedKinds[strings.ToLower(args[0])]; len(args) == 1 && kind != "" {
				return o.completeObjects(cmd, &c.kube, kind, prefix)
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c.cluster = sync.OnceValues(func() (kubeview.Reader, error) { return o.readCluster(&c.kube) })
			if err := errors.Join(c.readArgs(args), c.readFiles(cmd)); err != nil {
				return err
			}
			return o.withServer(cmd.Context(), func(ctx context.Context, server *client.Client) error { return c.run(ctx, server, o.screen(cmd)) })
		},
	}
	c.kube.addFlags(cmd.Flags())
	c.files.register(cmd)
	cmd.Flags().Lookup("file").Usage = "a YAML or JSON `FILE` with the NodePool or NodeClaim, its NodeClass, or both; - is standard input; may be repeated"
	cmd.Flags().StringVar(&c.instanceType, "instance-type", "", "show only this `TYPE`, with the fate of each of its offerings")
	cmd.Flags().StringToStringVar(&c.requests, "requests", nil, "what the node must have allocatable, such as cpu=2,memory=8Gi")
	return cmd
}

func (c *explainCommand) readArgs(args []string) error {
	if len(args) == 0 && len(c.files) > 0 {
		return nil
	}
	if len(args) == 1 {
		args = strings.SplitN(args[0], "/", 2)
	}
	if len(args) != 2 || explainedKinds[strings.ToLower(args[0])] == "" || args[1] == "" {
		return errors.New(`name what to explain: "nodepool NAME", "nodeclaim NAME" or -f FILE`)
	}
	c.kind, c.name = explainedKinds[strings.ToLower(args[0])], args[1]
	return nil
}

func (c *explainCommand) readFiles(cmd *cobra.Command) error {
	var err error
	if c.parsed, err = c.files.read(cmd); err != nil {
		return err
	}
	for _, file := range c.parsed {
		objects, err := file.Objects()
		if err != nil {
			return err
		}
		c.inFiles = append(c.inFiles, objects...)
	}
	return nil
}

func (c *explainCommand) run(ctx context.Context, server *client.Client, s screen) error {
	described, err := server.Provisioning().GetProviderInfo(ctx, &sawmillv1.GetProviderInfoRequest{Cluster: server.Cluster()})
	if err != nil {
		return err
	}
	request, err := c.request(ctx, described.GetProvider(), s)
	if err != nil {
		return err
	}
	request.Cluster = server.Cluster()
	explained, err := server.Diagnostics().ExplainLaunch(ctx, request)
	if err != nil {
		return c.blame(err, described.GetProvider(), request.GetNodeClass().GetName())
	}
	if err := drawExplanation(s, explained, c.instanceType != ""); err != nil {
		return err
	}
	switch {
	case explained.GetRefusal() != "":
		return negativeError("a launch would fail: " + explained.GetRefusal())
	case len(explained.GetCandidates()) == 0:
		return negativeError("a launch would not try " + c.instanceType)
	default:
		return nil
	}
}

// blame gives the faults of a NodeClass that came from a file their lines.
func (c *explainCommand) blame(err error, provider *sawmillv1.ProviderInfo, className string) error {
	if client.ReasonOf(err) != sawmillv1.ErrorReason_ERROR_REASON_INVALID_NODE_CLASS {
		return err
	}
	for _, file := range c.parsed {
		classes, _ := file.NodeClasses(provider) // A file may hold none.
		for _, class := range classes {
			if class.Message.GetName() == className {
				return class.Blame(err)
			}
		}
	}
	return err
}

func (c *explainCommand) request(ctx context.Context, provider *sawmillv1.ProviderInfo, s screen) (*sawmillv1.ExplainLaunchRequest, error) {
	claim, subjectStored, err := c.claim(ctx)
	if err != nil {
		return nil, err
	}
	ref := claim.Spec.NodeClassRef
	if ref == nil || ref.Name == "" {
		return nil, fmt.Errorf("the %s %s has no nodeClassRef; give it one with group, kind and name", c.kind, c.name)
	}
	_, kind, err := classKindOf(provider, ref.Kind)
	if err != nil {
		return nil, err
	}
	class, classStored, err := c.find(ctx, kind, ref.Name)
	if err != nil {
		return nil, err
	}
	request := &sawmillv1.ExplainLaunchRequest{NodeClaim: storedclaim.Message(claim), InstanceType: c.instanceType}
	request.NodeClaim.Uid = cmp.Or(string(claim.UID), "explained")
	maps.Copy(request.GetNodeClaim().GetRequests(), c.requests)
	if request.NodeClass, err = storedclass.Message(class); err != nil {
		return nil, fmt.Errorf("the %s %s: %w", ref.Kind, ref.Name, err)
	}
	if claim.Status.ProviderID != "" {
		s.note("The claim has a machine already. This is what a new launch for it would try.")
	}
	if !subjectStored && !classStored {
		s.note("No cluster was read. NodeOverlays, which can change prices and capacity, are not applied.")
		return request, nil
	}
	reader, err := c.cluster()
	if err != nil {
		return nil, err
	}
	if overlays, err := reader.Objects(ctx, schema.GroupVersionKind{Group: kubeview.KarpenterV1.Group, Version: "v1alpha1", Kind: "NodeOverlay"}); err != nil || len(overlays) > 0 {
		s.note("The cluster's NodeOverlays, which can change prices and capacity, are not applied.")
	}
	request.ClusterInfo, err = reader.Info(ctx, provider)
	return request, err
}

// find prefers the files to the cluster.
func (c *explainCommand) find(ctx context.Context, kind schema.GroupVersionKind, name string) (_ *unstructured.Unstructured, stored bool, _ error) {
	for _, object := range slices.Backward(c.inFiles) {
		if object.GetKind() == kind.Kind && object.GetName() == name {
			return object, false, nil
		}
	}
	var object *unstructured.Unstructured
	reader, err := c.cluster()
	if err == nil {
		object, err = reader.Object(ctx, kind, name)
	}
	if err != nil && len(c.inFiles) > 0 {
		err = fmt.Errorf("no file has the %s %s, so the cluster was asked: %w", kind.Kind, name, err)
	}
	return object, true, err
}

// claim returns the named claim, or the widest one that the named NodePool allows.
func (c *explainCommand) claim(ctx context.Context) (_ *karpv1.NodeClaim, stored bool, _ error) {
	if err := c.pickSubject(); err != nil {
		return nil, false, err
	}
	object, stored, err := c.find(ctx, kubeview.KarpenterV1.WithKind(c.kind), c.name)
	if err != nil {
		return nil, false, err
	}
	claim, pool := &karpv1.NodeClaim{}, &karpv1.NodePool{}
	var typed runtime.Object = claim
	if c.kind == "NodePool" {
		typed = pool
	}
	// A misspelt field in a file would else leave a requirement out unnoticed.
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, !stored); err != nil {
		return nil, false, fmt.Errorf("the %s %s is not valid in %s: %w", c.kind, c.name, kubeview.KarpenterV1, err)
	}
	if c.kind == "NodePool" {
		claim = kubeview.WidestClaim(pool)
	}
	return claim, stored, nil
}

func (c *explainCommand) pickSubject() error {
	if c.kind != "" {
		return nil
	}
	var found []string
	for _, object := range c.inFiles {
		if word := strings.ToLower(object.GetKind()); explainedKinds[word] == object.GetKind() {
			c.kind, c.name = object.GetKind(), object.GetName()
			found = append(found, word+"/"+c.name)
		}
	}
	switch len(found) {
	case 0:
		return errors.New(`the files have no NodePool or NodeClaim; add one, or name one of the cluster's, as in "nodepool default"`)
	case 1:
		return nil
	default:
		return fmt.Errorf("the files have %s; name the one to explain", suggest.List(found))
	}
}
