// Package rights decides which of an account's resources one cluster may use: those that are tagged
// for it, and those that its config allows.
//
// The caches that clusters share hold resources and their tags, never a verdict.
package rights

import (
	"fmt"
	"slices"

	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

// Config describes one cluster.
type Config struct {
	// Cluster is its name in AWS.
	Cluster string
	Allow   Allow
	Clients *awsapi.Clients
	Cache   cache.Config
	// NoIAM means that IAM is out of reach.
	NoIAM bool
}

// Rights is what one cluster may use. It is safe for concurrent use.
type Rights struct {
	config Config
	lists  map[Kind]list
	// described is the cluster's own, so that no other can crowd it out with made-up names.
	described *cache.Cache[subject, description]
}

// New calls no cloud.
func New(config Config) *Rights {
	r := &Rights{
		config: config, lists: map[Kind]list{},
		described: cache.New[subject, description](config.Cache.Lasting(), "the tags of a role, profile, parameter, snapshot or key"),
	}
	for kind, entries := range config.Allow.lists() {
		r.lists[kind] = newList(kind, entries)
	}
	return r
}

// Permits reports whether the cluster may use a resource that has these tags, and these IDs and names.
func (r *Rights) Permits(kind Kind, tags selector.Tags, names ...string) bool {
	return r.config.Allow.Everything || keys.TaggedFor(r.config.Cluster, tags) || r.lists[kind].hasTags(tags) ||
		slices.ContainsFunc(names, func(name string) bool { return r.lists[kind].hasName(kind.fold(name)) })
}

// Refusal is the error for a field that selects what the cluster may not use. entry would allow it.
func (r *Rights) Refusal(kind Kind, field, entry string) error {
	return r.refuse(kind, field, entry, fmt.Sprintf("not every %s that it selects is the cluster's to use; narrow it, tag them %s",
		traitsOf[kind].noun, r.sharingTag()))
}

// sharingTag has a key of the cluster's own. To advise the plain tag would take a resource from its cluster, and drift that one's nodes.
func (r *Rights) sharingTag() string { return keys.TagDiscovery + "/" + r.config.Cluster + "=shared" }

// refuse ends with the config line, which is YAML.
func (r *Rights) refuse(kind Kind, field, entry, causeAndFixes string) error {
	return readiness.NotReady(traitsOf[kind].reason, field,
		"%s, or add to the cluster's entry in the server's config: aws: {allow: {%s: [%q]}}", causeAndFixes, kind, entry)
}
