package catalog

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/providers/internal/feed"
	"sawmill.dev/sawmill/providers/internal/prices"
)

// DefaultSpotInterval is how often spot prices are read, unless Config says otherwise.
const DefaultSpotInterval = time.Hour

const (
	typesInterval    = 12 * time.Hour
	onDemandInterval = 12 * time.Hour
	// recheckInterval replaces typesInterval while something is missing, to end a glitch early.
	recheckInterval = time.Hour
	// priceGrace is how long the first catalog waits for prices that it can do without.
	priceGrace = 30 * time.Second
)

// cloud keeps what AWS says about the region up to date.
type cloud struct {
	config  Config
	start   func()
	readers readers

	types, onDemand, spot *feed.Feed
	// settled closes once both kinds of price have been asked for, or priceGrace is over.
	settled chan struct{}

	region atomic.Pointer[region]
	book   *prices.Book
}

func newCloud(config Config, onStart func()) *cloud {
	c := &cloud{config: config, readers: newReaders(config), settled: make(chan struct{})}
	c.types, c.onDemand, c.spot = feed.New(c.loadTypes), feed.New(c.loadOnDemand), feed.New(c.loadSpot)
	c.book = prices.New(prices.Config{
		File: config.PriceFile, Logger: config.Logger, Metrics: config.Metrics, OnChange: config.OnChange,
	})
	c.start = sync.OnceFunc(func() {
		for _, work := range []func(context.Context){c.types.Run, c.onDemand.Run, c.spot.Run, c.settle} {
			config.Life.Go(work)
		}
		onStart()
	})
	return c
}

// current waits only until there is something to serve.
func (c *cloud) current(ctx context.Context) (*region, *prices.Table, error) {
	c.start()
	if err := c.types.Await(ctx); err != nil {
		return nil, nil, err
	}
	if err := c.awaitOnDemand(ctx); err != nil {
		return nil, nil, err
	}
	if err := feed.AwaitClosed(ctx, c.settled); err != nil {
		return nil, nil, fmt.Errorf("waiting for prices: %w", err)
	}
	return c.region.Load(), c.book.Table(), nil
}

func (c *cloud) awaitOnDemand(ctx context.Context) error {
	if c.book.Table().HasOnDemand() {
		return nil
	}
	const fix = "give the account a price file with onDemand prices"
	if c.readers.noPricing != nil {
		return fmt.Errorf("no on-demand price is known, as %w; %s", c.readers.noPricing, fix)
	}
	err := c.onDemand.Await(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("no on-demand price is known; let the server call pricing:GetProducts, or %s: %w", fix, err)
}

func (c *cloud) settle(ctx context.Context) {
	defer close(c.settled)
	if feed.AwaitClosed(ctx, c.types.Loaded()) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, priceGrace)
	defer cancel()
	if feed.AwaitClosed(ctx, c.onDemand.Tried()) == nil {
		_ = feed.AwaitClosed(ctx, c.spot.Tried()) // Late prices arrive as a change.
	}
}

func (c *cloud) loadTypes(ctx context.Context) (time.Duration, error) {
	listed, fresh, err := c.readers.listing.Read(ctx)
	if err != nil {
		if !feed.Stopped(ctx) {
			c.config.Logger.Warn("cannot refresh instance types", zap.Error(err))
		}
		return 0, err
	}
	last := c.region.Load()
	next := last.updated(listed)
	if last == nil && c.config.PriceFile != nil {
		c.warnOfUnusedPrices(next)
	}
	if !reflect.DeepEqual(last, next) {
		c.region.Store(next)
		c.config.OnChange()
	}
	if missing := next.missing(); missing > 0 {
		c.config.Logger.Warn("EC2 no longer lists some instance types or zone offerings", zap.Int("count", missing))
		return min(fresh, recheckInterval), nil
	}
	return fresh, nil
}

// warnOfUnusedPrices shows a misspelt name before the day on which its price is needed.
func (c *cloud) warnOfUnusedPrices(known *region) {
	var unknown []string
	for _, section := range []map[string]float64{c.config.PriceFile.OnDemand, c.config.PriceFile.Spot} {
		for name := range section {
			if _, listed := known.byName[name]; !listed {
				unknown = append(unknown, name)
			}
		}
	}
	if len(unknown) > 0 {
		c.config.Logger.Warn("the price file names instance types that the region lacks", zap.String("types", suggest.List(unknown)))
	}
}

func (c *cloud) loadOnDemand(ctx context.Context) (time.Duration, error) {
	if c.readers.noPricing != nil {
		c.book.RecordOnDemand(nil, c.readers.noPricing)
		return onDemandInterval, nil //nolint:nilerr // It is a setting, which no retry changes.
	}
	fetched, fresh, err := c.readers.onDemand.Read(ctx)
	if !feed.Stopped(ctx) {
		c.book.RecordOnDemand(fetched, err)
	}
	return fresh, err
}

func (c *cloud) loadSpot(ctx context.Context) (time.Duration, error) {
	fetched, fresh, err := c.readers.spot.Read(ctx)
	if !feed.Stopped(ctx) {
		c.book.RecordSpot(fetched, err)
	}
	return fresh, err
}
