package selector

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/memo"
	"sawmill.dev/sawmill/providers/internal/origin"
)

// maxTerms bounds the terms whose matches one listing remembers.
const maxTerms = 1024

// Term is one selector term of one cluster.
type Term[T any] struct {
	// Key is equal only for terms that match alike, whatever their cluster. Without one, every use searches the listing.
	Key     string
	Matches func(resource *T) bool
	// Admit refuses a match that is not the cluster's to use.
	Admit func(resource *T) error
}

// ListingConfig describes one kind of resource.
type ListingConfig[T any] struct {
	Cache cache.Config
	// Subject names the resources, such as "subnets".
	Subject string
	// List returns all of them in the account and region, or fails.
	List func(ctx context.Context) ([]T, error)
	// Optional means that a class can launch with none selected, so a launch never waits for one.
	Optional bool
}

// Listing is every resource of one kind. It is fetched only once some class selects from it.
type Listing[T any] struct {
	config ListingConfig[T]
	last   *cache.Cache[struct{}, snapshot[T]]
}

// snapshot is one answer of the cloud's. It remembers what terms match, since the resources of an
// account grow with its clusters, and each cluster asks often.
type snapshot[T any] struct {
	all     []T
	matches *memo.Memo[string, []int]
}

// NewListing calls no cloud.
func NewListing[T any](config ListingConfig[T]) *Listing[T] {
	return &Listing[T]{config: config, last: cache.New[struct{}, snapshot[T]](config.Cache, config.Subject)}
}

// Select returns the resources that match any term, in the listing's order. One that is refused fails
// it: to leave that out would change what the term means, and drift the nodes that use it.
func (l *Listing[T]) Select(ctx context.Context, mode cache.Mode, terms []Term[T]) ([]T, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	cluster := origin.Cluster(ctx)
	listed, err := l.last.Get(ctx, struct{}{}, cache.Lookup[snapshot[T]]{
		Mode: mode, Load: l.load,
		Judge: func(listed snapshot[T]) cache.Found {
			_, matched, refusal := listed.admitted(cluster, terms)
			switch {
			case refusal != nil:
				return cache.Some // It may have been tagged since.
			case matched == len(terms):
				return cache.Everything
			case matched > 0 || l.config.Optional:
				return cache.Some
			default:
				return cache.Nothing
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", l.config.Subject, err)
	}
	selected, _, err := listed.admitted(cluster, terms)
	return selected, err
}

// admitted also counts the terms that match anything.
func (s snapshot[T]) admitted(cluster string, terms []Term[T]) (selected []T, matched int, _ error) {
	firstTerm := map[int]int{}
	for at, term := range slices.Backward(terms) {
		places := s.placesOf(cluster, term)
		for _, place := range places {
			firstTerm[place] = at
		}
		matched += min(len(places), 1)
	}
	for _, place := range slices.Sorted(maps.Keys(firstTerm)) {
		if err := terms[firstTerm[place]].Admit(&s.all[place]); err != nil {
			return nil, 0, err
		}
		selected = append(selected, s.all[place])
	}
	return selected, matched, nil
}

func (s snapshot[T]) placesOf(cluster string, term Term[T]) []int {
	search := func() (places []int) {
		for i := range s.all {
			if term.Matches(&s.all[i]) {
				places = append(places, i)
			}
		}
		return places
	}
	if term.Key == "" || len(s.all) == 0 {
		return search()
	}
	return s.matches.GetFor(cluster, term.Key, search)
}

func (l *Listing[T]) load(ctx context.Context) (cache.Answer[snapshot[T]], error) {
	all, err := l.config.List(ctx)
	return cache.Answer[snapshot[T]]{Value: snapshot[T]{all: all, matches: memo.New[string, []int](maxTerms)}}, err
}

// Pager is one of the SDK's paginators.
type Pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(ctx context.Context, options ...func(*Options)) (*Page, error)
}

// Collect returns what read makes of every page, or fails: a partial listing is never returned.
func Collect[T, Page, Options any](ctx context.Context, pager Pager[Page, Options], read func(*Page) []T) ([]T, error) {
	var all []T
	for pager.HasMorePages() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, read(page)...)
	}
	return all, nil
}

// PageSize is the largest page of the EC2 calls that list what selectors choose from.
const PageSize int32 = 1000
