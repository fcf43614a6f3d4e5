//go:build peers

package peers

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"sawmill.dev/sawmill/sim/awssim"
	"sawmill.dev/sawmill/sim/machine"
	"sawmill.dev/sawmill/test/internal/classes"
)

const nodeClassLabel = "karpenter.k8s.aws/ec2nodeclass"

// launchCase is an EC2NodeClass and a NodeClaim, which both bear its name.
type launchCase struct {
	Name string `json:"name"`
	// Cluster names one of those in TestDifferential. It is "usual" if blank.
	Cluster string `json:"cluster"`
	// Standalone leaves out the NodePool's label.
	Standalone bool `json:"standalone"`
	// Class replaces top-level fields of the usual spec. A null removes one.
	Class       map[string]any       `json:"class"`
	Labels      map[string]string    `json:"labels"`
	Annotations map[string]string    `json:"annotations"`
	Claim       karpv1.NodeClaimSpec `json:"claim"`
	// Expect holds labels that show that the launch was of the kind that the case is for.
	Expect map[string]string `json:"expect"`
	// OS reads the user data. It is AL2023 if blank.
	OS machine.OS `json:"os"`
}

// opaque is the OS of user data that is passed on unread, and joins no cluster.
const opaque machine.OS = "opaque"

func readCases(t *testing.T) []launchCase {
	t.Helper()
	var cases []launchCase
	require.NoError(t, yaml.UnmarshalStrict([]byte(readFile(t, "testdata/cases.yaml")), &cases))
	return cases
}

func (c launchCase) spec() map[string]any {
	spec := classes.EC2Spec(clusterName)
	spec["role"] = "node"
	maps.Copy(spec, c.Class)
	maps.DeleteFunc(spec, func(_ string, value any) bool { return value == nil })
	return spec
}

func (c launchCase) nodeClass() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": map[string]any{"name": c.Name}, "spec": c.spec(),
	}}
}

// nodeClaim has the labels that core would give it. Its NodePool does not exist, so nothing disrupts it.
func (c launchCase) nodeClaim() *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name, Labels: map[string]string{karpv1.NodePoolLabelKey: "pool", nodeClassLabel: c.Name}},
		Spec:       *c.Claim.DeepCopy(),
	}
	maps.Copy(claim.Labels, c.Labels)
	claim.Annotations = maps.Clone(c.Annotations)
	if c.Standalone {
		delete(claim.Labels, karpv1.NodePoolLabelKey)
	}
	claim.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: c.Name}
	return claim
}

// seed adds what the cases select. Two clouds that it seeds with the same time are alike.
func seed(t *testing.T, cloud *awssim.Cloud, now time.Time) {
	t.Helper()
	added := func(_ string, err error) { require.NoError(t, err) }
	team := map[string]string{"team": "data"}
	added(cloud.AddSubnet(awssim.Subnet{ID: "subnet-0small", Zone: "us-west-2b", FreeAddresses: 300}))
	added(cloud.AddSubnet(awssim.Subnet{ID: "subnet-0large", Zone: "us-west-2b", FreeAddresses: 9000, Tags: team}))
	added(cloud.AddSubnet(awssim.Subnet{ID: "subnet-0local", Zone: cloud.EnableLocalZone().Name}))
	cloud.AddSecurityGroup(awssim.SecurityGroup{ID: "sg-0extra", Name: "extra"})
	cloud.AddSnapshot("snap-0data", 30)
	cloud.AddRole("platform/workers")
	require.NoError(t, cloud.AddInstanceProfile(awssim.InstanceProfile{Name: "ours", Role: "node"}))

	day := 24 * time.Hour
	for _, image := range []awssim.Image{
		{ID: "ami-0old", Name: "golden-1", Created: now.Add(-3 * day)},
		{ID: "ami-0new", Name: "golden-2", Created: now.Add(-2 * day)},
		{ID: "ami-0deprecated", Name: "golden-3", Created: now.Add(-day), Deprecated: now.Add(-time.Hour)},
		{ID: "ami-0arm", Name: "tagged", Architecture: "arm64", Created: now.Add(-4 * day), Tags: team},
		{ID: "ami-0rocket", Name: "rocket", OS: machine.Bottlerocket, Created: now.Add(-day)},
	} {
		cloud.AddImage(image)
	}
	cloud.PutParameter("/images/rocket", "ami-0rocket")

	for _, reservation := range []awssim.CapacityReservation{
		{ID: "cr-0targeted", InstanceType: "m5.large", Count: 2},
		{ID: "cr-0fuller", InstanceType: "m5.large", Count: 5},
		{ID: "cr-0open", InstanceType: "r5.large", Zone: "us-west-2b", Count: 2, Open: true, Tags: team},
		{ID: "cr-0block", InstanceType: "p4d.24xlarge", Count: 1, Block: true, End: now.Add(day)},
		{ID: "cr-0interruptible", InstanceType: "c5.xlarge", Count: 2, Interruptible: true},
		{ID: "cr-0unused", InstanceType: "c5.2xlarge", Count: 1},
	} {
		added(cloud.AddCapacityReservation(reservation))
	}
	added(cloud.AddPlacementGroup(awssim.PlacementGroup{ID: "pg-0close", Name: "close", Strategy: "cluster"}))
	added(cloud.AddPlacementGroup(awssim.PlacementGroup{ID: "pg-0apart", Name: "apart", Strategy: "spread"}))
	added(cloud.AddPlacementGroup(awssim.PlacementGroup{ID: "pg-0pinned", Name: "pinned", Strategy: "partition", Partitions: 3}))
	added(cloud.AddPlacementGroup(awssim.PlacementGroup{ID: "pg-0racks", Name: "racks", Strategy: "partition", Partitions: 3}))
}

func TestCasesCoverUpstreamsCRD(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, upstreamCRDFile(t))), &crd))
	var specs []any
	for _, c := range readCases(t) {
		specs = append(specs, c.spec())
	}
	schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	require.NotEmpty(t, schema.Properties)
	assertCovered(t, "spec", schema, specs)

	var families []any
	for _, c := range readCases(t) {
		families = append(families, c.Class["amiFamily"])
	}
	for _, choice := range schema.Properties["amiFamily"].Enum {
		var family string
		require.NoError(t, yaml.Unmarshal(choice.Raw, &family))
		assert.Contains(t, families, family)
	}
}

// assertCovered checks that the values, between them, set every field of the schema.
func assertCovered(t *testing.T, path string, schema apiextensionsv1.JSONSchemaProps, values []any) {
	t.Helper()
	assert.NotEmpty(t, values, "no case sets %s", path)
	if schema.Items != nil {
		var items []any
		for _, value := range values {
			items = append(items, value.([]any)...)
		}
		assertCovered(t, path+"[]", *schema.Items.Schema, items)
	}
	for name, property := range schema.Properties {
		var fields []any
		for _, value := range values {
			if field, ok := value.(map[string]any)[name]; ok {
				fields = append(fields, field)
			}
		}
		assertCovered(t, path+"."+name, property, fields)
	}
}
