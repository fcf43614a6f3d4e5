// Package armapi builds the Azure SDK's clients for one subscription and region.
//
// The clients pace and retry their calls, and nothing above them does either. Pass each of their
// errors through Classify before it is wrapped, logged or returned: the SDK's own hold whole answers.
package armapi

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"sawmill.dev/sawmill/providers/internal/budget"
	"sawmill.dev/sawmill/providers/internal/gate"
)

const (
	defaultPricesURL = "https://prices.azure.com/api/retail/prices"
	// The SDK puts these in the User-Agent header.
	moduleName, moduleVersion = "sawmill", "v1.0.0"
)

// Config sets up Clients.
type Config struct {
	SubscriptionID string
	Region         string
	Credential     azcore.TokenCredential
	// Options gives the cloud and the transport, and may be nil. Its retry settings that are zero get Sawmill's.
	Options *arm.ClientOptions
	// PricesURL is the Retail Prices API, without a query. The default is the public cloud's.
	PricesURL string
	Gate      gate.Config
}

// Clients share one budget.
type Clients struct {
	SubscriptionID string
	Region         string
	Budget         *budget.Budget

	VMs             *armcompute.VirtualMachinesClient
	Extensions      *armcompute.VirtualMachineExtensionsClient
	Disks           *armcompute.DisksClient
	SKUs            *armcompute.ResourceSKUsClient
	Usage           *armcompute.UsageClient
	CommunityImages *armcompute.CommunityGalleryImageVersionsClient

	Interfaces     *armnetwork.InterfacesClient
	LoadBalancers  *armnetwork.LoadBalancersClient
	SecurityGroups *armnetwork.SecurityGroupsClient

	AKS             *armcontainerservice.Client
	ManagedClusters *armcontainerservice.ManagedClustersClient
	AgentPools      *armcontainerservice.AgentPoolsClient
	Machines        *armcontainerservice.MachinesClient

	// Prices sends no credential.
	Prices    runtime.Pipeline
	PricesURL string

	credential azcore.TokenCredential
	options    *arm.ClientOptions
}

// New calls no cloud.
func New(config Config) (*Clients, error) {
	options := Value(config.Options)
	options.DisableRPRegistration = true
	options.Retry = withDefaults(options.Retry)
	options.Logging.IncludeBody = false
	options.Telemetry.ApplicationID = moduleName
	through := gate.New(config.Gate, func(name string) budget.Bucket { return Buckets[name] })
	timeout := cmp.Or(options.Retry.TryTimeout, time.Minute)
	options.Retry.TryTimeout = 0
	prices := runtime.PipelineOptions{PerRetry: []policy.Policy{passage{gate: through, timeout: timeout, outsideARM: "GET prices"}}}
	c := &Clients{
		SubscriptionID: config.SubscriptionID,
		Region:         config.Region,
		Budget:         through.Budget,
		Prices: runtime.NewPipeline(moduleName, moduleVersion, prices,
			&policy.ClientOptions{Retry: options.Retry, Transport: options.Transport}),
		PricesURL:  cmp.Or(config.PricesURL, defaultPricesURL),
		credential: config.Credential,
		options:    &options,
	}
	options.PerRetryPolicies = append(slices.Clone(options.PerRetryPolicies), passage{gate: through, timeout: timeout})
	if err := c.connect(); err != nil {
		return nil, err
	}
	return c, nil
}

// withDefaults bounds the SDK's retries. It waits as long as Retry-After says, and gives up if that
// is more than MaxRetryDelay.
func withDefaults(retry policy.RetryOptions) policy.RetryOptions {
	retry.MaxRetries = cmp.Or(retry.MaxRetries, 4)
	retry.RetryDelay = cmp.Or(retry.RetryDelay, 200*time.Millisecond)
	retry.MaxRetryDelay = cmp.Or(retry.MaxRetryDelay, 30*time.Second)
	return retry
}

func (c *Clients) connect() error {
	compute, computeErr := armcompute.NewClientFactory(c.SubscriptionID, c.credential, c.options)
	network, networkErr := armnetwork.NewClientFactory(c.SubscriptionID, c.credential, c.options)
	aks, aksErr := armcontainerservice.NewClientFactory(c.SubscriptionID, c.credential, c.options)
	if err := cmp.Or(computeErr, networkErr, aksErr); err != nil {
		return fmt.Errorf("setting up the Azure SDK: %w", err)
	}
	c.VMs, c.Extensions = compute.NewVirtualMachinesClient(), compute.NewVirtualMachineExtensionsClient()
	c.Disks, c.SKUs, c.Usage = compute.NewDisksClient(), compute.NewResourceSKUsClient(), compute.NewUsageClient()
	c.CommunityImages = compute.NewCommunityGalleryImageVersionsClient()
	c.Interfaces, c.LoadBalancers = network.NewInterfacesClient(), network.NewLoadBalancersClient()
	c.SecurityGroups = network.NewSecurityGroupsClient()
	c.AKS, c.ManagedClusters = aks.NewClient(), aks.NewManagedClustersClient()
	c.AgentPools, c.Machines = aks.NewAgentPoolsClient(), aks.NewMachinesClient()
	return nil
}

// In returns a client, such as that of armnetwork.NewSubnetsClient, for resources that may be in another subscription.
func In[C any](c *Clients, subscriptionID string, newClient func(string, azcore.TokenCredential, *arm.ClientOptions) (C, error)) (C, error) {
	return newClient(subscriptionID, c.credential, c.options)
}
