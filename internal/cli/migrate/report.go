package migrate

import (
	"fmt"
	"slices"
)

// Verdict is the answer of a check.
type Verdict string

// The verdicts.
const (
	Safe   Verdict = "safe"
	Unsafe Verdict = "unsafe"
	// Unproven means that nothing blocks the swap so far, and that something could not be checked.
	Unproven Verdict = "unproven"
)

// Report is all that a check found. It holds no secret.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Cluster is the name in the server's config, and Cloud is aws or azure.
	Cluster string `json:"cluster"`
	Cloud   string `json:"cloud"`
	// Upstream is nil if its Deployment was not found.
	Upstream *Upstream `json:"upstream"`
	Settings []Setting `json:"settings"`
	Files    []File    `json:"files"`
	Findings []Finding `json:"findings"`
	Claims   []Claim   `json:"claims"`
	// Orphans are the provider IDs of the machines that the shim would terminate.
	Orphans []string `json:"orphans"`
}

// Upstream is the controller that Sawmill would replace.
type Upstream struct {
	Namespace      string `json:"namespace"`
	Name           string `json:"name"`
	Version        string `json:"version"`
	ServiceAccount string `json:"serviceAccount"`
	// CloudIdentity is the role or client ID on the ServiceAccount, if it has one.
	CloudIdentity string `json:"cloudIdentity"`
}

// Setting is one of upstream's variables, flags or feature gates, and what becomes of it.
type Setting struct {
	// Name is the variable's, also for a flag. A gate is written FEATURE_GATES.NodeRepair.
	Name  string `json:"name"`
	Value string `json:"value"`
	// Hidden means that Value is empty because it may be a secret, or could not be read.
	Hidden      bool        `json:"hidden"`
	Destination Destination `json:"destination"`
	Key         string      `json:"key"`
	Note        string      `json:"note"`
}

// Destination is where a setting goes.
type Destination string

// The destinations.
const (
	ToServer     Destination = "server"
	ToShim       Destination = "shim"
	NotNeeded    Destination = "not needed"
	NotSupported Destination = "not supported"
	NotKnown     Destination = "unknown"
)

// File is a proposed config or file of chart values.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Finding is the result of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix"`
}

// Level is how a finding bears on the verdict.
type Level string

// The levels. Only the first two allow the verdict Safe.
const (
	OK        Level = "ok"
	Warning   Level = "warning"
	Unchecked Level = "unchecked"
	Blocker   Level = "blocker"
)

// Claim is what the swap would do to a NodeClaim that has a machine.
type Claim struct {
	Name       string `json:"name"`
	NodePool   string `json:"nodePool"`
	ProviderID string `json:"providerId"`
	Fate       Fate   `json:"fate"`
	Reason     string `json:"reason"`
}

// Fate is what becomes of a claim.
type Fate string

// The fates.
const (
	Kept   Fate = "Kept"
	Drifts Fate = "Drifts"
	// AlreadyDrifted is a claim that upstream would replace too.
	AlreadyDrifted Fate = "AlreadyDrifted"
	NotFound       Fate = "NotFound"
	Undecided      Fate = "Unknown"
)

// Count returns how many findings have a level.
func (r *Report) Count(level Level) int {
	return len(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Level != level }))
}

func (r *Report) addf(level Level, subject, fix, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{Level: level, Subject: subject, Detail: fmt.Sprintf(format, args...), Fix: fix})
}

// conclude puts the gravest findings last, next to the verdict.
func (r *Report) conclude() {
	order := []Level{OK, Warning, Unchecked, Blocker}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
	switch {
	case r.Count(Blocker) > 0:
		r.Verdict = Unsafe
	case r.Count(Unchecked) > 0:
		r.Verdict = Unproven
	default:
		r.Verdict = Safe
	}
}
