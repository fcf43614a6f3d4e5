package awssim

import (
	"context"
	"sync"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
)

var (
	priceBucket     = wire.Bucket{Name: "prices", Size: 10, Refill: 5}
	parameterBucket = wire.Bucket{Name: "parameters", Size: 40, Refill: 40}
)

// throttled makes all of a JSON service's actions draw on one bucket.
func (c *Cloud) throttled(api wire.API, bucket wire.Bucket) wire.API {
	var mu sync.Mutex
	buckets := wire.Buckets{Off: c.config.Unthrottled, Code: "ThrottlingException"}
	for action, operation := range api.Operations {
		api.Operations[action] = func(ctx context.Context, request *wire.Request) ([]byte, error) {
			mu.Lock()
			err := buckets.Take(bucket)
			mu.Unlock()
			if err != nil {
				return nil, err
			}
			return operation(ctx, request)
		}
	}
	return api
}
