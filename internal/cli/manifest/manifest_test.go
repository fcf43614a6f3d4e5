package manifest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/cli/manifest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const (
	pool  = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: pool}\nspec: {}\n"
	class = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: default\nspec:\n  role: node\n"
)

func nodeClasses(text string) ([]manifest.NodeClass, error) {
	file, err := manifest.Read(manifest.Stdin, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return file.NodeClasses(&sawmillv1.ProviderInfo{
		Name: "aws", NodeClassKinds: []*sawmillv1.NodeClassKind{{Group: "karpenter.k8s.aws", Version: "v1", Kind: "EC2NodeClass", OtherVersions: []string{"v0"}}},
	})
}

func listOf(kind, object string) string {
	return "apiVersion: v1\nkind: " + kind + "\nmetadata: {resourceVersion: ''}\nitems:\n- " + strings.ReplaceAll(object, "\n", "\n  ")
}

func TestFindsTheNodeClass(t *testing.T) {
	for name, tc := range map[string]struct {
		text string
		line int
	}{
		"alone":              {class, 1},
		"among other kinds":  {"# comment\n---\n" + pool + "---\n" + class + "---\n---\nkind: NodeClaim\n", 8},
		"saved on Windows":   {"\ufeff" + strings.ReplaceAll(pool+"---\n"+class, "\n", "\r\n"), 6},
		"in another version": {strings.Replace(class, "/v1", "/v0", 1), 1},
		"in a List":          {listOf("List", class), 5},
		"in a list of kinds": {listOf("EC2NodeClassList", class), 5},
		"as JSON":            {`{"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}, "spec": {"role": "node"}}`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			classes, err := nodeClasses(tc.text)
			require.NoError(t, err)
			require.Len(t, classes, 1)
			require.Equal(t, manifest.Position{File: "<stdin>", Line: tc.line}, classes[0].Position)
			require.Equal(t, "default", classes[0].Message.GetName())
			require.Equal(t, map[string]any{"role": "node"}, classes[0].Message.GetSpec().AsMap())
		})
	}
}

func TestKeepsWhatAClusterAdded(t *testing.T) {
	classes, err := nodeClasses(strings.Replace(class, "metadata:\n", "metadata:\n  uid: abc\n  generation: 2\n  annotations: {a: b}\n", 1) +
		"status:\n  instanceProfile: blue_1\n  conditions: [{type: Ready}]\n")
	require.NoError(t, err)
	require.Equal(t, "abc", classes[0].Message.GetUid())
	require.Equal(t, map[string]string{"a": "b"}, classes[0].Message.GetAnnotations())
	require.Equal(t, map[string]any{"instanceProfile": "blue_1"}, classes[0].Message.GetStatus().AsMap())
}

func TestFaultsHaveFileLineAndFix(t *testing.T) {
	// A good class comes first, so that skipping the bad one would pass for success.
	second := func(old, replacement string) string {
		return class + "---\n" + strings.Replace(class, old, replacement, 1)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"old apiVersion":    {second("/v1", "/v1beta1"), `:8: apiVersion: EC2NodeClass is not served as "karpenter.k8s.aws/v1beta1"; write karpenter.k8s.aws/v1`},
		"no group":          {second("karpenter.k8s.aws/v1", "v0"), `:8: apiVersion: EC2NodeClass is not served as "v0"`},
		"no apiVersion":     {second("apiVersion: karpenter.k8s.aws/v1\n", ""), ":8: apiVersion: missing; write karpenter.k8s.aws/v1"},
		"another cloud":     {second("k8s.aws/v1\nkind: EC2", "azure.com/v1beta1\nkind: AKS"), `:9: kind: "AKSNodeClass" is not a NodeClass kind of this cluster's cloud (aws); write EC2NodeClass`},
		"misspelt kind":     {second("k8s.aws/v1\nkind: EC2NodeClass", "sh/v1\nkind: EC2NodClas"), `:9: kind: "EC2NodClas" is not`},
		"retired kind":      {second("EC2NodeClass", "AWSNodeTemplate"), `:9: kind: "AWSNodeTemplate" is not`},
		"misspelt kind key": {second("kind:", "Kind:"), `:9: Kind: unknown key; did you mean "kind"?`},
		"no kind":           {second("kind: EC2NodeClass\n", ""), ":8: kind: missing"},
		"no name":           {second("name:", "nme:"), ":10: metadata.name: missing"},
		"misspelt metadata": {second("  name:", "  lables: {}\n  name:"), `:11: metadata.lables: unknown key; did you mean "labels"?`},
		"placeholder name":  {second("default", "${NAME}"), `:11: metadata.name: Kubernetes refuses "${NAME}"`},
		"no spec":           {second("spec:\n  role: node\n", ""), ":8: spec: missing"},
		"empty spec":        {second("  role: node\n", ""), ":12: spec: missing or empty"},
		"spec is a list":    {second("  role", "- role"), ":12: spec: found a list"},
		"misspelt spec":     {second("spec:", "sepc:"), `:12: sepc: unknown key; did you mean "spec"?`},
		"unindented field":  {second("  role", "role"), ":13: role: unknown key"},
		"misspelt items":    {class + "---\nkind: List\nitem: []\n", `:9: item: unknown key; did you mean "items"?`},
		"not an object":     {class + "---\njust text\n", ":8: found a single value"},
		"only other kinds":  {pool, ":1: the file has no EC2NodeClass; it holds only NodePool"},
		"empty":             {"# nothing\n", ":1: the file has no EC2NodeClass; it holds no object"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := nodeClasses(tc.text)
			require.ErrorContains(t, err, "<stdin>"+tc.want)
		})
	}
}

func TestAServersFaultsGetTheirFieldsLines(t *testing.T) {
	classes, err := nodeClasses(pool + "---\n" + class + "  terms:\n    - {}\n    - alais: a\n  tags:\n    a: b\n    a.b/c: d\n")
	require.NoError(t, err)
	require.Equal(t, []string{
		"<stdin>:14: spec.terms[1].alais: unknown field", `<stdin>:17: spec.tags["a.b/c"]: "x | y" is wrong`, "<stdin>:10: spec.absent: is missing | and 2 more",
	}, classes[0].Locate(`spec.terms[1].alais: unknown field | spec.tags["a.b/c"]: "x | y" is wrong | spec.absent: is missing | and 2 more`))
	require.Equal(t, []string{"throttled"}, classes[0].Locate("throttled"))

	refusal := errors.New("spec.role: is wrong | spec.tags: is long")
	require.EqualError(t, classes[0].Blame(refusal), "<stdin>:11: spec.role: is wrong\n<stdin>:15: spec.tags: is long")
	require.EqualError(t, classes[0].Blame(errors.New("throttled")), "<stdin>:6: throttled")
}

func TestFolderIsRefused(t *testing.T) {
	_, err := manifest.Read(t.TempDir(), nil)
	require.ErrorContains(t, err, "is a folder")
}
