package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAClientLinksNeitherKarpenterNorACloudSDK(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "sawmill.dev/sawmill/client\n")
	for _, banned := range []string{"karpenter", "k8s.io/", "github.com/aws/", "github.com/Azure/"} {
		require.NotContains(t, string(out), banned)
	}
}
