package nodeclass

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
)

// Resolved is a Class with what it selects in the cloud. It is shared, so nothing in it may be changed.
type Resolved struct {
	*Class
	Cluster Cluster
	// Subnets has the one with most free addresses first.
	Subnets []Subnet
	// SecurityGroups is in the order of their IDs.
	SecurityGroups []SecurityGroup
	// AMIs has the newest first.
	AMIs            []AMI
	InstanceProfile string
	// Reservations holds the active ones, in the order of their IDs.
	Reservations []Reservation
	// PlacementGroup is nil when the class selects none.
	PlacementGroup *PlacementGroup
	// Hash is the drift hash.
	Hash string
}

// Cluster is what a node must know to join its cluster.
type Cluster struct {
	// Name is the cluster's name in AWS, which its tags carry.
	Name     string
	Endpoint string
	// CABundle is PEM text.
	CABundle string
	// Version is major and minor, such as "1.34".
	Version string
	// ServiceCIDR is known for the families that need it.
	ServiceCIDR string
	// DNSIP may be zero.
	DNSIP netip.Addr
	IPv6  bool
}

// Subnet is a selected subnet.
type Subnet struct {
	ID     string
	Zone   string
	ZoneID string
	VPCID  string
	// OnOutpost marks a subnet whose capacity is not its zone's.
	OnOutpost bool
	// FreeAddresses is the count that EC2 gave at CountedAt.
	FreeAddresses int
	CountedAt     time.Time
}

// SecurityGroup is a selected security group.
type SecurityGroup struct {
	ID   string
	Name string
}

// AMI is a selected image, for the instance types that meet its requirements.
type AMI struct {
	ID         string
	Name       string
	Deprecated bool
	// Licensed marks any image but plain Linux. Such an image has spot pools of its own.
	Licensed     bool
	Requirements []providers.Requirement
}

// Reservation is a selected capacity reservation.
type Reservation struct {
	ID                    string
	Zone                  string
	InstanceType          string
	OwnerID               string
	InstanceMatchCriteria string
	Type                  ReservationType
	Interruptible         bool
	// Expiring marks a capacity block so near its end that its nodes are drained.
	Expiring bool
	// EndTime is zero for a reservation without an end.
	EndTime time.Time
	// Free is the room that EC2 gave at CountedAt.
	Free      int
	CountedAt time.Time
}

// BlockDrainLead is how long before its end a capacity block is drained. It leaves ten minutes
// before EC2 starts to terminate the block's instances.
const BlockDrainLead = 40 * time.Minute

// ReservationType is the value of the label keys.LabelReservationType.
type ReservationType string

// The types of reservation.
const (
	DefaultReservation ReservationType = "default"
	CapacityBlock      ReservationType = "capacity-block"
)

// PlacementGroup is a selected placement group.
type PlacementGroup struct {
	ID   string
	Name string
	// Strategy is cluster, spread or partition.
	Strategy   string
	Partitions int
}

// AMIFor returns the image that an instance type with these labels boots.
func (r *Resolved) AMIFor(typeLabels map[string]string) (AMI, bool) {
	for _, image := range r.AMIs {
		if !slices.ContainsFunc(image.Requirements, func(need providers.Requirement) bool { return !need.MetBy(typeLabels) }) {
			return image, true
		}
	}
	return AMI{}, false
}

// NarrowsCapacity reports whether the class can make EC2 or a subnet run short where others' launches would not.
func (r *Resolved) NarrowsCapacity() bool {
	spec := &r.Spec
	return spec.Context != "" || len(spec.NetworkInterfaces) > 0 || spec.IPPrefixCount != nil || spec.CPUOptions != nil ||
		(spec.EnclaveOptions != nil && spec.EnclaveOptions.Enabled) ||
		slices.ContainsFunc(r.AMIs, func(image AMI) bool { return image.Licensed }) ||
		slices.ContainsFunc(r.Subnets, func(subnet Subnet) bool { return subnet.OnOutpost })
}

// Tags returns the spec's tags under those that mark a resource as this cluster's and this class's.
// nodePool is empty where there is none. A managed claim gets its tag even then, as from upstream, which
// lists only instances that have it and whose IAM policy demands it. Upstream would collect any other.
func (r *Resolved) Tags(nodePool string, managed bool) map[string]string {
	tags := make(map[string]string, len(r.Spec.Tags))
	maps.Copy(tags, r.Spec.Tags)
	tags[keys.TagClusterOwnedPrefix+r.Cluster.Name] = "owned"
	tags[keys.TagClusterName] = r.Cluster.Name
	tags[keys.TagNodeClass] = r.Name
	if nodePool != "" || managed {
		tags[keys.TagNodePool] = nodePool
	}
	return tags
}
