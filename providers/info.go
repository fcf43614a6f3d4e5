package providers

import "time"

// Info is all that a shim must know of a provider before it starts Karpenter.
type Info struct {
	Name string
	// NodeClassKinds has the default kind first.
	NodeClassKinds []NodeClassKind
	// WellKnownLabels has every label that a type or offering decides, Kubernetes' own included.
	// Its values are the label's possible ones, or nil where they are no closed set.
	WellKnownLabels map[string][]string
	// LabelAliases maps other names for well-known labels to the name in use.
	LabelAliases map[string]string
	// LabelValueAliases maps, for a label, other spellings of its values to the one in use.
	LabelValueAliases      map[string]map[string]string
	RestrictedLabelDomains []string
	WellKnownResources     []string
	ReservationIDLabel     string
	// ReservationLabels are the labels that only reserved offerings have.
	ReservationLabels []string
	RepairPolicies    []RepairPolicy
	// ConfigMaps names, as "namespace/name", those whose data the provider wants in ClusterInfo.
	ConfigMaps []string
	// DriftInputs may be nil, if IsDrifted needs whole claims and nodes.
	DriftInputs *DriftInputs
}

// DriftInputs has the keys of the labels and annotations that IsDrifted reads. Apart from those it
// reads only a claim's name, UID, provider ID and image, and a node's name and kubelet version. It
// does not read a class's observed memory.
type DriftInputs struct {
	ClaimLabels      []string
	ClaimAnnotations []string
	NodeLabels       []string
	// ClassStatus is whether it reads the class's status.
	ClassStatus bool
}

// NodeClassKind describes a custom resource that a provider reads.
type NodeClassKind struct {
	Group                 string
	Version               string
	Kind                  string
	Finalizer             string
	HashAnnotation        string
	HashVersionAnnotation string
	ReadinessConditions   []string
	// OtherVersions are served too, with the same fields.
	OtherVersions []string
}

// RepairPolicy mirrors Karpenter's type of the same name.
type RepairPolicy struct {
	ConditionType   string
	ConditionStatus ConditionStatus
	// ReasonRegex is empty in exactly one policy, the fallback, which must replace.
	ReasonRegex string
	Toleration  time.Duration
	// TerminationGracePeriod is nil to keep the claim's own.
	TerminationGracePeriod *time.Duration
	Priority               int
	Action                 RepairAction
}

// RepairAction is spelled as in Karpenter.
type RepairAction string

// The ways to repair a node.
const (
	ReplaceNode RepairAction = "ReplaceNode"
	RebootNode  RepairAction = "RebootNode"
)
