package keys

import "slices"

// TagDiscovery has a cluster's name as its value, or after a slash in its key.
const TagDiscovery = "karpenter.sh/discovery"

// What a cluster may use with no tag and no entry in its allow block.
const (
	// Followed by a cluster's name, these two are the role and the profile that Karpenter's guides make for it.
	GuideRolePrefix    = "KarpenterNodeRole-"
	GuideProfilePrefix = "KarpenterNodeInstanceProfile-"
	// DefaultKMSKey is the key that EBS uses when none is named.
	DefaultKMSKey = "alias/aws/ebs"
)

// The tags by which Karpenter's guides, EKS, eksctl and Terraform's EKS module mark a cluster's resources.
var (
	// namingTags have the cluster's name as their value.
	namingTags = []string{TagDiscovery, TagClusterName, "aws:eks:cluster-name", "eks:cluster-name", "alpha.eksctl.io/cluster-name"}
	// namingPrefixes are followed by the cluster's name, and have any value.
	namingPrefixes = []string{TagClusterOwnedPrefix, TagDiscovery + "/"}
)

// TaggedFor reports whether any of a resource's tags gives it to a cluster, by its name in AWS.
func TaggedFor(cluster string, tags map[string]string) bool {
	return slices.ContainsFunc(namingTags, func(key string) bool {
		value, has := tags[key]
		return has && value == cluster
	}) || slices.ContainsFunc(namingPrefixes, func(prefix string) bool {
		_, has := tags[prefix+cluster]
		return has
	})
}
