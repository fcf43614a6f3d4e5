package migrate

import (
	"cmp"
	"maps"
	"slices"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/suggest"
)

const (
	claimsSubject = "NodeClaims"
	// These two are Karpenter's own reasons.
	poolDrifted  = "NodePoolDrifted"
	typeNotFound = "InstanceTypeNotFound"

	pinOrWait = "; or let upstream replace them first"
)

// driftFixes is by the reason of a drift that upstream does not see.
var driftFixes = map[string]string{
	"AMIDrift": "the server selects another image, as when \"latest\" has moved on: pin amiSelectorTerms to the images in the NodeClass's status, " +
		"and remove any kubernetesVersion from the server's config" + pinOrWait,
	"SubnetDrift":              "make subnetSelectorTerms select their subnets" + pinOrWait,
	"SecurityGroupDrift":       "make securityGroupSelectorTerms select exactly the machines' groups" + pinOrWait,
	"CapacityReservationDrift": "make capacityReservationSelectorTerms select their reservations" + pinOrWait,
	"PlacementGroupDrift":      "make placementGroupSelector select their group" + pinOrWait,
	"NodeClassDrift":           "their hash is Sawmill's own, from an earlier swap, and the NodeClass or the cluster's CA has changed since",
	"ImageDrift":               "the server would move to newer images: give the cluster a maintenance window that is closed, and check provisionMode" + pinOrWait,
	"K8sVersionDrift":          "remove any kubernetesVersion from the server's config" + pinOrWait,
	"KubeletIdentityDrift":     "set kubeletIdentityClientID in the server's config to the one in the nodes' labels",
	"ClusterConfigDrift":       "AKS wants these Machines replaced; let upstream do that first",
	poolDrifted:                "the shim's Karpenter hashes the NodePool differently, or upstream has not seen its last change: check again, and upgrade upstream if it stays",
	typeNotFound:               "the server's catalog has no such type in their zone and capacity type: see \"sawmillctl instance-types\", and that the NodeClass has a subnet there",
}

// decide keeps a claim's first fate, except that a machine that is not found outranks all else.
func (c *check) decide(claim *karpv1.NodeClaim, fate Fate, reason string) {
	if known := c.fates[claim.Name]; known.Fate == "" || fate == NotFound {
		known.Fate, known.Reason = fate, reason
	}
}

// sumUpClaims makes one finding of all claims that share a fate and its reason.
func (c *check) sumUpClaims() {
	type outcome struct {
		fate   Fate
		reason string
	}
	groups := map[outcome][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.fates)) {
		claim := *c.fates[name]
		if claim.Fate == "" {
			claim.Fate, claim.Reason = Undecided, "the server was not asked"
		}
		c.Claims = append(c.Claims, claim)
		key := outcome{claim.Fate, claim.Reason}
		groups[key] = append(groups[key], name)
	}
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b outcome) int { return cmp.Or(cmp.Compare(a.fate, b.fate), cmp.Compare(a.reason, b.reason)) }) {
		count, names := plural.Count(len(groups[key]), "claim"), suggest.List(groups[key])
		switch key.fate {
		case Kept:
			c.addf(OK, claimsSubject, "", "%s would be found and kept", count)
		case AlreadyDrifted:
			c.addf(Warning, claimsSubject, "let upstream replace them, or expect the shim to", "%s drifted already, for %s: %s", count, key.reason, names)
		case Drifts:
			c.addf(Blocker, claimsSubject, cmp.Or(driftFixes[key.reason], "let upstream replace them first"), "%s would drift, for %s: %s", count, key.reason, names)
		case NotFound:
			c.addf(Blocker, claimsSubject, "see that the server's account, region and clusterName are the cluster's; if the machines are gone, delete the claims",
				"the server would not find the machine of %s, as %s: %s", count, key.reason, names)
		case Undecided:
			c.addf(Unchecked, claimsSubject, "", "%s not judged, as %s", count, key.reason)
		}
	}
}
