package instance

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/internal/batch"
	"sawmill.dev/sawmill/providers/internal/budget"
	"sawmill.dev/sawmill/providers/internal/inventory"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	// Patience is the lag that AWS tells callers to allow for. EC2 shows a terminated instance for
	// about an hour, so a known instance that it does not show at all is late, not gone.
	Patience = 5 * time.Minute
	// maxTerminations is EC2's limit for one request.
	maxTerminations = 1000
	// lagAttempts waits about 15 s for EC2 to learn of an instance that it launched.
	lagAttempts = 10
)

// Config sets up a Store.
type Config struct {
	Clients *awsapi.Clients
	Life    *lifetime.Group
	// MaxAge and Window are as in inventory.Config.
	MaxAge time.Duration
	Window time.Duration
}

// Store is the instances of one account and region.
type Store struct {
	*inventory.Inventory[*Instance]

	ec2          *ec2.Client
	budget       *budget.Budget
	region       string
	life         *lifetime.Group
	lookups      *batch.Batcher[string, *Instance]
	terminations *batch.Batcher[string, struct{}]
	reboots      lifetime.Flights[reboot, struct{}]
}

// NewStore returns a Store that has read nothing yet.
func NewStore(config Config) *Store {
	s := &Store{ec2: config.Clients.EC2, budget: config.Clients.Budget, region: config.Clients.Region, life: config.Life}
	s.Inventory = inventory.New(inventory.Config[*Instance]{
		Life:     config.Life,
		Sweep:    s.sweep,
		Lookup:   s.lookUp,
		Merge:    merge,
		MaxAge:   config.MaxAge,
		Lead:     config.MaxAge / 10,
		Window:   config.Window,
		Patience: max(Patience, config.Window),
	})
	s.lookups = batch.New(batch.Config[string, *Instance]{
		Life:   config.Life,
		Limit:  func(string) int { return maxFilterValues },
		Budget: config.Clients.Budget,
		Bucket: awsapi.BucketDescribeInstances,
		Send:   s.describeByID,
	})
	s.terminations = batch.New(batch.Config[string, struct{}]{
		Life:       config.Life,
		Limit:      func(string) int { return maxTerminations },
		Budget:     config.Clients.Budget,
		Bucket:     awsapi.BucketTerminateInstances,
		ItemBucket: awsapi.BucketTerminatedInstances,
		Send:       s.terminateBatch,
	})
	return s
}

// Owned returns an instance if it is the cluster's. Another's is refused, never "not found".
// field names the provider ID in errors.
func (s *Store) Owned(ctx context.Context, cluster, field string, ref providers.InstanceRef) (*Instance, error) {
	if id, ok := placelessID(ref.ProviderID); ok {
		// Karpenter can remove such a claim only if it hears "not found". A machine that exists is refused below.
		if _, err := s.Get(ctx, id); err != nil {
			return nil, err
		}
	}
	zone, id, err := ParseProviderID(field, ref.ProviderID)
	if err != nil {
		return nil, err
	}
	instance, err := s.Get(ctx, id)
	switch {
	case providers.ReasonOf(err) == providers.InstanceNotFound && !inRegion(zone, s.region):
		return nil, providers.FieldErrorf(providers.InvalidRequest, field,
			"the zone %s is not in %s, the region of the cluster's account; correct the ID, or the region in the server's config", zone, s.region)
	case err != nil:
		return nil, err
	case instance.Cluster != cluster:
		return nil, providers.FieldErrorf(providers.NotOwned, field,
			"%s is not a machine of this cluster, whose machines have the tags %s=%s and %s; check the ID and the cluster",
			id, keys.TagClusterName, cluster, keys.TagNodeClass)
	case instance.Zone != zone:
		return nil, providers.FieldErrorf(providers.InvalidRequest, field, "%s is not in %s; write %s", id, zone, instance.ProviderID())
	case ref.ClaimUID != "" && !instance.MayBelongTo(ref.ClaimUID):
		return nil, providers.FieldErrorf(providers.NotOwned, field,
			"%s was launched for another claim than %q; give that claim's UID, or set the instance's tag %s to this one",
			id, ref.ClaimUID, keys.TagClaimUID)
	}
	return instance, nil
}

// Edit changes the record of a known instance.
func (s *Store) Edit(id string, edit func(*Instance)) {
	s.Change(id, func(known *Instance) *Instance {
		edited := *known
		edit(&edited)
		return &edited
	})
}
