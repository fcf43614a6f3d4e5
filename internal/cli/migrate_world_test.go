package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/internal/cli/kubeview"
	"sawmill.dev/sawmill/internal/cli/migrate"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const awsObjects = `
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default, annotations: {karpenter.k8s.aws/ec2nodeclass-hash: "7", karpenter.k8s.aws/ec2nodeclass-hash-version: v6}}
spec:
  role: KarpenterNodeRole-blue
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: blue}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: blue}}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: web}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: web-1
  labels: {karpenter.sh/nodepool: web, node.kubernetes.io/instance-type: small, topology.kubernetes.io/zone: a, karpenter.sh/capacity-type: spot}
  annotations: {karpenter.k8s.aws/ec2nodeclass-hash: '7', karpenter.k8s.aws/ec2nodeclass-hash-version: 'v6'}
spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}
status: {providerID: "aws:///a/i-1", capacity: {pods: "29"}}
`

// upstreamWorld is a cluster that upstream runs, and a server that finds nothing wrong with it until a test says so.
type upstreamWorld struct {
	sawmillv1.UnimplementedProvisioningServiceServer
	sawmillv1.UnimplementedDiagnosticsServiceServer

	// objects is YAML documents.
	objects     string
	definitions []*kubeview.Definition
	issuer      string

	cloud       string
	machines    []*sawmillv1.Instance
	ready       *sawmillv1.Condition
	explained   *sawmillv1.ExplainLaunchResponse
	drift       *sawmillv1.ClaimDrift
	permissions []*sawmillv1.Permission
	lookup      sawmillv1.ErrorReason
}

func newUpstreamWorld(t *testing.T, cloud string) *upstreamWorld {
	t.Helper()
	objects, err := os.ReadFile("testdata/upstream-" + cloud + ".yaml")
	require.NoError(t, err)
	w := &upstreamWorld{
		objects: string(objects), issuer: "https://oidc.eks.us-west-2.amazonaws.com/id/EXAMPLE", cloud: cloud,
		ready: &sawmillv1.Condition{Type: "Ready", Status: "True"}, explained: &sawmillv1.ExplainLaunchResponse{}, drift: &sawmillv1.ClaimDrift{},
		permissions: []*sawmillv1.Permission{{Action: "sqs:ReceiveMessage", Allowed: new(true)}},
	}
	class := "AKSNodeClass"
	if cloud == "aws" {
		class, w.objects, w.machines = "EC2NodeClass", w.objects+"---"+awsObjects, []*sawmillv1.Instance{{ProviderId: "aws:///a/i-1", Collectable: true}}
	}
	for _, kind := range []string{"NodePool", "NodeClaim", class} {
		wanted, err := kubeview.Wanted(kind)
		require.NoError(t, err)
		w.definitions = append(w.definitions, wanted.DeepCopy())
	}
	return w
}

// edit replaces text that the objects have once.
func (w *upstreamWorld) edit(t *testing.T, old, replacement string) {
	t.Helper()
	require.Equal(t, 1, strings.Count(w.objects, old), old)
	w.objects = strings.Replace(w.objects, old, replacement, 1)
}

func (w *upstreamWorld) setVariable(t *testing.T, name, value string) {
	t.Helper()
	const first = "          env:\n"
	w.edit(t, first, fmt.Sprintf("%s            - {name: %s, value: %q}\n", first, name, value))
}

