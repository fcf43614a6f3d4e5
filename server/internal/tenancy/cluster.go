package tenancy

import (
	"context"
	"sync"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/limits"
)

// Cluster is one tenant that this replica serves, as the config had it when it was looked up.
// A reload that changes only Limits or OrphanGracePeriod gives a new Cluster with the same Provider,
// Context and State.
type Cluster struct {
	Name     string
	Account  string
	Limits   limits.Settings
	Provider providers.Provider
	// Info is the provider's, which never changes.
	Info providers.Info
	// OrphanGracePeriod is how old a machine must be before it can be collected.
	OrphanGracePeriod time.Duration

	tenure *Tenure
}

// Context ends when the Provider stops serving: the cluster was removed, its cloud settings or its
// account's changed, or this replica lost the account. Its cause is fit to be a call's error.
func (c *Cluster) Context() context.Context { return c.tenure.ctx }

// State returns the cluster's one value of type T, which create makes at first use. It is dropped
// when the cluster's Context ends.
func State[T any](c *Cluster, create func() T) T {
	once, found := c.tenure.state.Load((*T)(nil))
	if !found {
		once, _ = c.tenure.state.LoadOrStore((*T)(nil), sync.OnceValue(create))
	}
	return once.(func() T)() // The key gives the type.
}
