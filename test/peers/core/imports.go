// Package core imports what Karpenter's suites import, so that "go mod tidy" keeps their dependencies.
package core

import (
	_ "sigs.k8s.io/karpenter/pkg/test/expectations"       // The regression suite's matchers.
	_ "sigs.k8s.io/karpenter/test/pkg/environment/common" // Both suites' environment.
)
