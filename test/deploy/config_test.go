package deploy_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/localca"
	"sawmill.dev/sawmill/test/internal/charts"
	"sawmill.dev/sawmill/test/internal/programs"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

type schema struct {
	Ref                     string `yaml:"$ref"`
	Properties, Definitions map[string]schema
	Items                   *schema
	More                    any `yaml:"additionalProperties"`
}

// paths lists the keys under a schema, such as "clusters[].aws.allow".
func (s schema) paths(definitions map[string]schema, prefix string) []string {
	if s.Ref != "" {
		s = definitions[filepath.Base(s.Ref)]
	}
	if s.Items != nil {
		return s.Items.paths(definitions, prefix+"[]")
	}
	var paths []string
	if entry, ok := s.More.(charts.Values); ok {
		properties, _ := entry["properties"].(charts.Values)
		for key := range properties {
			paths = append(paths, prefix+".*."+key)
		}
	}
	for key, property := range s.Properties {
		path := strings.TrimPrefix(prefix+"."+key, ".")
		paths = append(append(paths, path), property.paths(definitions, path)...)
	}
	return paths
}

func configPaths(t *testing.T) []string {
	t.Helper()
	server := parse[schema](t, read(t, root+"deploy/charts/sawmill/values.schema.json"))
	return server.Properties["config"].paths(server.Definitions, "")
}

// keysInSource lists the config's keys without their paths.
func keysInSource(t *testing.T) []string {
	t.Helper()
	inSource := map[string]bool{"aws": true, "azure": true}
	tag := regexp.MustCompile("`yaml:\"(\\w+)")
	for _, dir := range []string{"server", "providers"} {
		require.NoError(t, filepath.WalkDir(root+dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			// These read and write other files than the config.
			if entry.Name() == "userdata" || entry.Name() == "prices" {
				return fs.SkipDir
			}
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				for _, match := range tag.FindAllStringSubmatch(read(t, path), -1) {
					inSource[match[1]] = true
				}
			}
			return nil
		}))
	}
	return slices.Sorted(maps.Keys(inSource))
}

func TestTheSchemaKnowsExactlyTheKeysOfTheServersConfig(t *testing.T) {
	inSchema := map[string]bool{}
	for _, path := range configPaths(t) {
		inSchema[path[strings.LastIndex(path, ".")+1:]] = true
	}
	assert.ElementsMatch(t, keysInSource(t), slices.Collect(maps.Keys(inSchema)),
		"list A is the source's keys, and list B those of deploy/charts/sawmill/values.schema.json")
}

const everyKey = "testdata/every-key.yaml"

// addPaths spells a value's keys as schema.paths does.
func addPaths(paths map[string]bool, prefix string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			addPaths(paths, prefix+"[]", item)
		}
	case charts.Values:
		for key, item := range value {
			if strings.HasSuffix(prefix, ".buckets") {
				key = "*"
			}
			path := strings.TrimPrefix(prefix+"."+key, ".")
			paths[path] = true
			addPaths(paths, path, item)
		}
	}
}

func TestThePinnedConfigHasEveryKey(t *testing.T) {
	// The schema has one kind of token, and the server refuses this key in a cluster's.
	pinned := map[string]bool{"clusters[].identity.token.group": true}
	addPaths(pinned, "", parse[charts.Values](t, read(t, everyKey)))
	assert.Empty(t, slices.DeleteFunc(configPaths(t), func(path string) bool { return pinned[path] }), "add these to %s", everyKey)
}

func TestTheServerAcceptsThePinnedConfig(t *testing.T) {
	stacktest.SkipIfShort(t)
	dir := t.TempDir()
	ca, err := localca.New("pinned")
	require.NoError(t, err)
	for name, template := range map[string]x509.Certificate{"server": localca.Server("sawmill"), "replica": localca.Peer("replica.sawmill.internal")} {
		pair, err := ca.Issue(template)
		require.NoError(t, err)
		require.NoError(t, pair.Write(filepath.Join(dir, name)))
	}
	for name, text := range map[string]string{
		"sawmill.yaml": strings.Replace(read(t, everyKey), "BASE64-OF-A-CERTIFICATE", base64.StdEncoding.EncodeToString(ca.CertPEM), 1),
		"ca.crt":       string(ca.CertPEM),
		"azure.pem":    rsaPair(t),
		"admin.token":  rand.Text() + rand.Text(),
		"prices.yaml":  "{onDemand: {m5.large: 0.096}, spot: {m5.large: 0.04}}",
		"aws.ini":      "[profile sawmill]\naws_access_key_id = id\naws_secret_access_key = secret\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	server, err := programs.Server.Path(t.Context(), os.Stderr)
	require.NoError(t, err)
	check := exec.CommandContext(t.Context(), server, "config", "check", "--replicas", "sawmill.yaml")
	check.Dir, check.Env = dir, append(programs.Environment(), "AWS_CONFIG_FILE=aws.ini")
	out, err := check.CombinedOutput()
	require.NoError(t, err, string(out))
}

// rsaPair is a certificate and its key. Azure takes no other kind.
func rsaPair(t *testing.T) string {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}
