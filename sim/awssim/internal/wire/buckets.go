package wire

import "golang.org/x/time/rate"

// Bucket is a token bucket, with its refill rate per second.
type Bucket struct {
	Name   string
	Size   int
	Refill rate.Limit
}

// Buckets throttles a service other than EC2. It is not safe for concurrent use.
type Buckets struct {
	Off bool
	// Code is the error code of a throttled call.
	Code     string
	limiters map[string]*rate.Limiter
}

// Take draws a token from each bucket, and fails at the first that is empty.
func (b *Buckets) Take(buckets ...Bucket) error {
	if b.Off {
		return nil
	}
	if b.limiters == nil {
		b.limiters = map[string]*rate.Limiter{}
	}
	for _, bucket := range buckets {
		if b.limiters[bucket.Name] == nil {
			b.limiters[bucket.Name] = rate.NewLimiter(bucket.Refill, bucket.Size)
		}
		if !b.limiters[bucket.Name].Allow() {
			return Errorf(b.Code, "Rate exceeded")
		}
	}
	return nil
}
