package cli_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func resourceList(version string, kinds ...string) string {
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf(`{"name": "%ss", "kind": %q, "namespaced": %t}`, strings.ToLower(kind), kind, !strings.Contains(kind, "Node") && kind != "CustomResourceDefinition")
	}
	return fmt.Sprintf(`{"kind": "APIResourceList", "groupVersion": %q, "resources": [%s]}`, version, strings.Join(kinds, ","))
}

// cannedCluster is an API server that answers reads by their paths, and takes no writes. It returns a kubeconfig.
func cannedCluster(t *testing.T, objects map[string]string) string {
	t.Helper()
	answers := map[string]string{
		"/api": `{"versions": ["v1"]}`,
		"/apis": `{"groups": [{"name": "policy", "versions": [{"groupVersion": "policy/v1", "version": "v1"}]},
			{"name": "coordination.k8s.io", "versions": [{"groupVersion": "coordination.k8s.io/v1", "version": "v1"}]}]}`,
		"/api/v1":                      resourceList("v1", "Node", "Pod", "ConfigMap", "Event"),
		"/apis/policy/v1":              resourceList("policy/v1", "PodDisruptionBudget"),
		"/apis/coordination.k8s.io/v1": resourceList("coordination.k8s.io/v1", "Lease"),
	}
	maps.Copy(answers, objects)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[r.URL.Path]
		if r.Method != http.MethodGet {
			t.Errorf("unexpected write: %s %s", r.Method, r.URL)
		}
		if !known {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, server.URL), 0o600))
	return kubeconfig
}
