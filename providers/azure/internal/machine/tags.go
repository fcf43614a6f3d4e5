package machine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
)

// Tags is a resource's tags. Azure ignores the letter case of their keys.
type Tags map[string]string

// TagsOf reads the SDK's tags.
func TagsOf(tags map[string]*string) Tags {
	read := make(Tags, len(tags))
	for key, value := range tags {
		read[key] = armapi.Value(value)
	}
	return read
}

// Get returns a tag's value, or "".
func (t Tags) Get(key string) string {
	if value, ok := t[key]; ok {
		return value
	}
	for spelled, value := range t {
		if strings.EqualFold(spelled, key) {
			return value
		}
	}
	return ""
}

// Owned reports whether Sawmill or the upstream provider made the resource.
func (t Tags) Owned() bool {
	return t.Get(keys.TagClaimUID) != "" || t.Get(keys.TagNodePool) != "" || t.Get(keys.TagCluster) != ""
}

// Replaced returns the tags that a NodeClass wants, with those of t that record its launch.
func (t Tags) Replaced(wanted Tags) Tags {
	replaced := maps.Clone(wanted)
	for key, value := range t {
		if recordsLaunch(key) {
			replaced[key] = value
		}
	}
	return replaced
}

func recordsLaunch(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, keys.TagPrefix) || strings.HasPrefix(key, keys.Group+"_aksmachine_")
}

// Fingerprint is equal for machines that an update in place would leave alike.
func Fingerprint(tags Tags, identities []string) string {
	var lines []string
	for key, value := range tags {
		if !recordsLaunch(key) {
			lines = append(lines, fmt.Sprintf("tag %q %q", strings.ToLower(key), value))
		}
	}
	for _, identity := range identities {
		lines = append(lines, "identity "+strings.ToLower(identity))
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(lines), "\n")))
	return hex.EncodeToString(sum[:8])
}
