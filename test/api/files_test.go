package api

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// userFile is a file that a user writes, with edits that must not change what it says.
type userFile struct {
	text string
	// anchors and documents pair old text with new.
	anchors, documents []string
	// key is on a line of its own, deep in the file.
	key string
}

var (
	configFile = userFile{
		text: `accounts:
  - name: prod
    aws:
      region: us-west-2
      endpoint: ENDPOINT
      credentials: {accessKeyID: SIMULATEDACCESSKEYID, secretAccessKey: unchecked}
clusters:
  - name: blue
    account: prod
    limits:
      machines: 10
      hourlyCost: 7.50
  - name: green
    account: prod
    limits: {machines: 10, hourlyCost: 7.50, vcpus: 64}
`,
		anchors:   []string{"limits:\n", "limits: &usual\n", "{machines: 10, hourlyCost: 7.50,", "{<<: *usual,"},
		documents: []string{"clusters:", "---\nclusters:", "  - name: green", "---\nclusters:\n  - name: green"},
		key:       "hourlyCost",
	}
	classFiles = map[string]userFile{
		"blue": {
			text: `apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: blue}}]
  securityGroupSelectorTerms:
    - tags: {karpenter.sh/discovery: blue}
  kubelet:
    maxPods: 17
`,
			anchors:   []string{"[{tags: ", "[{tags: &ours ", "- tags: {karpenter.sh/discovery: blue}", "- tags: *ours"},
			documents: []string{"apiVersion:", "{apiVersion: v1, kind: Namespace}\n---\n---\napiVersion:"},
			key:       "maxPods",
		},
		"teal": {
			text: `apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata: {name: default}
spec:
  imageFamily: AzureLinux
  maxPods: 17
  kubelet:
    containerLogMaxFiles: 17
`,
			anchors:   []string{"maxPods: 17", "maxPods: &same 17", "Files: 17", "Files: *same"},
			documents: []string{"apiVersion:", "{apiVersion: v1, kind: Namespace}\n---\n---\napiVersion:"},
			key:       "containerLogMaxFiles",
		},
	}
)

func (f userFile) forms(t *testing.T) map[string]string {
	t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(f.text))
	require.NoError(t, err)
	forms := map[string]string{
		"a BOM":             "\ufeff" + f.text,
		"CRLF":              strings.ReplaceAll(f.text, "\n", "\r\n"),
		"comments":          "# Top\n" + strings.ReplaceAll(f.text, "\n", " # a: b\n# c\n"),
		"several documents": strings.NewReplacer(f.documents...).Replace(f.text),
		"anchors":           strings.NewReplacer(f.anchors...).Replace(f.text),
		"JSON":              string(asJSON),
	}
	for name, text := range forms {
		require.NotEqual(t, f.text, text, name)
	}
	return forms
}

// requireSlipsAreLocated spoils the line of the file's key. report returns what a command says of a file.
func (f userFile) requireSlipsAreLocated(t *testing.T, report func(path string) stacktest.Result) {
	t.Helper()
	above, _, _ := strings.Cut(f.text, f.key)
	lines, at := strings.SplitAfter(f.text, "\n"), strings.Count(above, "\n")
	for _, slip := range []struct {
		line, cause string
		below       int
	}{
		{"\t" + strings.TrimLeft(lines[at], " "), "indented with a tab", 0},
		{lines[at] + lines[at], "is already set on line", 1},
		{strings.Replace(lines[at], f.key, f.key+"z", 1), fmt.Sprintf("did you mean %q?", f.key), 0},
	} {
		path := save(t, strings.Replace(f.text, lines[at], slip.line, 1))
		got := report(path)
		require.NotZero(t, got.Status)
		require.Regexp(t, fmt.Sprintf(`\Q%s:%d: \E.*\Q%s\E`, path, at+1+slip.below, slip.cause), got.Stdout+got.Stderr)
	}
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheConfigAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	s, file := stacktest.Start(t, stack.Config{AWS: smallAWS, Plaintext: true}), configFile
	file.text = strings.Replace(file.text, "ENDPOINT", s.CloudURL, 1)
	for name, text := range file.forms(t) {
		s.Server.Kill()
		require.NoError(t, os.WriteFile(s.ConfigFile, []byte(text), 0o600))
		require.NoError(t, s.Server.Start(t.Context()), name)
		require.NoError(t, s.Client("blue").WaitConnected(t.Context()))
		listed, err := s.Client("blue").Fleet().ListClusters(t.Context(), &sawmillv1.ListClustersRequest{Account: "prod"})
		require.NoError(t, err, name)
		require.Len(t, listed.GetClusters(), 2, name)
		for i, vCPUs := range []*int32{nil, new(int32(64))} {
			cluster, want := listed.GetClusters()[i], &sawmillv1.ClusterLimits{Machines: new(int32(10)), HourlyCost: new(7.5), Vcpus: vCPUs}
			require.Nil(t, cluster.GetFault(), name)
			require.True(t, proto.Equal(want, cluster.GetLimits()), "%s: %v", name, cluster)
		}
	}
	file.requireSlipsAreLocated(t, func(path string) stacktest.Result {
		return stacktest.Run(t, stacktest.Path(t, programs.Server), "", "config", "check", path)
	})
}

func TestNodeClassesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := stacktest.Start(t, stack.Config{AWS: smallAWS, WithAzure: true})
	for cluster, file := range classFiles {
		statusOf := func(text string) string {
			got := stacktest.Ctl(t, s, "--cluster", cluster, "check", "-f", save(t, text), "-o", "json")
			require.Zero(t, got.Status, got)
			var verdicts struct {
				NodeClasses []struct{ Status json.RawMessage }
			}
			require.NoError(t, json.Unmarshal([]byte(got.Stdout), &verdicts))
			require.Len(t, verdicts.NodeClasses, 1)
			return string(verdicts.NodeClasses[0].Status)
		}
		want := statusOf(file.text)
		for name, text := range file.forms(t) {
			require.JSONEq(t, want, statusOf(text), name)
		}
		for _, command := range []string{"check", "instance-types"} {
			file.requireSlipsAreLocated(t, func(path string) stacktest.Result {
				return stacktest.Ctl(t, s, "--cluster", cluster, command, "-f", path)
			})
		}
	}
}
