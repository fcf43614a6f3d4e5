package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"sawmill.dev/sawmill/providers/aws/internal/instancetype"
	"sawmill.dev/sawmill/providers/aws/internal/pricing"
	"sawmill.dev/sawmill/providers/internal/feed"
	"sawmill.dev/sawmill/providers/internal/prices"
)

// Shelves keeps AWS's slow answers about one region, for all its accounts. It is ready to use when zero.
type Shelves struct {
	// Zones have other names in each account, so only on-demand prices are the same for all.
	listings feed.Shelf[listing]
	onDemand feed.Shelf[map[string]float64]
	spot     feed.Shelf[map[prices.Market]float64]

	mu sync.Mutex
	// types lets accounts share the records that are equal.
	types map[string]*instancetype.Type
}

// readers is one account's use of the shelves.
type readers struct {
	listing  *feed.Reader[listing]
	onDemand *feed.Reader[map[string]float64]
	spot     *feed.Reader[map[prices.Market]float64]
	// noPricing says why the Pricing API is never called. It is nil if it is.
	noPricing error
}

func newReaders(config Config) readers {
	s, clients, own := config.Shelves, config.Clients, config.AccountID+" "+config.Endpoint
	r := readers{
		listing: s.listings.Reader(own, typesInterval, func(ctx context.Context) (listing, error) {
			listed, err := describe(ctx, clients, config.Logger)
			s.share(listed.types)
			return listed, err
		}),
		onDemand: s.onDemand.Reader(config.Endpoint, onDemandInterval, func(ctx context.Context) (map[string]float64, error) {
			return pricing.OnDemand(ctx, clients)
		}),
		spot: s.spot.Reader(own, cmp.Or(config.SpotInterval, DefaultSpotInterval), func(ctx context.Context) (map[prices.Market]float64, error) {
			return pricing.Spot(ctx, clients)
		}),
	}
	switch {
	case config.IsolatedVPC:
		r.noPricing = errors.New("the Pricing API is not called from an isolated VPC")
	case !pricing.Serves(clients.Region):
		r.noPricing = fmt.Errorf("%s has no Pricing API", clients.Region)
	}
	return r
}

func (s *Shelves) share(types map[string]*instancetype.Type) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.types == nil {
		s.types = map[string]*instancetype.Type{}
	}
	for name, described := range types {
		if !reflect.DeepEqual(s.types[name], described) {
			s.types[name] = described
		}
		types[name] = s.types[name]
	}
}

// StandBy only keeps config.Shelves fresh, as providers.Standby describes.
func StandBy(ctx context.Context, config Config, tried func()) {
	r := newReaders(config)
	feeds := []*feed.Feed{r.listing.Stock(), r.spot.Stock()}
	if r.noPricing == nil {
		feeds = append(feeds, r.onDemand.Stock())
	}
	feed.RunAll(ctx, tried, feeds...)
}
