package nodeclass

import (
	"net/netip"
	"regexp"
	"strings"
)

// ProvisionMode is how a cluster's new nodes are made.
type ProvisionMode string

// AKS bootstraps a Machine, and Sawmill a VM.
const (
	ModeMachine ProvisionMode = "Machine"
	ModeVM      ProvisionMode = "VM"
)

// The network settings that matter to a node, spelled as in AKS.
const (
	PluginAzure       = "azure"
	PluginNone        = "none"
	PluginModeOverlay = "overlay"
	DataplaneCilium   = "cilium"
)

// Cluster is what launching must know of a cluster. It holds no secret.
type Cluster struct {
	SubscriptionID string
	TenantID       string
	Region         string
	// ResourceGroup and Name are those of the managed cluster.
	ResourceGroup     string
	Name              string
	NodeResourceGroup string

	Mode ProvisionMode
	// MachinesPool is the agent pool of mode Machines. It may be empty in ModeVM.
	MachinesPool string

	// Endpoint is the API server's URL. It and CABundle, which is PEM text, may be empty in ModeMachine.
	Endpoint string
	CABundle string
	DNSIP    netip.Addr

	// SubnetID is the subnet of the classes that name none.
	SubnetID string
	// PoolSubnetIDs is the node subnets of the agent pools, if AKS was asked.
	PoolSubnetIDs []string
	// AllowedSubnets is patterns of the names and IDs of the further subnets that a class may name.
	AllowedSubnets []string
	// VNetGUID is known in ModeVM on an overlay network.
	VNetGUID      string
	NetworkPlugin string
	// NetworkPluginMode is empty where pods take addresses from the node's subnet.
	NetworkPluginMode string
	// NetworkPolicy is empty for none.
	NetworkPolicy    string
	NetworkDataplane string

	KubeletClientID string
	// NodeIdentities is the resource IDs of the managed identities that every VM gets.
	NodeIdentities []string
	SSHPublicKey   string
	AdminUsername  string

	// Tags go on every machine, under a class's own.
	Tags map[string]string
	// DiskEncryptionSetID may be empty.
	DiskEncryptionSetID string
	// SharedGallerySubscriptionID holds AKS's shared galleries, which Machines boot from.
	SharedGallerySubscriptionID string
}

// Overlay reports whether the cluster uses Azure CNI Overlay.
func (c Cluster) Overlay() bool {
	return c.NetworkPlugin == PluginAzure && c.NetworkPluginMode == PluginModeOverlay
}

// PodsOnNodeSubnet reports whether a node's interface needs an address for each pod.
func (c Cluster) PodsOnNodeSubnet() bool { return c.NetworkPlugin == PluginAzure && !c.Overlay() }

// DefaultMaxPods is the pod limit of the classes that set none.
func (c Cluster) DefaultMaxPods() int32 {
	if c.PodsOnNodeSubnet() {
		return 30
	}
	return 250
}

var managedVNetName = regexp.MustCompile(`(?i)^aks-vnet-\d{8}$`)

// ManagedVNet reports whether AKS made the cluster's virtual network.
func (c Cluster) ManagedVNet() bool {
	subnet, _ := ParseSubnet(c.SubnetID)
	return managedVNetName.MatchString(subnet.VNet) && strings.EqualFold(subnet.ResourceGroup, c.NodeResourceGroup) &&
		strings.EqualFold(subnet.Name, "aks-subnet")
}

// Label is the value of keys.LabelCluster: the node resource group, made fit for a label as AKS does it.
func (c Cluster) Label() string {
	const longest = 63
	label := strings.NewReplacer("(", "-", ")", "-").Replace(c.NodeResourceGroup)
	label = label[:min(len(label), longest)]
	if strings.TrimRight(label, "-_.") != label {
		label = label[:min(len(label), longest-1)] + "z"
	}
	return label
}
