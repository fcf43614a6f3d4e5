// Package faults keeps the lists of what tests inject into the simulated clouds.
package faults

import (
	"slices"
	"sync"
)

// Register adds an item to a list that mu guards, and returns a function that removes it.
func Register[T any](mu *sync.Mutex, list *[]*T, item *T) (cancel func()) {
	mu.Lock()
	defer mu.Unlock()
	*list = append(*list, item)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		*list = slices.DeleteFunc(*list, func(other *T) bool { return other == item })
	}
}

// Next returns a copy of the oldest fault that strikes, or nil. A fault that matches lets skip
// calls pass, then strikes so many times and leaves the list. Zero times means for ever.
// The caller holds the list's lock.
func Next[T any](list *[]*T, match func(*T) (matches bool, skip, times *int)) *T {
	for i, fault := range *list {
		switch matches, skip, times := match(fault); {
		case !matches:
		case *skip > 0:
			*skip--
		default:
			if *times--; *times == 0 {
				*list = slices.Delete(*list, i, i+1)
			}
			return new(*fault)
		}
	}
	return nil
}
