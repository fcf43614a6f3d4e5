// Package classcheck judges an AKSNodeClass as the server does before it asks the cloud. It links no cloud SDK.
package classcheck

import (
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
)

// Kind describes the custom resource.
func Kind() providers.NodeClassKind { return nodeclass.Kind() }

// Check returns the first few faults of a class's spec and annotations.
func Check(class providers.NodeClass) error {
	_, err := nodeclass.Parse(class)
	return err
}
