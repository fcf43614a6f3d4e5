package migrate

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sawmill.dev/sawmill/providers/azure/classcheck"
)

const (
	nodeGroupVariable = "AZURE_NODE_RESOURCE_GROUP"
	modeVariable      = "PROVISION_MODE"
	subnetVariable    = "VNET_SUBNET_ID"

	// modeVMs is upstream's default, and modeMachines the server's.
	modeVMs      = "aksscriptless"
	modeMachines = "aksmachineapi"
	modeInternal = "bootstrappingclient"
)

var subscriptionInID = regexp.MustCompile(`(?i)^azure:///subscriptions/([-0-9a-f]{36})/`)

func azureCloud() *cloud {
	return &cloud{name: "azure", kind: classcheck.Kind(), release: "1.14", hashVersion: "v3", checkClass: classcheck.Check, rules: azureRules, propose: proposeAzure}
}

func makesVMs(upstream controller) bool {
	// Without a Deployment, AKS is likely to run upstream, and there is no bootstrap token to hand.
	return upstream.variables != nil && cmp.Or(upstream.value(modeVariable), modeVMs) == modeVMs
}

func azureRules(upstream controller) rules {
	known := rules{
		"LOCATION":                   toAccount("region", asRegion),
		"ARM_CLOUD":                  toAccount("cloud", asAzureCloud),
		"AZURE_ENVIRONMENT_FILEPATH": toAccount("endpoints", nil).manually("copy the file's URLs to endpoints.resourceManager and endpoints.authority"),

		"ARM_RESOURCE_GROUP":               toCluster("resourceGroup", asText),
		nodeGroupVariable:                  toCluster("nodeResourceGroup", asText),
		modeVariable:                       toCluster("provisionMode", nil),
		"AKS_MACHINES_POOL_NAME":           toCluster("machinesPool", asText),
		"ADDITIONAL_TAGS":                  toCluster("tags", asPairs),
		subnetVariable:                     toCluster("vnetSubnetID", asText),
		"NETWORK_PLUGIN":                   toCluster("networkPlugin", asLowerCase),
		"NETWORK_PLUGIN_MODE":              toCluster("networkPluginMode", asPluginMode),
		"NETWORK_POLICY":                   toCluster("networkPolicy", asLowerCase),
		"NETWORK_DATAPLANE":                toCluster("networkDataplane", asLowerCase),
		"KUBELET_IDENTITY_CLIENT_ID":       toCluster("kubeletIdentityClientID", asText),
		"NODE_IDENTITIES":                  toCluster("nodeIdentities", asList),
		"NODE_OSDISK_DISKENCRYPTIONSET_ID": toCluster("diskEncryptionSetID", asText),

		"CLUSTER_CA_BUNDLE":            notNeeded("upstream ignores it, and the shim sends the cluster's CA"),
		"MANAGE_EXISTING_AKS_MACHINES": notNeeded("the server serves Machines and VMs in every mode"),
		"ENABLE_AZURE_SDK_LOGGING":     notNeeded("the server has metrics and an audit log of its calls"),
	}
	// AZURE_SUBSCRIPTION_ID sorts after the other, and so outranks it, as in upstream.
	known.addAll(toAccount("subscriptionID", asText), "ARM_SUBSCRIPTION_ID", "AZURE_SUBSCRIPTION_ID")
	known.addAll(notNeeded("the server sends each Machine at once"), "PROVIDER_BATCH_IDLE_DURATION", "PROVIDER_BATCH_MAX_DURATION", "PROVIDER_BATCH_MAX_SIZE")
	known.addAll(notNeeded("only AKS can reach that service").hidden(), "NODEBOOTSTRAPPING_SERVER_URL", "SIG_ACCESS_TOKEN_SERVER_URL", "SIG_ACCESS_TOKEN_SCOPE")
	known.addAll(notNeeded(ownIdentity).hidden(),
		"AZURE_TENANT_ID", "ARM_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PASSWORD",
		"AZURE_FEDERATED_TOKEN_FILE", "AZURE_AUTHORITY_HOST")
	addModeRules(known, makesVMs(upstream))
	// What is not a public key may be the private one.
	if key := known["SSH_PUBLIC_KEY"]; !strings.HasPrefix(upstream.value("SSH_PUBLIC_KEY"), "ssh-") {
		known["SSH_PUBLIC_KEY"] = key.hidden()
	}
	return known
}

