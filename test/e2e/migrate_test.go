package e2e

import (
	"encoding/json"
	"fmt"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/test/internal/stack/stacktest"
)

// requireCheckKeeps runs "migrate check" on the nodes that upstream left, before the shim adopts them.
func (f azureFixture) requireCheckKeeps(pool string) {
	result := stacktest.Ctl(f.t, f.Stack, "--cluster", f.cluster.Name, "migrate", "check", "--kubeconfig", f.cluster.Kubeconfig, "--timeout=3m", "-o", "json")
	var report migrate.Report
	require.NoError(f.t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	var fates []migrate.Fate
	for _, claim := range report.Claims {
		if claim.NodePool == pool {
			fates = append(fates, claim.Fate)
		}
	}
	require.Equal(f.t, []migrate.Fate{migrate.Kept, migrate.Kept}, fates, "%+v", report.Findings)
	require.Contains(f.t, fmt.Sprint(report.Findings), "{ok NodePool "+pool+" ")
}