// kubeconfig serves the objects, each kind under its name in lower case.
func (w *upstreamWorld) kubeconfig(t *testing.T) string {
	t.Helper()
	encode := func(value any) string {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return string(text)
	}
	var objects []*unstructured.Unstructured
	for document := range strings.SplitSeq(w.objects, "\n---\n") {
		objects = append(objects, &unstructured.Unstructured{})
		require.NoError(t, yaml.Unmarshal([]byte(document), objects[len(objects)-1]))
	}
	answers := map[string]string{
		"/version": `{"gitVersion": "v1.34.1"}`, "/.well-known/openid-configuration": encode(map[string]string{"issuer": w.issuer}),
		"/openid/v1/jwks": `{"keys": [{"kty": "OKP", "crv": "Ed25519", "x": "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]}`,
	}
	for _, definition := range w.definitions {
		answers["/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+definition.Name] = encode(definition)
	}
	var groups []string
	for version, kinds := range map[string][]string{
		"v1": {"Node", "ConfigMap", "ServiceAccount", "Service"}, "apps/v1": {"Deployment"}, "apiextensions.k8s.io/v1": {"CustomResourceDefinition"},
		"karpenter.sh/v1": {"NodePool", "NodeClaim"}, "karpenter.k8s.aws/v1": {"EC2NodeClass"}, "karpenter.azure.com/v1beta1": {"AKSNodeClass"},
	} {
		root := "/api/" + version
		if group, number, grouped := strings.Cut(version, "/"); grouped {
			root = "/apis/" + version
			groups = append(groups, fmt.Sprintf(`{"name": %q, "versions": [{"groupVersion": %q, "version": %q}]}`, group, version, number))
		}
		answers[root] = resourceList(version, slices.Clone(kinds)...)
		for _, kind := range kinds {
			resource := strings.ToLower(kind) + "s"
			items := slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
			answers[root+"/"+resource] = fmt.Sprintf(`{"apiVersion": %q, "kind": "%sList", "items": %s}`, version, kind, encode(items))
			for _, item := range items {
				answers[root+"/namespaces/"+item.GetNamespace()+"/"+resource+"/"+item.GetName()] = encode(item)
			}
		}
	}
	answers["/apis"] = `{"groups": [` + strings.Join(groups, ",") + `]}`
	return cannedCluster(t, answers)
}

// run runs "migrate check". The server fails every call that may change a cloud, since it has none of them.
func (w *upstreamWorld) run(t *testing.T, args ...string) result {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	sawmillv1.RegisterProvisioningServiceServer(server, w)
	sawmillv1.RegisterDiagnosticsServiceServer(server, w)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	got := runAgainst(t.Context(), listener.Addr().String(), "", append([]string{"migrate", "check", "--cluster=", "--kubeconfig", w.kubeconfig(t)}, args...))
	require.NotContains(t, got.stdout+got.stderr, "hunter2")
	return got
}

func (w *upstreamWorld) report(t *testing.T, args ...string) (report migrate.Report) {
	t.Helper()
	got := w.run(t, append(args, "-o", "json")...)
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report), got.stderr)
	require.Equal(t, map[migrate.Verdict]int{migrate.Safe: 0, migrate.Unsafe: 1, migrate.Unproven: 1}[report.Verdict], got.status)
	return report
}

func failure(reason sawmillv1.ErrorReason) error {
	name := strings.TrimPrefix(reason.String(), "ERROR_REASON_")
	detailed, err := status.New(codes.FailedPrecondition, name).WithDetails(&errdetails.ErrorInfo{Domain: sawmillv1.ErrorDomain, Reason: name})
	if err != nil {
		return err
	}
	return detailed.Err()
}

func (w *upstreamWorld) GetProviderInfo(context.Context, *sawmillv1.GetProviderInfoRequest) (*sawmillv1.GetProviderInfoResponse, error) {
	if w.cloud == "" {
		return nil, failure(sawmillv1.ErrorReason_ERROR_REASON_UNKNOWN_CLUSTER)
	}
	return &sawmillv1.GetProviderInfoResponse{Provider: &sawmillv1.ProviderInfo{Name: w.cloud}}, nil
}

func (w *upstreamWorld) List(context.Context, *sawmillv1.ListRequest) (*sawmillv1.ListResponse, error) {
	return &sawmillv1.ListResponse{Instances: w.machines}, nil
}

func (w *upstreamWorld) Get(_ context.Context, request *sawmillv1.GetRequest) (*sawmillv1.GetResponse, error) {
	if w.lookup != sawmillv1.ErrorReason_ERROR_REASON_UNSPECIFIED {
		return nil, failure(w.lookup)
	}
	return &sawmillv1.GetResponse{Instance: &sawmillv1.Instance{ProviderId: request.GetProviderId()}}, nil
}

func (*upstreamWorld) GetInstanceTypes(context.Context, *sawmillv1.GetInstanceTypesRequest) (*sawmillv1.GetInstanceTypesResponse, error) {
	return &sawmillv1.GetInstanceTypesResponse{InstanceTypes: []*sawmillv1.InstanceType{{
		Name: "small", Capacity: map[string]string{"pods": "29"}, Offerings: []*sawmillv1.Offering{{Zone: "a", CapacityType: "spot"}, {Zone: "a", CapacityType: "on-demand"}},
	}}}, nil
}

func (w *upstreamWorld) PreviewNodeClass(context.Context, *sawmillv1.PreviewNodeClassRequest) (*sawmillv1.PreviewNodeClassResponse, error) {
	return &sawmillv1.PreviewNodeClassResponse{Conditions: []*sawmillv1.Condition{w.ready}}, nil
}

func (w *upstreamWorld) ExplainLaunch(context.Context, *sawmillv1.ExplainLaunchRequest) (*sawmillv1.ExplainLaunchResponse, error) {
	return w.explained, nil
}

func (w *upstreamWorld) PreviewDrift(_ context.Context, request *sawmillv1.PreviewDriftRequest) (*sawmillv1.PreviewDriftResponse, error) {
	return &sawmillv1.PreviewDriftResponse{Claims: slices.Repeat([]*sawmillv1.ClaimDrift{w.drift}, len(request.GetClaims()))}, nil
}

func (w *upstreamWorld) CheckPermissions(context.Context, *sawmillv1.CheckPermissionsRequest) (*sawmillv1.CheckPermissionsResponse, error) {
	return &sawmillv1.CheckPermissionsResponse{Principal: "the role", Permissions: w.permissions}, nil
}
