// Package catalog lists the instance types and offerings of one account and region for any NodeClass.
//
// A catalog is put together in three steps, each remembered by its inputs: a view holds what a
// class decides, a stock adds prices and shortages, and observed memory corrects single shapes.
package catalog

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/lifetime"
	"sawmill.dev/sawmill/providers/internal/prices"
)

// sweepInterval is how long a view or a stock is kept unused, at the least.
const sweepInterval = 10 * time.Minute

// Config sets up Catalogs.
type Config struct {
	Clients *awsapi.Clients
	Life    *lifetime.Group
	Logger  *zap.Logger
	// OnChange is called when types, zones or prices have changed.
	OnChange func()
	// PriceFile has passed Validate, or is nil.
	PriceFile *prices.File
	// IsolatedVPC means that the Pricing API is never called.
	IsolatedVPC bool
	// SpotInterval may be zero.
	SpotInterval time.Duration
	// Shelves may be nil. AccountID and Endpoint say whose answers on them are this account's.
	Shelves             *Shelves
	AccountID, Endpoint string
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Input is what one cluster brings to a catalog.
type Input struct {
	Class *nodeclass.Resolved
	// VMMemoryOverhead is a fraction, such as 0.075.
	VMMemoryOverhead float64
	ReservedENIs     int
	Observed         []providers.ObservedMemory
	Shortages        capacity.Snapshot
	// ReservationRoom is by reservation ID, and outranks Reservation.Free.
	ReservationRoom map[string]int
}

// Catalogs is safe for concurrent use.
type Catalogs struct {
	cloud   *cloud
	builder *builder
}

// New calls no cloud and starts nothing. Start or the first For does.
func New(config Config) *Catalogs {
	config.Logger, config.Shelves = cmp.Or(config.Logger, zap.NewNop()), cmp.Or(config.Shelves, &Shelves{})
	if config.OnChange == nil {
		config.OnChange = func() {}
	}
	builder := newBuilder()
	onStart := func() {
		config.Life.Every(sweepInterval, func(context.Context) { builder.sweep() })
	}
	return &Catalogs{cloud: newCloud(config, onStart), builder: builder}
}

// Start begins to load what For needs.
func (c *Catalogs) Start() { c.cloud.start() }

// For returns every instance type, or fails. Inputs that are equal in all that matters get the same
// catalog, and catalogs that differ share the shapes and offering lists that do not.
func (c *Catalogs) For(ctx context.Context, input Input) (*providers.Catalog, error) {
	region, table, err := c.cloud.current(ctx)
	var catalog *providers.Catalog
	if err == nil {
		catalog, err = c.builder.catalog(providers.CauseOf(ctx).Cluster, region, table, input)
	}
	return catalog, unlisted(err)
}

// LabelsOf returns the labels of a type in the catalog that For would return, at a small part of its cost.
func (c *Catalogs) LabelsOf(ctx context.Context, input Input, instanceType string) (map[string]string, error) {
	region, _, err := c.cloud.current(ctx)
	if err != nil {
		return nil, unlisted(err)
	}
	v, err := c.builder.viewOfClass(providers.CauseOf(ctx).Cluster, region, input)
	if err != nil {
		return nil, unlisted(err)
	}
	i, listed := region.byName[instanceType]
	if !listed {
		return nil, providers.Errorf(providers.InstanceTypeResolutionFailed, "the NodeClass's catalog lacks %s", instanceType)
	}
	return v.types[i].shape.Labels, nil
}

func unlisted(err error) error {
	if err == nil {
		return nil
	}
	return providers.Errorf(providers.InstanceTypeResolutionFailed, "listing instance types: %w", err)
}
