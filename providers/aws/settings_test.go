package aws_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws"
)

func open(t *testing.T, text string) (providers.Account, error) {
	t.Helper()
	return aws.NewCloud(aws.CloudConfig{}).OpenAccount(providers.AccountConfig{Name: "test", Logger: zap.NewNop(), Settings: settingsOf(t, text)})
}

func TestWrongAccountSettings(t *testing.T) {
	prices := filepath.Join(t.TempDir(), "prices.yaml")
	require.NoError(t, os.WriteFile(prices, []byte("onDemand: {m5.large: -1}"), 0o600))
	for text, want := range map[string]string{
		"regoin: us-west-2":                       `did you mean "region"?`,
		"accountID: 12":                           "write its 12 digits",
		"endpoint: https://me:hunter2@localhost":  "write a URL with no user name",
		"credentials: {secretAccessKey: hunter2}": "set both accessKeyID and secretAccessKey",
		"consistencyWindow: 10m":                  "from 100ms to 3m0s",
		"spotPriceInterval: 24h":                  "from 1s to 12h0m0s",
		"interruptionQueue: my queue":             "write its name or URL",
		"isolatedVPC: true":                       "set priceFile too",
		"profile: absent":                         "absent",
		"priceFile: " + prices:                    "m5.large",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := open(t, "region: us-west-2\n"+text)
			require.ErrorContains(t, err, "config.yaml:2")
			require.ErrorContains(t, err, want)
			require.NotContains(t, err.Error(), "hunter2")
		})
	}
	_, err := open(t, "region: us-west-2a")
	require.ErrorContains(t, err, "write one such as us-west-2")
}

func TestWrongClusterSettings(t *testing.T) {
	account, err := open(t, "region: us-gov-west-1")
	require.NoError(t, err)
	_, err = account.AddCluster("blue", settingsOf(t, "{}"))
	require.NoError(t, err)
	for text, want := range map[string]string{
		"clusterName: blue":            "each would collect the other's machines",
		"clusterName: 'a*'":            "is no cluster name",
		"clusterEndpoint: example.com": "https:// URL",
		"clusterCABundle: abcd":        "holds no certificate",
		"clusterDNS: 10.0.0":           "is no IP address",
		"serviceCIDR: 10.0.0.0":        "is no address range",
		"kubernetesVersion: v1.34.1":   "such as 1.34",
		"vmMemoryOverheadPercent: 7.5": "such as 0.075 for 7.5%",
		"reservedENIs: -1":             "is negative",
	} {
		_, err := account.AddCluster("green", settingsOf(t, text))
		require.ErrorContains(t, err, want)
	}
}

func TestOneFaultHidesNoOther(t *testing.T) {
	_, err := open(t, "refreshInterval: 5\naccountID: 12\npriceFile: absent.yaml")
	for _, want := range []string{"has no unit", "has no region", "write its 12 digits", "absent.yaml"} {
		require.ErrorContains(t, err, want)
	}
	require.NotContains(t, err.Error(), "out of range")

	account, err := open(t, "region: us-west-2")
	require.NoError(t, err)
	_, err = account.AddCluster("blue", settingsOf(t, "reservedEnis: 1\nclusterDNS: 10.0.0"))
	require.ErrorContains(t, err, `did you mean "reservedENIs"?`)
	require.ErrorContains(t, err, "is no IP address")
}

func TestAnAccountIsKnownByItsIDAndRegion(t *testing.T) {
	idOf := func(text string) string {
		account, err := open(t, text)
		require.NoError(t, err)
		require.NotContains(t, account.ID(), "hunter2")
		return account.ID()
	}
	const west, known = "region: us-west-2\n", "accountID: 111122223333\n"
	const keys = "credentials: {accessKeyID: hunter2, secretAccessKey: hunter2}\n"
	require.Equal(t, idOf(west), idOf(west+"refreshInterval: 5s"))
	require.NotEqual(t, idOf(west), idOf("region: us-east-1"))
	require.NotEqual(t, idOf(west+keys), idOf(west+"credentials: {accessKeyID: other, secretAccessKey: hunter2}"))
	require.Equal(t, idOf(west+known), idOf(west+known+keys+"endpoint: http://127.0.0.1:1"))
	require.NotEqual(t, idOf(west+known), idOf(west+"accountID: 444455556666"))

	replicated := func(text string) (providers.Account, error) {
		return aws.NewCloud(aws.CloudConfig{}).OpenAccount(providers.AccountConfig{Logger: zap.NewNop(), Settings: settingsOf(t, text), Replicated: true})
	}
	byRole, err := replicated(west + "assumeRole: {roleARN: 'arn:aws:iam::111122223333:role/sawmill'}")
	require.NoError(t, err)
	require.Equal(t, idOf(west+known), byRole.ID())
	_, err = replicated(west)
	require.ErrorContains(t, err, "accountID: replicas elect")
}

func TestAnUnreadableValueIsOneFault(t *testing.T) {
	for _, text := range []string{
		"region: [us-west-2]",
		"region: us-west-2\napiBudget: {scale: 80%}",
		"region: us-west-2\napiBudget: {buckets: {EC2.CreateFleet: {size: many, refill: 1}}}",
	} {
		_, err := open(t, text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "\n")
	}
}
