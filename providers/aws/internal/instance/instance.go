// Package instance reads and changes an account's EC2 instances.
package instance

import (
	"cmp"
	"strconv"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/roster"
)

// Terminated is the state that providers.InstanceState lacks, because such a machine is not found.
const Terminated providers.InstanceState = "terminated"

// Instance is what Sawmill keeps of an EC2 instance. It is shared, so change only a copy.
type Instance struct {
	ID               string
	State            providers.InstanceState
	LaunchedAt       time.Time
	Type             string
	Zone             string
	ZoneID           string
	SubnetID         string
	ImageID          string
	SecurityGroupIDs []string
	InstanceProfile  string
	CapacityType     string
	Tenancy          string
	HasEFA           bool
	PlacementGroupID string
	// Partition is empty until EC2 has said which partition the instance is in.
	Partition   string
	Reservation Reservation
	// ReservationEnded marks an instance launched into a reservation that it is no longer in.
	ReservationEnded bool
	Marks
	Deeds
}

// Deeds is what this process has done to an instance.
type Deeds struct {
	// LaunchedHere means that it got the launch's answer.
	LaunchedHere bool
	Deleted      bool
	// Relabelled means that it has told the cluster that the instance's reservation has ended.
	Relabelled bool
	// LastReboot is an operation ID.
	LastReboot string
}

// Reservation is the capacity reservation that an instance runs in. It is zero for any other.
type Reservation struct {
	ID            string
	Type          nodeclass.ReservationType
	Interruptible bool
}

// Marks is what an instance's tags say.
type Marks struct {
	// Cluster is the owner's name in AWS. It is empty unless Karpenter or Sawmill launched the instance.
	Cluster     string
	NodePool    string
	Collectable bool
	ClassHash   string
	FleetID     string
	Roster      roster.Roster
	// ClaimUID may be known from the launch or the roster before it is a tag.
	ClaimUID  string
	ClaimName string
	// Tagged says which of the tags that follow registration are there.
	Tagged struct{ Name, ClaimName, ClaimUID bool }
}

// MarksOf reads an instance's tags.
func MarksOf(tags map[string]string) Marks {
	marks := Marks{
		NodePool:  tags[keys.TagNodePool],
		ClassHash: tags[keys.TagClassHash],
		FleetID:   tags[keys.TagFleetID],
		Roster:    roster.FromTags(tags),
		ClaimUID:  tags[keys.TagClaimUID],
		ClaimName: tags[keys.TagNodeClaim],
	}
	if _, ok := tags[keys.TagNodeClass]; ok {
		marks.Cluster = tags[keys.TagClusterName]
	}
	_, marks.Tagged.Name = tags[keys.TagName]
	marks.Tagged.ClaimName, marks.Tagged.ClaimUID = marks.ClaimName != "", marks.ClaimUID != ""

	launcher := tags[keys.TagLauncher]
	_, hasNodePoolTag := tags[keys.TagNodePool] // It is empty for a standalone claim.
	byUpstream := launcher == "" && hasNodePoolTag && tags[keys.TagFromTemplate] == ""
	marks.Collectable = (launcher == keys.LauncherShim || byUpstream) && tags[keys.TagAutoScalingGroup] == ""
	if tags[keys.TagAutoScalingGroup] != "" {
		// A group's machine is no NodePool's, whatever its template tags it with.
		marks.NodePool = ""
	}
	return marks
}

// Key is the instance's ID.
func (i *Instance) Key() string { return i.ID }

// Owner is the name in AWS of the instance's cluster.
func (i *Instance) Owner() string { return i.Cluster }

// Gone reports whether the instance is terminated.
func (i *Instance) Gone() bool { return i.State == Terminated }

// Alive reports whether the instance is neither terminated nor on its way there.
func (i *Instance) Alive() bool { return i.State != Terminated && i.State != providers.Terminating }

// MayBelongTo reports whether nothing says that the instance is another claim's.
func (i *Instance) MayBelongTo(claimUID string) bool {
	if i.ClaimUID != "" {
		return i.ClaimUID == claimUID
	}
	_, listed := i.Roster.Place(roster.EntryOf(i.Cluster, claimUID))
	return listed || i.Roster == ""
}

// Neutral returns the instance as Get and List report it.
func (i *Instance) Neutral() providers.Instance {
	labels := map[string]string{}
	for _, label := range [...]struct{ key, value string }{
		{providers.LabelInstanceType, i.Type},
		{providers.LabelZone, i.Zone},
		{providers.LabelCapacityType, i.CapacityType},
		{providers.LabelNodePool, i.NodePool},
		{keys.LabelZoneID, i.ZoneID},
		{keys.LabelTenancy, i.Tenancy},
		{keys.LabelPlacementGroupID, i.PlacementGroupID},
		{keys.LabelPlacementGroupPartition, i.Partition},
	} {
		if label.value != "" {
			labels[label.key] = label.value
		}
	}
	if i.Reservation.ID != "" {
		labels[keys.LabelReservationID] = i.Reservation.ID
		labels[keys.LabelReservationType] = string(i.Reservation.Type)
		labels[keys.LabelReservationInterruptible] = strconv.FormatBool(i.Reservation.Interruptible)
	}
	return providers.Instance{
		ProviderID:  i.ProviderID(),
		ImageID:     i.ImageID,
		Labels:      labels,
		State:       i.State,
		LaunchedAt:  i.LaunchedAt,
		ClaimUID:    i.ClaimUID,
		ClaimName:   i.ClaimName,
		Collectable: i.Collectable,
	}
}

// merge keeps what can only move forward, because a read may lag behind this process's own writes.
// It also keeps what EC2 has not filled in yet, or blanks once an instance is shutting down.
func merge(known, read *Instance) *Instance {
	merged := *read
	if !read.Alive() {
		merged = *known
		merged.State = read.State
		return &merged
	}
	if !known.Alive() {
		merged.State = known.State
	}
	if read.State == providers.Pending && len(read.SecurityGroupIDs) == 0 {
		merged.SecurityGroupIDs = known.SecurityGroupIDs
	}
	if read.State == providers.Pending && read.Reservation.ID == "" {
		merged.Reservation, merged.CapacityType = known.Reservation, known.CapacityType
	}
	if read.Cluster == "" && time.Since(known.LaunchedAt) < Patience {
		// The tags are late, not removed.
		merged.Marks = known.Marks
	}
	merged.Deeds = known.Deeds
	merged.ZoneID = cmp.Or(read.ZoneID, known.ZoneID)
	merged.SubnetID = cmp.Or(read.SubnetID, known.SubnetID)
	merged.InstanceProfile = cmp.Or(read.InstanceProfile, known.InstanceProfile)
	merged.ClaimUID = cmp.Or(read.ClaimUID, known.ClaimUID)
	merged.ClaimName = cmp.Or(read.ClaimName, known.ClaimName)
	return &merged
}
