package azuresim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// window returns a page of items from an offset, and the next page's offset if there is one.
func window[T any](items []T, offset string, size int) (page []T, next string, err error) {
	start, err := strconv.Atoi(cmp.Or(offset, "0"))
	if err != nil || start < 0 {
		return nil, "", invalid("The paging token '%s' is invalid.", offset)
	}
	start = min(start, len(items))
	end := min(start+size, len(items))
	if end < len(items) {
		next = strconv.Itoa(end)
	}
	return append([]T{}, items[start:end]...), next, nil
}

func (c *Cloud) pageSize(usual int) int { return min(usual, cmp.Or(c.config.PageSize, usual)) }

// link repeats the request with one parameter set.
func (r *request) link(parameter, value string) string {
	query := maps.Clone(r.Query)
	query.Set(parameter, value)
	return r.origin + r.Path + "?" + query.Encode()
}

// list answers with a page of a collection that does not change between pages.
func list[T any](r *request, items []T, size int) (object, error) {
	page, next, err := window(items, r.Query.Get("$skiptoken"), size)
	doc := object{"value": page}
	if next != "" {
		doc["nextLink"] = r.link("$skiptoken", next)
	}
	return doc, err
}

// listResources pages by name, so that a deletion between two pages hides no other resource.
// It leaves out what renders as nil.
func listResources[T any](c *Cloud, r *request, from table[T], render func(T) object) object {
	doc, page, last := object{}, []object{}, r.Query.Get("$skiptoken")
	for _, id := range slices.Sorted(maps.Keys(from)) {
		name, inside := strings.CutPrefix(id, strings.ToLower(r.Path)+"/")
		if !inside || strings.Contains(name, "/") || name <= last {
			continue
		}
		if len(page) == c.pageSize(50) {
			doc["nextLink"] = r.link("$skiptoken", last)
			break
		}
		if shown := render(from[id]); shown != nil {
			page, last = append(page, shown), name
		}
	}
	doc["value"] = page
	return doc
}

func lister[T any](c *Cloud, from table[T], render func(T) object) handler {
	return func(r *request) (object, error) { return listResources(c, r, from, render), nil }
}
