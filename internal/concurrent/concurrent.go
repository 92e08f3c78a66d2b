// Package concurrent runs a function on each item of a slice, with bounded concurrency.
package concurrent

import "golang.org/x/sync/errgroup"

// Map returns the result of run for each item, in their order. At most limit calls run at once.
func Map[Item, Result any](items []Item, limit int, run func(Item) Result) []Result {
	results := make([]Result, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for index, item := range items {
		group.Go(func() error {
			results[index] = run(item)
			return nil
		})
	}
	_ = group.Wait()
	return results
}

// ForEach is like [Map], for a function without a result.
func ForEach[Item any](items []Item, limit int, run func(Item)) {
	Map(items, limit, func(item Item) struct{} {
		run(item)
		return struct{}{}
	})
}
