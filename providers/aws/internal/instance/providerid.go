package instance

import (
	"regexp"
	"strings"
	"unicode"

	"sawmill.dev/sawmill/providers"
)

// placelessPattern has no zone's name, since each of those holds a digit.
var placelessPattern = regexp.MustCompile(`^[A-Za-z]+:///[A-Za-z]+/(.*)$`)

// IsID reports whether text has the form of an instance ID.
func IsID(text string) bool {
	digits, ok := strings.CutPrefix(text, "i-")
	return ok && (len(digits) == 8 || len(digits) == 17) && strings.Trim(digits, "0123456789abcdef") == ""
}

// ParseProviderID returns the zone and instance ID in a provider ID. field names it in the error.
func ParseProviderID(field, providerID string) (zone, id string, err error) {
	path, ok := strings.CutPrefix(providerID, "aws:///")
	zone, id, _ = strings.Cut(path, "/")
	if !ok || zone == "" || strings.Trim(zone, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || !IsID(id) {
		return "", "", providers.FieldErrorf(providers.InvalidRequest, field,
			"%.100q is no AWS provider ID; write it as aws:///ZONE/INSTANCE-ID, such as aws:///us-west-2a/i-0123456789abcdef0", providerID)
	}
	return zone, id, nil
}

// placelessID returns the instance ID of a provider ID that names no region, such as Provider:///AZ/i-….
// Upstream reads only that part. No Node has such an ID, so only a person can have put it on a claim.
func placelessID(providerID string) (id string, ok bool) {
	if match := placelessPattern.FindStringSubmatch(providerID); match != nil && IsID(match[1]) {
		return match[1], true
	}
	return "", false
}

// inRegion goes by the zone's name, such as us-west-2a or us-west-2-lax-1a.
func inRegion(zone, region string) bool {
	rest, ok := strings.CutPrefix(zone, region)
	return ok && strings.IndexFunc(rest, unicode.IsDigit) != 0
}

// ProviderID is the ID that the instance's Node carries.
func (i *Instance) ProviderID() string { return "aws:///" + i.Zone + "/" + i.ID }
