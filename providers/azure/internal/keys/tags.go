package keys

import (
	"slices"
	"strings"
)

// Tags that the upstream provider sets too. Azure ignores the letter case of a key.
const (
	TagCluster  = Group + "_cluster"
	TagNodePool = "karpenter.sh_nodepool"
	// TagMachineClaim names the claim of an AKS Machine, and so tells its VM from a plain one.
	TagMachineClaim = Group + "_aksmachine_nodeclaim"
	TagBilling      = "compute.aks.billing"
)

// BillingLinux is the value of TagBilling.
const BillingLinux = "linux"

// Sawmill's own tags.
const (
	TagPrefix   = "sawmill.dev_"
	TagClaimUID = TagPrefix + "claim-uid"
	// TagClaimName names the claim of a VM whose own name had to be shortened. It takes the place that
	// TagMachineClaim has on a Machine.
	TagClaimName = TagPrefix + "claim-name"
	// TagLauncher says who asked for a machine: LauncherShim or LauncherAPI.
	TagLauncher = TagPrefix + "launcher"
	// TagClassHash is the NodeClass's drift hash at launch, as VERSION:HASH. A repeated Create
	// answers with it, so that a change to the NodeClass in between still drifts the machine.
	TagClassHash = TagPrefix + "nodeclass-hash"
)

// The values of TagLauncher.
const (
	LauncherShim = "shim"
	LauncherAPI  = "api"
)

const (
	// MaxTags is Azure's limit for one resource.
	MaxTags = 50
	// MaxUserTags leaves room for every tag above.
	MaxUserTags = MaxTags - 7
)

// TagKey spells a key as Azure takes it.
func TagKey(key string) string { return strings.ReplaceAll(key, "/", "_") }

// ReservedTag reports whether only the server may set a tag.
func ReservedTag(key string) bool {
	key = strings.ToLower(TagKey(key))
	return strings.HasPrefix(key, TagPrefix) || slices.Contains([]string{TagCluster, TagNodePool, TagMachineClaim, TagBilling}, key)
}
