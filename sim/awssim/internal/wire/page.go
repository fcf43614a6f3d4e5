package wire

import (
	"encoding/base64"
	"slices"
	"sort"
	"strings"
)

const tokenPrefix = "after:"

// Page returns the items that follow token, in the order of their unique keys, and the next
// token. A token names a key, not a position, so changes between pages neither skip nor repeat
// an item. A size of zero means all. It reorders items, and reports whether the token was valid.
func Page[T any](items []T, key func(T) string, size int, token string) (page []T, next string, ok bool) {
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	return PageOfSorted(items, key, func(T) bool { return true }, size, token)
}

// PageOfSorted is Page of the items that pass, for items that are in order. It tests no more than it must.
func PageOfSorted[T any](items []T, key func(T) string, passes func(T) bool, size int, token string) (page []T, next string, ok bool) {
	if token != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(token)
		last, found := strings.CutPrefix(string(decoded), tokenPrefix)
		if err != nil || !found {
			return nil, "", false
		}
		items = items[sort.Search(len(items), func(i int) bool { return key(items[i]) > last }):]
	}
	page = []T{}
	for _, item := range items {
		if !passes(item) {
			continue
		}
		if size > 0 && len(page) == size {
			return page, base64.RawURLEncoding.EncodeToString([]byte(tokenPrefix + key(page[size-1]))), true
		}
		page = append(page, item)
	}
	return page, "", true
}
