package nodeclass

import "regexp"

// Subnet is a subnet's resource ID and its parts.
type Subnet struct {
	ID             string
	SubscriptionID string
	ResourceGroup  string
	VNet           string
	Name           string
}

var subnetID = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/resourceGroups/([^/]+)/providers/Microsoft\.Network/virtualNetworks/([^/]+)/subnets/([^/]+)$`)

// ParseSubnet splits a subnet's resource ID, if it is one.
func ParseSubnet(id string) (Subnet, bool) {
	parts := subnetID.FindStringSubmatch(id)
	if parts == nil {
		return Subnet{}, false
	}
	return Subnet{ID: id, SubscriptionID: parts[1], ResourceGroup: parts[2], VNet: parts[3], Name: parts[4]}, true
}

// VNetID is the resource ID of the subnet's virtual network.
func (s Subnet) VNetID() string { return s.ID[:max(0, len(s.ID)-len("/subnets/")-len(s.Name))] }
