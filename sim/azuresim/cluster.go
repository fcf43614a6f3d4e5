package azuresim

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"sawmill.dev/sawmill/sim/internal/pki"
)

var fullVersion = regexp.MustCompile(`^1\.\d+\.\d+$`)

// Cluster is an AKS cluster. Only Name is required.
type Cluster struct {
	// Endpoint is the API server's URL.
	Name, Endpoint string
	// CA is a certificate in PEM.
	CA []byte
	// Version is a full Kubernetes version, 1.34.2 if blank. A leading v is dropped.
	Version string
	// ResourceGroup holds the managed cluster. It is <name>-rg if blank.
	ResourceGroup string
	// MachinesPool is the agent pool of mode Machines, aksmanagedap if blank.
	MachinesPool string
	// NetworkPlugin is azure if blank, and NetworkDataplane azure. NodeSubnet gives pods the subnet's addresses, not an overlay's.
	NetworkPlugin, NetworkDataplane, NetworkPolicy string
	NodeSubnet                                     bool
	// CustomVNet puts the VNet in ResourceGroup, as the user's own. Otherwise AKS manages it.
	CustomVNet bool
	// KubeletClientID is the kubelet identity's client ID.
	KubeletClientID string

	// The cloud sets these. FQDN has the endpoint's port unless that is 443.
	ID, NodeResourceGroup, FQDN, DNSServiceIP, KubeletIdentityID string
	VNetID, VNetGUID, SubnetID, SecurityGroupID, RouteTableID    string
	// BootstrapToken is the newest one.
	BootstrapToken string
}

type cluster struct {
	Cluster
	// digits are in the names of what AKS makes for the cluster.
	digits string
	// tokens holds each bootstrap token's expiry, which is zero for none.
	tokens map[string]time.Time
	// machineToken is AKS's own, for its Machines.
	machineToken string
}

