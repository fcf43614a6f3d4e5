package azure_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure"
)

const (
	guid         = "00000000-1111-2222-3333-444444444444"
	somewhere    = "subscriptionID: " + guid + "\nregion: westus2\n"
	validAccount = somewhere + "credentials: {type: clientSecret, tenantID: " + guid + ", clientID: " + guid + ", clientSecret: hunter2}\n"
)

type settings struct{ yamlfile.Document }

func (settings) Path(name string) string { return name }

func settingsOf(t *testing.T, text string) providers.Settings {
	t.Helper()
	documents, err := yamlfile.Parse("config.yaml", []byte(text))
	require.NoError(t, err)
	return settings{documents[0]}
}

func open(t *testing.T, cloud providers.Cloud, text string) (providers.Account, error) {
	t.Helper()
	return cloud.OpenAccount(providers.AccountConfig{Name: "first", Logger: zap.NewNop(), Settings: settingsOf(t, text)})
}

func TestAccountFaultsAreAllReported(t *testing.T) {
	for text, wants := range map[string][]string{
		"{}": {"subscriptionID", "region", "credentials.type"},
		validAccount + "cloud: governmenx\nconsistencyWindow: 1h\npriceFile: absent.yaml": {`"government"`, "consistencyWindow", "priceFile"},
		validAccount + "endpoints: {resourceManager: 'http://arm', authority: 'https://me:hunter2@login', prices: x, caBundle: absent.pem}": {
			"endpoints.resourceManager", "endpoints.authority", "endpoints.prices", "endpoints.caBundle",
		},
		validAccount + "regoin: x\nconsistencyWindow: 1h":                            {"regoin", "consistencyWindow"},
		somewhere + "credentials: {type: clientsecret}":                              {`"clientSecret"`},
		somewhere + "credentials: {type: clientSecret, clientID: hunter2}":           {"credentials.tenantID", "credentials.clientID", "credentials.clientSecret"},
		somewhere + "credentials: {type: managedIdentity, clientSecret: hunter2}":    {"credentials.clientSecret", "no use"},
		somewhere + "credentials: {type: clientCertificate, certificateFile: x.pem}": {"credentials.certificateFile", "credentials.tenantID"},
	} {
		_, err := open(t, azure.NewCloud(azure.CloudConfig{}), text)
		for _, want := range wants {
			require.ErrorContains(t, err, want, text)
		}
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAWorkloadIdentityOutsideAPodSaysWhatItLacks(t *testing.T) {
	t.Setenv("AZURE_TENANT_ID", guid)
	t.Setenv("AZURE_CLIENT_ID", "")
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", "")
	_, err := open(t, azure.NewCloud(azure.CloudConfig{}), somewhere+"credentials: {type: workloadIdentity}")
	for _, want := range []string{"credentials.clientID", "AZURE_CLIENT_ID", "credentials.tokenFile", "AZURE_FEDERATED_TOKEN_FILE"} {
		require.ErrorContains(t, err, want)
	}
	require.NotContains(t, err.Error(), "tenantID")
}

func TestAnAccountIsKnownByItsSubscriptionAndRegion(t *testing.T) {
	idOf := func(text string) string {
		account, err := open(t, azure.NewCloud(azure.CloudConfig{}), text)
		require.NoError(t, err)
		return account.ID()
	}
	require.Equal(t, idOf(validAccount), idOf(validAccount+"endpoints: {resourceManager: 'https://127.0.0.1:1'}"))
	require.NotEqual(t, idOf(validAccount), idOf(strings.Replace(validAccount, "region: ", "region: far", 1)))
}

func TestClusterFaultsAreAllReported(t *testing.T) {
	const group = "resourceGroup: g\n"
	for text, wants := range map[string][]string{
		"{clusterName: a/b, machinesPool: Big-Pool}":                 {"resourceGroup", "clusterName", "machinesPool"},
		group + "provisionMode: bootstrappingclient":                 {"only AKS can reach", "aksmachineapi"},
		group + "provisionMode: aksscriptles":                        {`"aksscriptless"`},
		group + "provisionMode: aksscriptless":                       {"bootstrapTokenFile"},
		group + "provisionMode: aksmachineapi\nadminUsername: me":    {"adminUsername", "remove it"},
		group + "bootstrapTokenFile: t\nsshPublicKey: hunter2":       {"sshPublicKey"},
		group + "networkPlugin: kubenet\nkubernetesVersion: '1.34'":  {"networkPlugin", "kubernetesVersion"},
		group + "tags: {karpenter.sh/nodepool: a, 'a<b': c}":         {"sets \"karpenter.sh/nodepool\" itself", "a<b"},
		group + "nodeIdentities: [me]\nvmMemoryOverheadPercent: 7.5": {"nodeIdentities", "vmMemoryOverheadPercent"},
		"resourceGroup: G\nclusterName: Teal":                        {`"teal" is the same AKS cluster`},
		group + "nodeResourceGroup: NODES":                           {`"teal" has the node resource group`},
	} {
		account, err := open(t, azure.NewCloud(azure.CloudConfig{}), validAccount)
		require.NoError(t, err)
		_, err = account.AddCluster("teal", settingsOf(t, group+"nodeResourceGroup: nodes\nprovisionMode: aksmachineapiheaderbatch"))
		require.NoError(t, err)
		_, err = account.AddCluster("other", settingsOf(t, text))
		for _, want := range wants {
			require.ErrorContains(t, err, want, text)
		}
		require.NotContains(t, err.Error(), "hunter2")
	}
}
