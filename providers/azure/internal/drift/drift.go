// Package drift compares a machine with what its NodeClass would launch now.
package drift

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
)

// The reasons, in the order in which they are looked for.
const (
	NodeClass       providers.DriftReason = "NodeClassDrift"
	K8sVersion      providers.DriftReason = "K8sVersionDrift"
	KubeletIdentity providers.DriftReason = "KubeletIdentityDrift"
	Image           providers.DriftReason = "ImageDrift"
	// ClusterConfig is AKS's verdict on a Machine, which Find does not ask for.
	ClusterConfig providers.DriftReason = "ClusterConfigDrift"
)

// Subject is a claim, its node, and what they are compared with.
type Subject struct {
	Claim providers.NodeClaim
	Node  providers.Node
	Class *nodeclass.Resolved
}

// Inputs is what Find reads of a claim and its node. A class's status holds back its upgrades.
func Inputs() *providers.DriftInputs {
	return &providers.DriftInputs{
		ClaimAnnotations: []string{keys.AnnotationHash, keys.AnnotationHashVersion, keys.AnnotationMachineID},
		NodeLabels:       []string{keys.LabelKubeletClientID},
		ClassStatus:      true,
	}
}

// Find returns the first difference that the cluster's own records show, or "". What is not known counts as no difference.
func Find(s Subject) providers.DriftReason {
	switch {
	case s.hashDiffers():
		return NodeClass
	case s.versionDiffers():
		return K8sVersion
	case s.identityDiffers():
		return KubeletIdentity
	case s.Claim.ImageID != "" && !s.Class.HasImage(s.Claim.ImageID):
		return Image
	default:
		return ""
	}
}

// PatchAhead reports whether the node runs a later patch of the version that is asked for. Its
// replacement would do the same, so that is no drift.
func (s Subject) PatchAhead() bool {
	has, wanted, known := s.versions()
	return known && has.Major() == wanted.Major() && has.Minor() == wanted.Minor() && has.Patch() > wanted.Patch()
}

// hashDiffers compares only hashes of our version. That is what adopts upstream's nodes.
func (s Subject) hashDiffers() bool {
	hash := s.Claim.Annotations[keys.AnnotationHash]
	return s.Claim.Annotations[keys.AnnotationHashVersion] == nodeclass.HashVersion && hash != "" && hash != s.Class.Hash
}

func (s Subject) versionDiffers() bool {
	has, wanted, known := s.versions()
	return known && !has.EqualTo(wanted) && !s.PatchAhead()
}

// versions drops suffixes, such as that of a hotfix build.
func (s Subject) versions() (has, wanted *version.Version, known bool) {
	has, hasErr := version.ParseGeneric(s.Node.KubeletVersion)
	wanted, wantedErr := version.ParseGeneric(s.Class.KubernetesVersion)
	return has, wanted, hasErr == nil && wantedErr == nil
}

// identityDiffers leaves a Machine's identity to AKS.
func (s Subject) identityDiffers() bool {
	has, wanted := s.Node.Labels[keys.LabelKubeletClientID], s.Class.Cluster.KubeletClientID
	return s.Claim.Annotations[keys.AnnotationMachineID] == "" && has != "" && wanted != "" && !strings.EqualFold(has, wanted)
}
