package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"sawmill.dev/sawmill/providers/aws/classcheck"
)

// ec2Selections is the part of an EC2NodeClass that names resources.
type ec2Selections struct {
	Spec struct {
		Role            string `json:"role"`
		InstanceProfile string `json:"instanceProfile"`
		Subnets         []term `json:"subnetSelectorTerms"`
		SecurityGroups  []term `json:"securityGroupSelectorTerms"`
		Images          []term `json:"amiSelectorTerms"`
		Reservations    []term `json:"capacityReservationSelectorTerms"`
		PlacementGroup  term   `json:"placementGroupSelector"`
		Disks           []struct {
			EBS struct {
				SnapshotID string `json:"snapshotID"`
				KMSKeyID   string `json:"kmsKeyID"`
			} `json:"ebs"`
		} `json:"blockDeviceMappings"`
	} `json:"spec"`
	Status struct {
		Images       []term `json:"amis"`
		Reservations []term `json:"capacityReservations"`
	} `json:"status"`
}

// term is a selector term of any kind, or an entry of the status.
type term struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Owner        string            `json:"owner"`
	SSMParameter string            `json:"ssmParameter"`
	Tags         map[string]string `json:"tags"`
}

var literal = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`).Replace

// awsRights is a cluster's allow block. Only the cloud knows a resource's tags, so it may have entries that they make needless.
type awsRights struct {
	cluster string
	lists   map[string][]string
}

func proposeAWSRights(c *check, p *proposal) error {
	rights := awsRights{cluster: cmp.Or(c.controller.value(clusterNameVariable), c.Cluster), lists: map[string][]string{}}
	for _, class := range c.classes {
		var selected ec2Selections
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(class.Object, &selected); err != nil {
			return fmt.Errorf("reading the %s %s: %w", class.GetKind(), class.GetName(), err)
		}
		rights.addNamed(&selected)
		rights.addSelected(&selected)
	}
	if len(rights.lists) > 0 {
		p.put(clusterPart, entry{key: "allow", value: rights.lists, check: rightsCheck})
	}
	return nil
}

func (r awsRights) addNamed(class *ec2Selections) {
	spec := &class.Spec
	r.add("roles", literal(spec.Role[strings.LastIndex(spec.Role, "/")+1:]), classcheck.GuideRolePrefix+r.cluster)
	r.add("instanceProfiles", literal(spec.InstanceProfile), classcheck.GuideProfilePrefix+r.cluster)
	r.add("placementGroups", literal(cmp.Or(spec.PlacementGroup.ID, spec.PlacementGroup.Name)))
	for _, disk := range spec.Disks {
		r.add("snapshots", disk.EBS.SnapshotID)
		r.add("kmsKeys", literal(disk.EBS.KMSKeyID), classcheck.DefaultKMSKey)
	}
}

func (r awsRights) addSelected(class *ec2Selections) {
	spec := &class.Spec
	for _, subnet := range spec.Subnets {
		r.addTerm("subnets", subnet)
	}
	for _, group := range spec.SecurityGroups {
		r.addTerm("securityGroups", group)
	}
	for _, reservation := range spec.Reservations {
		if r.addTerm("capacityReservations", reservation); reservation.ID == "" && len(reservation.Tags) == 0 {
			r.addIDs("capacityReservations", class.Status.Reservations)
		}
	}
	for _, image := range spec.Images {
		switch parameter := unversioned(image.SSMParameter); {
		case image.Owner == "amazon", strings.HasPrefix(parameter, "/aws/service/"), strings.Contains(parameter, "::parameter/aws/service/"):
		case parameter != "":
			r.add("ssmParameters", literal(parameter))
			r.addIDs("images", class.Status.Images)
		default:
			r.addTerm("images", image)
		}
	}
}

// unversioned cuts the version or label off an SSM parameter's name or ARN.
func unversioned(parameter string) string {
	parts, kept := strings.Split(parameter, ":"), 1
	if parts[0] == "arn" {
		kept = min(len(parts), 6)
	}
	return strings.Join(parts[:kept], ":")
}

// addTerm adds nothing for a term that selects by a tag that gives a resource to the cluster.
func (r awsRights) addTerm(list string, selector term) {
	if classcheck.TaggedFor(r.cluster, selector.Tags) {
		return
	}
	var tags []string
	for _, key := range slices.Sorted(maps.Keys(selector.Tags)) {
		value := selector.Tags[key]
		// Only a term that asks for any value takes a pattern for the key.
		if value != "*" {
			key = literal(key)
		}
		tags = append(tags, "tag:"+key+"="+value)
	}
	r.add(list, cmp.Or(selector.ID, strings.Join(tags, " "), selector.Name))
}

func (r awsRights) addIDs(list string, resolved []term) {
	for _, resource := range resolved {
		r.add(list, resource.ID)
	}
}

// add skips what is free to the cluster.
func (r awsRights) add(list, entry string, free ...string) {
	if entry != "" && !slices.Contains(free, entry) && !slices.Contains(r.lists[list], entry) {
		r.lists[list] = append(r.lists[list], entry)
	}
}
