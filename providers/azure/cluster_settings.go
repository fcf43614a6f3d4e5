package azure

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/configcheck"
)

// The provision modes, named as the upstream provider names them.
const (
	modeMachines      = "aksmachineapi"
	modeBatchMachines = "aksmachineapiheaderbatch"
	modeVMs           = "aksscriptless"
	modeInternal      = "bootstrappingclient"
)

var (
	groupPattern       = regexp.MustCompile(`^[-\p{L}\p{N}_.()]{0,89}[-\p{L}\p{N}_()]$`)
	clusterNamePattern = regexp.MustCompile(`^[0-9A-Za-z]([\w-]{0,61}[0-9A-Za-z])?$`)
	poolPattern        = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
	versionPattern     = regexp.MustCompile(`^1\.[0-9]{1,3}\.[0-9]{1,3}$`)
	userPattern        = regexp.MustCompile(`^[A-Za-z][\w-]{0,31}$`)
	sshKeyPattern      = regexp.MustCompile(`^ssh-(rsa|ed25519) [A-Za-z0-9+/]+=*( .*)?$`)
	identityPattern    = resourcePattern(`Microsoft\.ManagedIdentity/userAssignedIdentities`)
	encryptionPattern  = resourcePattern(`Microsoft\.Compute/diskEncryptionSets`)
)