// AddCluster makes a managed cluster with its node resource group, network, load balancers, Machines
// pool and a bootstrap token that does not expire. Adding a name again changes only Endpoint, CA,
// Version and KubeletClientID, where they are set: that is how a cluster is upgraded.
func (c *Cloud) AddCluster(spec Cluster) (err error) {
	spec.Version = strings.TrimPrefix(spec.Version, "v")
	switch {
	case spec.Name == "":
		return errors.New("the cluster has no name: set Name")
	case spec.Version != "" && !fullVersion.MatchString(spec.Version):
		return fmt.Errorf("cluster %q: Version %q is not a full version: write it like 1.34.2", spec.Name, spec.Version)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	k, missing := c.findCluster(spec.Name)
	if missing != nil {
		if k, err = c.newCluster(spec); err != nil {
			return err
		}
	}
	// The domain is reserved, so nothing can reach a default endpoint.
	k.Endpoint = cmp.Or(spec.Endpoint, k.Endpoint, fmt.Sprintf("https://%s.hcp.%s.azmk8s.invalid", strings.ToLower(k.Name), c.Region()))
	k.FQDN = strings.TrimSuffix(strings.TrimPrefix(k.Endpoint, "https://"), ":443")
	k.Version, k.KubeletClientID = cmp.Or(spec.Version, k.Version, "1.34.2"), cmp.Or(spec.KubeletClientID, k.KubeletClientID, c.newGUID())
	if len(spec.CA) > 0 {
		k.CA = slices.Clone(spec.CA)
	}
	return nil
}

func (c *Cloud) newCluster(spec Cluster) (k *cluster, err error) {
	k = &cluster{Cluster: spec, digits: fmt.Sprint(1e7 + c.random.IntN(9e7)), tokens: map[string]time.Time{}, machineToken: c.newToken()}
	if k.CA, err = pki.NewCA(); err != nil {
		return nil, err
	}
	k.ResourceGroup, k.MachinesPool = cmp.Or(k.ResourceGroup, k.Name+"-rg"), cmp.Or(k.MachinesPool, "aksmanagedap")
	k.NetworkPlugin, k.NetworkDataplane, k.DNSServiceIP = cmp.Or(k.NetworkPlugin, "azure"), cmp.Or(k.NetworkDataplane, "azure"), "10.0.0.10"
	k.ID, k.NodeResourceGroup = resourceID(k.ResourceGroup, clusterType, k.Name), "MC_"+k.ResourceGroup+"_"+k.Name+"_"+c.Region()
	k.KubeletIdentityID = resourceID(k.NodeResourceGroup, "Microsoft.ManagedIdentity/userAssignedIdentities", k.Name+"-agentpool")
	k.BootstrapToken = c.newToken()
	k.tokens[k.BootstrapToken] = time.Time{}
	c.addNetwork(k)
	for _, pool := range k.pools() {
		c.addFixture(fmt.Sprint(k.ID, "/agentPools/", pool["name"]), clusterType+"/agentPools", pool)
	}
	c.clusters.put(k.ID, k)
	return k, nil
}

// Cluster returns a cluster with its defaults and IDs filled in, or the zero value if there is none.
func (c *Cloud) Cluster(name string) (facts Cluster) {
	_ = c.onCluster(name, func(k *cluster) error { // A missing cluster is the zero value.
		facts = k.Cluster
		facts.CA = slices.Clone(k.CA)
		return nil
	})
	return facts
}

// RotateBootstrapToken adds a token that is valid until a time, or for ever if that is zero. Older ones stay valid.
func (c *Cloud) RotateBootstrapToken(clusterName string, expires time.Time) (token string, err error) {
	err = c.onCluster(clusterName, func(k *cluster) error {
		token = c.newToken()
		k.BootstrapToken, k.tokens[token] = token, expires
		return nil
	})
	return token, err
}

func (c *Cloud) newToken() string {
	return fmt.Sprintf("%06x.%016x", c.random.IntN(1<<24), c.random.Uint64())
}

func (c *Cloud) validTokens() map[string][]string {
	valid := map[string][]string{}
	for _, k := range c.clusters {
		endpoint := "https://" + k.FQDN
		valid[endpoint] = append(valid[endpoint], k.machineToken)
		for token, expires := range k.tokens {
			if expires.IsZero() || time.Now().Before(expires) {
				valid[endpoint] = append(valid[endpoint], token)
			}
		}
	}
	return valid
}

func (c *Cloud) findCluster(name string) (*cluster, error) {
	for _, k := range c.clusters {
		if strings.EqualFold(k.Name, name) {
			return k, nil
		}
	}
	return nil, fmt.Errorf("no cluster is named %q: add it with AddCluster", name)
}

func (c *Cloud) onCluster(name string, do func(*cluster) error) error {
	c.mu.Lock()
	defer c.unlock()
	k, err := c.findCluster(name)
	if err != nil {
		return err
	}
	return do(k)
}

func (c *Cloud) hasGroup(group string) bool {
	return slices.ContainsFunc(c.clusters.in(""), func(k *cluster) bool {
		return strings.EqualFold(k.ResourceGroup, group) || strings.EqualFold(k.NodeResourceGroup, group)
	})
}

func (k *cluster) overlay() bool { return k.NetworkPlugin == "azure" && !k.NodeSubnet }

func (k *cluster) pools() []object {
	system := object{"name": "system", "mode": "System", "type": "VirtualMachineScaleSets", "osType": "Linux", "provisioningState": Succeeded}
	if k.CustomVNet {
		system["vnetSubnetID"] = k.SubnetID
	}
	return []object{system, {"name": k.MachinesPool, "mode": "Machines", "provisioningState": Succeeded}}
}

func (c *Cloud) renderCluster(k *cluster) object {
	network := object{
		"networkPlugin": k.NetworkPlugin, "networkDataplane": k.NetworkDataplane, "networkPolicy": cmp.Or(k.NetworkPolicy, "none"),
		"serviceCidr": "10.0.0.0/16", "dnsServiceIP": k.DNSServiceIP, "loadBalancerSku": "standard", "ipFamilies": []string{"IPv4"},
	}
	if k.overlay() {
		network["networkPluginMode"], network["podCidr"] = "overlay", "10.244.0.0/16"
	}
	return object{
		"id": strings.Replace(k.ID, "resourceGroups", "resourcegroups", 1), "name": k.Name, "type": clusterType, "location": c.Region(),
		"properties": object{
			"provisioningState": Succeeded, "kubernetesVersion": k.Version, "currentKubernetesVersion": k.Version,
			"fqdn": k.FQDN, "nodeResourceGroup": k.NodeResourceGroup, "networkProfile": network, "agentPoolProfiles": k.pools(),
			"identityProfile": object{"kubeletidentity": object{"resourceId": k.KubeletIdentityID, "clientId": k.KubeletClientID}},
		},
	}
}
