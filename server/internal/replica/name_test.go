package replica_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sawmill.dev/sawmill/server/internal/replica"
)

// Under another name, an account would have two owners during an upgrade.
func TestLeaseNamesArePinned(t *testing.T) {
	require.Equal(t, "sawmill-aws-e676505322024939ecdd", replica.LeaseName("aws", "111122223333/us-west-2"))
}