func resourcePattern(kind string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/` + kind + `/[^/]+$`)
}

// clusterSettings is a cluster's `azure` block.
type clusterSettings struct {
	ResourceGroup           string            `yaml:"resourceGroup"`
	ClusterName             string            `yaml:"clusterName"`
	ProvisionMode           string            `yaml:"provisionMode"`
	MachinesPool            string            `yaml:"machinesPool"`
	BootstrapTokenFile      string            `yaml:"bootstrapTokenFile"`
	Tags                    map[string]string `yaml:"tags"`
	VMMemoryOverheadPercent float64           `yaml:"vmMemoryOverheadPercent"`
	Allow                   allowSettings     `yaml:"allow"`

	NodeResourceGroup           string   `yaml:"nodeResourceGroup"`
	KubernetesVersion           string   `yaml:"kubernetesVersion"`
	ClusterEndpoint             string   `yaml:"clusterEndpoint"`
	ClusterCABundle             string   `yaml:"clusterCABundle"`
	ClusterDNS                  string   `yaml:"clusterDNS"`
	VNetSubnetID                string   `yaml:"vnetSubnetID"`
	VNetGUID                    string   `yaml:"vnetGUID"`
	NetworkPlugin               string   `yaml:"networkPlugin"`
	NetworkPluginMode           string   `yaml:"networkPluginMode"`
	NetworkPolicy               string   `yaml:"networkPolicy"`
	NetworkDataplane            string   `yaml:"networkDataplane"`
	KubeletIdentityClientID     string   `yaml:"kubeletIdentityClientID"`
	NodeIdentities              []string `yaml:"nodeIdentities"`
	SSHPublicKey                string   `yaml:"sshPublicKey"`
	AdminUsername               string   `yaml:"adminUsername"`
	DiskEncryptionSetID         string   `yaml:"diskEncryptionSetID"`
	SharedGallerySubscriptionID string   `yaml:"sharedGallerySubscriptionID"`

	// facts is what the settings say of the cluster.
	facts nodeclass.Cluster
}

func readClusterSettings(name string, source providers.Settings) (clusterSettings, error) {
	s := clusterSettings{ClusterName: name, VMMemoryOverheadPercent: 0.075}
	check := configcheck.Decode(source, &s)
	s.SSHPublicKey = strings.TrimSpace(s.SSHPublicKey)
	s.facts = nodeclass.Cluster{
		ResourceGroup: s.ResourceGroup, Name: s.ClusterName, NodeResourceGroup: s.NodeResourceGroup,
		Mode: s.mode(check), MachinesPool: s.MachinesPool,
		Endpoint: s.ClusterEndpoint, CABundle: check.Certificates("clusterCABundle", s.ClusterCABundle), DNSIP: check.Address("clusterDNS", s.ClusterDNS),
		SubnetID: s.VNetSubnetID, VNetGUID: s.VNetGUID, NetworkPlugin: s.NetworkPlugin, NetworkPluginMode: s.NetworkPluginMode,
		NetworkPolicy: s.NetworkPolicy, NetworkDataplane: s.NetworkDataplane,
		KubeletClientID: s.KubeletIdentityClientID, NodeIdentities: s.NodeIdentities, SSHPublicKey: s.SSHPublicKey, AdminUsername: s.AdminUsername,
		Tags: s.Tags, DiskEncryptionSetID: s.DiskEncryptionSetID, SharedGallerySubscriptionID: s.SharedGallerySubscriptionID,
	}
	s.checkForms(check)
	s.checkNetwork(check)
	s.checkTags(check)
	s.facts.AllowedSubnets = s.Allow.subnets(check)
	if s.BootstrapTokenFile != "" {
		s.BootstrapTokenFile = source.Path(s.BootstrapTokenFile)
	}
	return s, check.Err()
}

func (s *clusterSettings) mode(check *configcheck.Checker) nodeclass.ProvisionMode {
	switch {
	case s.ProvisionMode == modeVMs, s.ProvisionMode == "" && s.BootstrapTokenFile != "":
		check.That(s.BootstrapTokenFile != "", "bootstrapTokenFile", "the mode %s needs it; name a file with a bootstrap token, or use the mode %s", modeVMs, modeMachines)
		check.That(s.SharedGallerySubscriptionID == "", "sharedGallerySubscriptionID", "only Machines boot from a shared gallery; remove it, or use the mode %s", modeMachines)
		return nodeclass.ModeVM
	case s.ProvisionMode == modeInternal:
		check.That(false, "provisionMode", "%s needs a service that only AKS can reach; write %s or %s, which both adopt its VMs", modeInternal, modeMachines, modeVMs)
	case s.ProvisionMode == "", s.ProvisionMode == modeMachines, s.ProvisionMode == modeBatchMachines:
		vmOnly := map[string]string{
			"bootstrapTokenFile": s.BootstrapTokenFile, "sshPublicKey": s.SSHPublicKey, "adminUsername": s.AdminUsername,
			"clusterEndpoint": s.ClusterEndpoint, "clusterCABundle": s.ClusterCABundle, "clusterDNS": s.ClusterDNS, "vnetGUID": s.VNetGUID,
		}
		for _, key := range slices.Sorted(maps.Keys(vmOnly)) {
			check.That(vmOnly[key] == "", key, "AKS bootstraps Machines without it; remove it, or set provisionMode to %s", modeVMs)
		}
	default:
		oneOf(check, "provisionMode", s.ProvisionMode, modeMachines, modeBatchMachines, modeVMs)
	}
	return nodeclass.ModeMachine
}

func (s *clusterSettings) checkForms(check *configcheck.Checker) {
	optional := func(key, value string, form *regexp.Regexp, fix string) {
		check.That(value == "" || form.MatchString(value), key, "%.100q will not do; write %s", value, fix)
	}
	check.That(groupPattern.MatchString(s.ResourceGroup), "resourceGroup", "%q is no resource group; write the name of the one that holds the AKS cluster", s.ResourceGroup)
	check.That(clusterNamePattern.MatchString(s.ClusterName), "clusterName",
		"%q is no cluster name in AKS; write up to 63 letters, digits, dashes and underscores", s.ClusterName)
	optional("nodeResourceGroup", s.NodeResourceGroup, groupPattern, "a resource group's name")
	optional("machinesPool", s.MachinesPool, poolPattern, "an agent pool's name: up to 12 lower-case letters and digits")
	optional("kubernetesVersion", s.KubernetesVersion, versionPattern, "a version with its patch, such as 1.34.3")
	_, isSubnet := nodeclass.ParseSubnet(s.VNetSubnetID)
	check.That(s.VNetSubnetID == "" || isSubnet, "vnetSubnetID", "%.100q will not do; write a subnet's resource ID", s.VNetSubnetID)
	optional("vnetGUID", s.VNetGUID, guidPattern, "the virtual network's resource GUID")
	optional("kubeletIdentityClientID", s.KubeletIdentityClientID, guidPattern, "the identity's client ID, a GUID")
	optional("adminUsername", s.AdminUsername, userPattern, "a Linux user name")
	optional("diskEncryptionSetID", s.DiskEncryptionSetID, encryptionPattern, "a disk encryption set's resource ID")
	optional("sharedGallerySubscriptionID", s.SharedGallerySubscriptionID, guidPattern, "a subscription's GUID")
	for _, identity := range s.NodeIdentities {
		check.That(identityPattern.MatchString(identity), "nodeIdentities", "%q will not do; write a managed identity's resource ID", identity)
	}
	// It is not quoted, since it may be the private key.
	check.That(s.SSHPublicKey == "" || sshKeyPattern.MatchString(s.SSHPublicKey), "sshPublicKey", "write one public key, starting with ssh-rsa or ssh-ed25519")
	check.That(s.ClusterEndpoint == "" || configcheck.IsURL(s.ClusterEndpoint, "https"), "clusterEndpoint", "write the API server's https:// URL")
	check.Fraction("vmMemoryOverheadPercent", s.VMMemoryOverheadPercent)
}

func (s *clusterSettings) checkNetwork(check *configcheck.Checker) {
	optional := func(key, value string, known ...string) {
		if value != "" {
			oneOf(check, key, value, known...)
		}
	}
	optional("networkPlugin", s.NetworkPlugin, nodeclass.PluginAzure, nodeclass.PluginNone)
	optional("networkPluginMode", s.NetworkPluginMode, nodeclass.PluginModeOverlay, "none")
	optional("networkPolicy", s.NetworkPolicy, "azure", "calico", "cilium", "none")
	optional("networkDataplane", s.NetworkDataplane, "azure", nodeclass.DataplaneCilium)
}

func (s *clusterSettings) checkTags(check *configcheck.Checker) {
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		check.That(!keys.ReservedTag(key), "tags", "the server sets %q itself; remove it", key)
		err := nodeclass.CheckTag(key, s.Tags[key])
		check.That(err == nil || keys.ReservedTag(key), "tags", "%.100q: %v", key, err)
	}
	check.That(len(s.Tags) <= keys.MaxUserTags, "tags", "there are %d; keep to %d, with those of any NodeClass", len(s.Tags), keys.MaxUserTags)
}
