// Package suites runs Karpenter core's own regression and disruption suites against the shim.
// Its tests need the build tag "peers". docs/core-suites.md describes them.
package suites
