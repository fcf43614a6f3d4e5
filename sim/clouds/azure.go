package clouds

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"sawmill.dev/sawmill/sim/azuresim"
	"sawmill.dev/sawmill/sim/internal/pki"
)

// AzureCluster names the cluster that Azure starts with.
const AzureCluster = "teal"

// AzureConfig says how to reach a simulated Azure subscription.
type AzureConfig struct {
	SubscriptionID string `yaml:"subscriptionID"`
	Region         string `yaml:"region"`
	Endpoints      struct {
		ResourceManager string `yaml:"resourceManager"`
		Authority       string `yaml:"authority"`
		Prices          string `yaml:"prices"`
		CABundle        string `yaml:"caBundle"`
	} `yaml:"endpoints"`
	Credentials struct {
		Type         string `yaml:"type"`
		TenantID     string `yaml:"tenantID"`
		ClientID     string `yaml:"clientID"`
		ClientSecret string `yaml:"clientSecret"`
	} `yaml:"credentials"`
	ConsistencyWindow time.Duration `yaml:"consistencyWindow"`
	More              Settings      `yaml:",inline"`
}

// AzureClusterConfig names an AKS cluster.
type AzureClusterConfig struct {
	ResourceGroup string   `yaml:"resourceGroup"`
	ClusterName   string   `yaml:"clusterName"`
	ProvisionMode string   `yaml:"provisionMode"`
	More          Settings `yaml:",inline"`
}

// startAzure serves HTTPS, because azidentity accepts nothing else.
func (c *Clouds) startAzure(ctx context.Context, cfg azuresim.Config) (err error) {
	if c.Azure, err = azuresim.New(cfg); err != nil {
		return err
	}
	if err := c.Azure.AddCluster(azuresim.Cluster{Name: AzureCluster}); err != nil {
		return err
	}
	certificate, ca, err := pki.SelfSigned("sawmill-sim", net.IPv4(127, 0, 0, 1))
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", AnyPort)
	if err != nil {
		return err
	}
	c.AzureURL, c.AzureCA = "https://"+listener.Addr().String(), ca
	c.serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), c.Azure)
	return nil
}

// AzureAccount is the entry for a simulated subscription that is served at url, under the PEM certificate ca.
func AzureAccount(cloud *azuresim.Cloud, url string, ca []byte) AccountConfig {
	account := AccountConfig{Name: "simulated-azure", Azure: AzureConfig{
		SubscriptionID: azuresim.SubscriptionID, Region: cloud.Region(), ConsistencyWindow: ConsistencyWindow,
	}}
	endpoints, credentials := &account.Azure.Endpoints, &account.Azure.Credentials
	endpoints.ResourceManager, endpoints.Authority = url, url
	endpoints.Prices, endpoints.CABundle = url+azuresim.PricesPath, string(ca)
	credentials.Type, credentials.TenantID = "clientSecret", azuresim.TenantID
	credentials.ClientID, credentials.ClientSecret = azuresim.ClientID, azuresim.ClientSecret
	return account
}

// AddAzure appends the Azure account and its cluster to a server's config.
func (c *Clouds) AddAzure(config *ServerConfig) {
	account := AzureAccount(c.Azure, c.AzureURL, c.AzureCA)
	config.Accounts = append(config.Accounts, account)
	config.Clusters = append(config.Clusters, ClusterConfig{
		Name: AzureCluster, Account: account.Name, OrphanGracePeriod: OrphanGracePeriod,
		Azure: AzureClusterConfig{ResourceGroup: c.Azure.Cluster(AzureCluster).ResourceGroup, ClusterName: AzureCluster, ProvisionMode: "aksmachineapi"},
	})
}
