package azure

import (
	"crypto"
	"crypto/x509"
	"maps"
	"os"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/yamlfile"
	"sawmill.dev/sawmill/providers/internal/configcheck"
)

// The ways to sign in.
const (
	workloadIdentity  = "workloadIdentity"
	managedIdentity   = "managedIdentity"
	clientSecret      = "clientSecret"
	clientCertificate = "clientCertificate"
	azureCLI          = "cli"
)

// webhookVariables gives a workload identity the keys that its settings lack.
var webhookVariables = map[string]string{
	"tenantID": "AZURE_TENANT_ID", "clientID": "AZURE_CLIENT_ID", "tokenFile": "AZURE_FEDERATED_TOKEN_FILE",
}

type credentialSettings struct {
	Type            string          `yaml:"type"`
	TenantID        string          `yaml:"tenantID"`
	ClientID        string          `yaml:"clientID"`
	ClientSecret    yamlfile.Secret `yaml:"clientSecret"`
	CertificateFile string          `yaml:"certificateFile"`
	TokenFile       string          `yaml:"tokenFile"`

	certificates []*x509.Certificate
	privateKey   crypto.PrivateKey
}

// credentialKeys is the keys that a way to sign in must and may have.
type credentialKeys struct{ required, optional []string }

func credentialTypes() map[string]credentialKeys {
	return map[string]credentialKeys{
		workloadIdentity:  {optional: []string{"tenantID", "clientID", "tokenFile"}},
		managedIdentity:   {optional: []string{"clientID"}},
		clientSecret:      {required: []string{"tenantID", "clientID", "clientSecret"}},
		clientCertificate: {required: []string{"tenantID", "clientID", "certificateFile"}},
		azureCLI:          {optional: []string{"tenantID"}},
	}
}

// check also reads the certificate, and resolves the token file's path.
func (c *credentialSettings) check(check *configcheck.Checker) {
	types := slices.Sorted(maps.Keys(credentialTypes()))
	if c.Type == "" {
		check.That(false, "credentials.type", "say how the server signs in; the types are %s", suggest.List(types))
		return
	}
	wanted, known := credentialTypes()[c.Type]
	if oneOf(check, "credentials.type", c.Type, types...); !known {
		return
	}
	set := map[string]bool{
		"tenantID": c.TenantID != "", "clientID": c.ClientID != "", "clientSecret": c.ClientSecret != "",
		"certificateFile": c.CertificateFile != "", "tokenFile": c.TokenFile != "",
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		required := slices.Contains(wanted.required, key)
		check.That(set[key] || !required, "credentials."+key, "the type %s needs it; set it", c.Type)
		if variable := webhookVariables[key]; variable != "" && c.Type == workloadIdentity {
			check.That(set[key] || os.Getenv(variable) != "", "credentials."+key,
				"the type %s needs it or the variable %s; set it, or run in a pod that the workload identity webhook has prepared", c.Type, variable)
		}
		check.That(!set[key] || required || slices.Contains(wanted.optional, key), "credentials."+key, "the type %s has no use for it; remove it", c.Type)
	}
	// Neither is quoted: a secret is easily pasted in the wrong place.
	check.That(c.TenantID == "" || guidPattern.MatchString(c.TenantID), "credentials.tenantID", "write the tenant's GUID")
	check.That(c.ClientID == "" || guidPattern.MatchString(c.ClientID), "credentials.clientID", "write the application's or the identity's GUID")
	if c.TokenFile != "" {
		c.TokenFile = check.Source.Path(c.TokenFile)
	}
	if c.Type == clientCertificate && c.CertificateFile != "" {
		text, err := os.ReadFile(check.Source.Path(c.CertificateFile))
		if err == nil {
			c.certificates, c.privateKey, err = azidentity.ParseCertificates(text, nil)
		}
		check.That(err == nil, "credentials.certificateFile", "%v; name a PEM or PKCS #12 file with the certificate and its unencrypted RSA key", err)
	}
}

// credential signs in at the first call. Microsoft Entra cannot vouch for an authority of the user's own, so it is not asked to.
func (c *credentialSettings) credential(options policy.ClientOptions, ownAuthority bool) (azcore.TokenCredential, error) {
	switch c.Type {
	case workloadIdentity:
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: ownAuthority, TenantID: c.TenantID, ClientID: c.ClientID, TokenFilePath: c.TokenFile,
		})
	case managedIdentity:
		identity := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if c.ClientID != "" {
			identity.ID = azidentity.ClientID(c.ClientID)
		}
		return azidentity.NewManagedIdentityCredential(identity)
	case clientSecret:
		return azidentity.NewClientSecretCredential(c.TenantID, c.ClientID, c.ClientSecret.Reveal(),
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: ownAuthority})
	case clientCertificate:
		return azidentity.NewClientCertificateCredential(c.TenantID, c.ClientID, c.certificates, c.privateKey,
			&azidentity.ClientCertificateCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: ownAuthority})
	default:
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: c.TenantID})
	}
}
