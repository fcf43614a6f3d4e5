package machine

import (
	"regexp"
	"strings"

	"sawmill.dev/sawmill/providers"
)

var resourceID = regexp.MustCompile(`(?i)^/subscriptions/([\w-]+)/resourceGroups/([-\p{L}\p{N}_.()]+)/providers/Microsoft\.Compute/virtualMachines/(\w[\w.-]*)$`)

// ID is the parts of a provider ID, in lower case.
type ID struct {
	Subscription, Group, VM string
}

// ParseID reads a provider ID in any letter case. field names it in an error.
func ParseID(field, providerID string) (ID, error) {
	resource, prefixed := strings.CutPrefix(providerID, "azure://")
	if id, ok := idOfResource(resource); ok && prefixed {
		return id, nil
	}
	return ID{}, providers.FieldErrorf(providers.InvalidRequest, field,
		"%q is no Azure provider ID; write azure:///subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Compute/virtualMachines/NAME", providerID)
}

func idOfResource(resource string) (ID, bool) {
	parts := resourceID.FindStringSubmatch(strings.ToLower(resource))
	if parts == nil {
		return ID{}, false
	}
	return ID{Subscription: parts[1], Group: parts[2], VM: parts[3]}, true
}

// String spells the ID as a node does, because Karpenter compares bytes.
func (id ID) String() string {
	return "azure:///subscriptions/" + id.Subscription + "/resourceGroups/" + id.Group + "/providers/Microsoft.Compute/virtualMachines/" + id.VM
}

// MayBeMachine reports whether the VM has a name like that of a Machine's.
func (id ID) MayBeMachine() bool { return machineVMName.MatchString(id.VM) }
