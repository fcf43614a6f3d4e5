package ec2

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sawmill.dev/sawmill/sim/awssim/internal/filter"
	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

// listInput holds the parameters that Describe actions share.
type listInput struct {
	Filters    []filter.Filter `query:"Filter"`
	MaxResults *int
	NextToken  string
}

// kind says how one kind of resource is found, filtered and paged.
type kind[T any] struct {
	filter.Schema[T]
	// noun names it in messages. notFound and malformed are error codes.
	noun, prefix, notFound, malformed string
	// order is a unique key by which pages are cut.
	order func(T) string
	// MaxResults may be from minPage to maxPage. Without it a page holds defaultPage, or all if that is zero.
	minPage, maxPage, defaultPage int
	// pagesExcludeIDs forbids MaxResults in a call that names IDs.
	pagesExcludeIDs bool
}

// find returns one resource by ID.
func (k kind[T]) find(all map[string]T, id string) (T, error) {
	item, ok := all[id]
	switch {
	case ok:
		return item, nil
	case k.prefix != "" && !strings.HasPrefix(id, k.prefix):
		return item, wire.Errorf(k.malformed, "Invalid id: %q (expecting \"%s...\")", id, k.prefix)
	default:
		return item, wire.Errorf(k.notFound, "The %s '%s' does not exist", k.noun, id)
	}
}

// pick returns the resources with the given IDs, or all of them. One bad ID fails the call.
func (k kind[T]) pick(all map[string]T, ids []string, in listInput) ([]T, error) {
	if len(ids) == 0 {
		return slices.Collect(maps.Values(all)), nil
	}
	if k.pagesExcludeIDs && in.MaxResults != nil {
		return nil, wire.Errorf("InvalidParameterCombination", "A list of IDs cannot be used with the parameter maxResults")
	}
	var items []T
	for _, id := range distinct(ids) {
		item, err := k.find(all, id)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// page filters items and cuts the page that the caller asked for.
func (k kind[T]) page(items []T, in listInput) (page []T, next string, err error) {
	return k.pageOfSorted(slices.SortedFunc(slices.Values(items), k.compare), func(T) bool { return true }, in)
}

func (k kind[T]) compare(a, b T) int { return strings.Compare(k.order(a), k.order(b)) }

// pageOfSorted is page of the items that show, for items that are in order.
func (k kind[T]) pageOfSorted(items []T, shows func(T) bool, in listInput) (page []T, next string, err error) {
	if size := in.MaxResults; size != nil && (*size < k.minPage || *size > k.maxPage) {
		return nil, "", wire.Errorf("InvalidParameterValue",
			"Value ( %d ) for parameter maxResults is invalid. Expecting a value from %d to %d.", *size, k.minPage, k.maxPage)
	}
	passes, err := k.Test(in.Filters)
	if err != nil {
		return nil, "", err
	}
	page, next, ok := wire.PageOfSorted(items, k.order, func(item T) bool { return shows(item) && passes(item) }, *cmp.Or(in.MaxResults, &k.defaultPage), in.NextToken)
	if !ok {
		return nil, "", wire.Errorf("InvalidPaginationToken", "The specified pagination token is not valid or is expired.")
	}
	return page, next, nil
}

// list is pick and then page.
func (k kind[T]) list(all map[string]T, ids []string, in listInput) (page []T, next string, err error) {
	items, err := k.pick(all, ids, in)
	if err != nil {
		return nil, "", err
	}
	return k.page(items, in)
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// valueOf reads an optional parameter, whose absence is its zero value.
func valueOf[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}

func missingParameter(name string) error {
	return wire.Errorf("MissingParameter", "The request must contain the parameter %s", name)
}

// checkEnum accepts an absent value.
func checkEnum(name, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return wire.Errorf("InvalidParameterValue", "Value (%s) for parameter %s is invalid. Valid values are: %s", value, name, strings.Join(allowed, ", "))
}
