// Package classcheck judges an EC2NodeClass as the server does before it asks the cloud. It links no cloud SDK.
package classcheck

import (
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
)

// What a cluster may select with no tag and no entry in its allow block. The prefixes are followed by its name in AWS.
const (
	GuideRolePrefix    = keys.GuideRolePrefix
	GuideProfilePrefix = keys.GuideProfilePrefix
	DefaultKMSKey      = keys.DefaultKMSKey
)

// Kind describes the custom resource.
func Kind() providers.NodeClassKind { return nodeclass.Kind() }

// Check returns the first few faults of a class's spec and annotations.
func Check(class providers.NodeClass) error {
	_, err := nodeclass.Parse(class)
	return err
}

// TaggedFor reports whether any of a resource's tags lets a cluster, by its name in AWS, select it.
func TaggedFor(cluster string, tags map[string]string) bool { return keys.TaggedFor(cluster, tags) }