// addModeRules adds the settings that the server refuses in the other mode.
func addModeRules(known rules, vms bool) {
	for name, forVMs := range (rules{
		"CLUSTER_ENDPOINT":        toCluster("clusterEndpoint", asText),
		"DNS_SERVICE_IP":          toCluster("clusterDNS", asText),
		"VNET_GUID":               toCluster("vnetGUID", asText),
		"LINUX_ADMIN_USERNAME":    toCluster("adminUsername", asText),
		"SSH_PUBLIC_KEY":          toCluster("sshPublicKey", asPublicKey),
		"KUBELET_BOOTSTRAP_TOKEN": toCluster("bootstrapTokenFile", nil).hidden().noting("the server reads it from a Secret of its own"),
	}) {
		if known[name] = forVMs; !vms {
			known[name] = rule{to: NotNeeded, note: "AKS bootstraps Machines without it", secret: forVMs.secret}
		}
	}
	known["USE_SIG"] = notNeeded("Machines always boot from AKS's shared galleries")
	known["SIG_SUBSCRIPTION_ID"] = toCluster("sharedGallerySubscriptionID", asText)
	if vms {
		known["USE_SIG"] = notSupported("Sawmill's plain VMs boot from the community galleries; only its Machines use the shared ones")
		known["SIG_SUBSCRIPTION_ID"] = notNeeded("plain VMs boot from the community galleries")
	}
}

func asLowerCase(text string) (any, error) { return asText(strings.ToLower(text)) }

func asRegion(text string) (any, error) { return asLowerCase(strings.ReplaceAll(text, " ", "")) }

// asPluginMode knows that upstream spells "none" as empty text.
func asPluginMode(text string) (any, error) { return asLowerCase(cmp.Or(text, "none")) }

func asPublicKey(text string) (any, error) {
	if !strings.HasPrefix(text, "ssh-") {
		return nil, errors.New("no public key")
	}
	return text, nil
}

func asAzureCloud(text string) (any, error) {
	switch name := strings.ToLower(text); {
	case name == "azurepubliccloud", name == "azurecloud":
		return "public", nil
	case strings.HasPrefix(name, "azureusgovernment"):
		return "government", nil
	case name == "azurechinacloud":
		return "china", nil
	default:
		return nil, errors.New("no cloud that the server knows")
	}
}

func proposeAzure(c *check, p *proposal) error {
	var subscription string
	for id := range c.nodes {
		if match := subscriptionInID.FindStringSubmatch(id); match != nil {
			subscription = match[1]
		}
	}
	p.put(accountPart,
		guess("subscriptionID", subscription, "00000000-0000-0000-0000-000000000000", "no setting or node gives the subscription"),
		guess("region", c.regionOfNodes(), "unknown", "no setting or node gives the region"),
		entry{key: "credentials.type", value: "workloadIdentity", notOnTrial: true, check: "give the server's identity as cloudIdentity.azure.clientID"},
		entry{key: "credentials.type", value: "cli", onlyOnTrial: true},
	)
	p.put(clusterPart, guess("resourceGroup", "", "unknown", "the group that holds the AKS cluster; upstream has no ARM_RESOURCE_GROUP"))
	mode := entry{key: "provisionMode", value: modeMachines}
	switch {
	case makesVMs(c.controller):
		secret := strings.ToLower(strings.ReplaceAll(c.Cluster, "_", "-")) + "-bootstrap"
		mode.value = modeVMs
		p.put(chartPart, entry{key: "secretMounts", value: []string{secret}})
		p.put(clusterPart, entry{
			key: "bootstrapTokenFile", value: "/etc/sawmill/secrets/" + secret,
			check: "copy a bootstrap token to the Secret " + secret + " beside the server; see docs/install-azure.md",
		})
	case c.Upstream == nil, c.controller.value(modeVariable) == modeInternal:
		mode.check = "new nodes become AKS Machines, which need an agent pool of mode Machines; running VMs are adopted"
	}
	p.put(clusterPart, mode)

	var subnets []string
	for _, class := range c.classes {
		id, _, _ := unstructured.NestedString(class.Object, "spec", "vnetSubnetID") // The class's own finding tells of a wrong type.
		if id != "" && !strings.EqualFold(id, c.controller.value(subnetVariable)) && !slices.Contains(subnets, id) {
			subnets = append(subnets, id)
		}
	}
	if len(subnets) > 0 {
		p.put(clusterPart, entry{key: "allow.subnets", value: subnets, check: rightsCheck})
	}
	return nil
}
