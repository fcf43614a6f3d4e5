package awssim

import "time"

// Zones lists the account's zones. Clusters have subnets in the first three.
func (c *Cloud) Zones() []Zone { return c.ec2.Zones() }

// EnableLocalZone opts in to the region's Local Zone, which offers a few families.
func (c *Cloud) EnableLocalZone() Zone { return c.ec2.EnableLocalZone() }

// AddSubnet makes a subnet and returns its ID.
func (c *Cloud) AddSubnet(subnet Subnet) (string, error) { return c.ec2.AddSubnet(subnet) }

// RemoveSubnet deletes a subnet, even one that is in use.
func (c *Cloud) RemoveSubnet(id string) { c.ec2.RemoveSubnet(id) }

// SetFreeAddresses changes how many addresses a subnet has left.
func (c *Cloud) SetFreeAddresses(subnetID string, free int) error {
	return c.ec2.SetFreeAddresses(subnetID, free)
}

// AddSecurityGroup makes a security group and returns its ID.
func (c *Cloud) AddSecurityGroup(group SecurityGroup) string { return c.ec2.AddSecurityGroup(group) }

// AddSnapshot makes an EBS snapshot and returns its ID, which is made up if id is blank.
func (c *Cloud) AddSnapshot(id string, sizeGiB int) string { return c.ec2.AddSnapshot(id, sizeGiB) }

// AddCapacityReservation makes a reservation or capacity block and returns its ID.
func (c *Cloud) AddCapacityReservation(reservation CapacityReservation) (string, error) {
	return c.ec2.AddCapacityReservation(reservation)
}

// SetCapacityReservationEnd moves a reservation's end. When it ends, its instances run on as
// on-demand. Those of an interruptible one are terminated, as are a block's 30 minutes earlier.
func (c *Cloud) SetCapacityReservationEnd(id string, end time.Time) error {
	return c.ec2.SetCapacityReservationEnd(id, end)
}

// AddPlacementGroup makes a placement group and returns its ID.
func (c *Cloud) AddPlacementGroup(group PlacementGroup) (string, error) {
	return c.ec2.AddPlacementGroup(group)
}

// RemovePlacementGroup deletes a placement group, even one that is in use.
func (c *Cloud) RemovePlacementGroup(id string) { c.ec2.RemovePlacementGroup(id) }

// AddRole makes an IAM role. Its name may follow a path, as in platform/node.
func (c *Cloud) AddRole(name string) { c.iam.AddRole(name) }

// TagRole sets one tag of a role, or removes it if value is blank.
func (c *Cloud) TagRole(name, key, value string) error { return c.iam.TagRole(name, key, value) }

// RequireExternalID lets only callers who give the ID assume a role.
func (c *Cloud) RequireExternalID(role, id string) error { return c.iam.RequireExternalID(role, id) }

// AddKey makes or replaces a KMS key and returns its ARN.
func (c *Cloud) AddKey(key Key) string { return c.kms.Add(key) }

// SetTags replaces all the tags of an EC2 resource, such as a subnet, an image or a snapshot.
func (c *Cloud) SetTags(id string, tags map[string]string) error { return c.ec2.SetTags(id, tags) }

// AddInstanceProfile makes an instance profile that shows at once.
func (c *Cloud) AddInstanceProfile(profile InstanceProfile) error {
	return c.iam.AddInstanceProfile(profile)
}

// InstanceProfiles lists the instance profiles by name, whether or not they show yet.
func (c *Cloud) InstanceProfiles() []InstanceProfile { return c.iam.InstanceProfiles() }

// SetIAMLag replaces Config.IAMLag, for past changes too.
func (c *Cloud) SetIAMLag(lag time.Duration) { c.iam.SetLag(lag) }

// HideInstanceType drops a type from the lists of types and offerings.
func (c *Cloud) HideInstanceType(name string) { c.ec2.SetTypeHidden(name, true) }

// ShowInstanceType undoes HideInstanceType.
func (c *Cloud) ShowInstanceType(name string) { c.ec2.SetTypeHidden(name, false) }

// SetSpotPrice changes a type's hourly price in one zone, or in all if zone is blank.
func (c *Cloud) SetSpotPrice(instanceType, zone string, dollars float64) error {
	return c.ec2.SetSpotPrice(instanceType, zone, dollars)
}

// Price returns a pool's synthetic hourly price with Linux. Only a spot pool needs a zone.
func (c *Cloud) Price(pool Pool) (float64, error) { return c.ec2.Price(pool) }

// SetCapacity lets a pool launch only so many more instances; terminations give none back.
// Every limit that covers a launch applies. A negative number lifts the limit.
func (c *Cloud) SetCapacity(pool Pool, remaining int) error {
	return c.ec2.SetCapacity(pool, remaining)
}

// LiftCapacity removes the limit that SetCapacity put on the same pool.
func (c *Cloud) LiftCapacity(pool Pool) error { return c.SetCapacity(pool, -1) }

// SetVCPUQuota caps the vCPUs in use as OnDemand or Spot. A negative number lifts the cap.
func (c *Cloud) SetVCPUQuota(capacityType string, vcpus int) error {
	return c.ec2.SetVCPUQuota(capacityType, vcpus)
}
