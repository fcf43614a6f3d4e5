// Package ec2 simulates the EC2 API of one account and region.
//
// One lock guards all state, and no goroutine runs: whatever depends on time is
// brought up to date when the lock is taken.
package ec2

import (
	"context"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"sawmill.dev/sawmill/sim/awssim/internal/catalog"
	"sawmill.dev/sawmill/sim/awssim/internal/wire"
	"sawmill.dev/sawmill/sim/machine"
)

// Config describes the account. The awssim package documents the settings that it passes on.
type Config struct {
	Region           *catalog.Region
	AccountID        string
	Host             machine.Host
	VisibilityLag    time.Duration
	TerminationDelay time.Duration
	Unthrottled      bool
	Seed             uint64
	// ProfileARN finds an instance profile by name or ARN.
	ProfileARN func(string) (string, bool)
	// Parameter reads an SSM parameter.
	Parameter func(string) (string, bool)
}

// Service is EC2.
type Service struct {
	config Config
	vpcID  string

	mu sync.Mutex
	// now is when the lock was taken.
	now     time.Time
	random  *rand.Rand
	buckets map[string]*rate.Limiter

	zones       []*catalog.Zone
	hiddenTypes map[string]bool
	spotPrices  map[Pool]spotPrice
	capacity    map[Pool]int
	vcpuQuota   map[string]int
	vcpusInUse  map[string]int

	subnetsMade     int
	subnets         map[string]*subnet
	securityGroups  map[string]*SecurityGroup
	images          map[string]*Image
	snapshots       map[string]*snapshot
	templates       map[string]*template
	reservations    map[string]*reservation
	placementGroups map[string]*placementGroup

	instances map[string]*instance
	launched  []*instance
	// ordered is launched in the order of lists, as of the last list.
	ordered      []*instance
	shuttingDown []*instance
	fleets       []*fleet
	fleetsByID   map[string]*fleet
	fleetFaults  []*FleetFault
	tokens       map[string]tokenUse

	// hostCalls wait, in order, for the lock to be released.
	hostCalls   []func(machine.Host)
	callingHost bool
}

// New returns an account that holds nothing but a VPC.
func New(config Config) *Service {
	account := crc64.Checksum([]byte(config.AccountID+config.Region.Name), crc64.MakeTable(crc64.ISO))
	s := &Service{
		config:          config,
		random:          rand.New(rand.NewPCG(config.Seed, account)), //nolint:gosec // Runs must be repeatable.
		buckets:         map[string]*rate.Limiter{},
		zones:           config.Region.Zones,
		hiddenTypes:     map[string]bool{},
		spotPrices:      map[Pool]spotPrice{},
		capacity:        map[Pool]int{},
		vcpuQuota:       map[string]int{},
		vcpusInUse:      map[string]int{},
		subnets:         map[string]*subnet{},
		securityGroups:  map[string]*SecurityGroup{},
		images:          map[string]*Image{},
		snapshots:       map[string]*snapshot{},
		templates:       map[string]*template{},
		reservations:    map[string]*reservation{},
		placementGroups: map[string]*placementGroup{},
		instances:       map[string]*instance{},
		fleetsByID:      map[string]*fleet{},
		tokens:          map[string]tokenUse{},
	}
	s.vpcID = s.newID("vpc")
	return s
}

// API lists the service's actions.
func (s *Service) API() wire.API {
	return wire.API{Protocol: protocol(), Operations: map[string]wire.Operation{
		"DescribeAvailabilityZones":      reading(s, s.describeZones),
		"DescribeInstanceTypes":          reading(s, s.describeTypes),
		"DescribeInstanceTypeOfferings":  reading(s, s.describeOfferings),
		"DescribeSpotPriceHistory":       reading(s, s.describeSpotPrices),
		"DescribeSubnets":                reading(s, s.describeSubnets),
		"DescribeSecurityGroups":         reading(s, s.describeSecurityGroups),
		"DescribeImages":                 reading(s, s.describeImages),
		"DescribeSnapshots":              reading(s, s.describeSnapshots),
		"DescribeLaunchTemplates":        reading(s, s.describeTemplates),
		"DescribeLaunchTemplateVersions": reading(s, s.describeTemplateVersions),
		"DescribeFleets":                 reading(s, s.describeFleets),
		"DescribeInstances":              reading(s, s.describeInstances),
		"DescribeCapacityReservations":   reading(s, s.describeReservations),
		"DescribePlacementGroups":        reading(s, s.describePlacementGroups),
		"DescribeInstanceStatus":         reading(s, s.describeStatus),
		"RunInstances":                   operation(s, s.runInstances),
		"CreateLaunchTemplate":           operation(s, s.createTemplate),
		"DeleteLaunchTemplate":           operation(s, s.deleteTemplate),
		"CreateFleet":                    operation(s, s.createFleet),
		"TerminateInstances":             operation(s, s.terminateInstances),
		"RebootInstances":                operation(s, s.rebootInstances),
		"CreateTags":                     operation(s, s.createTags),
	}}
}

// VPCID names the VPC in which resources are made unless they name another.
func (s *Service) VPCID() string { return s.vpcID }

func protocol() wire.Query {
	return wire.Query{Namespace: "http://ec2.amazonaws.com/doc/2016-11-15/", EC2: true}
}

// operation runs do under the lock. Its answer is encoded afterwards, so it must share
// nothing that changes.
func operation[In, Out any](s *Service, do func(In) (Out, error)) wire.Operation {
	return wire.QueryOperation(protocol(), func(call *wire.Request, in In) (none Out, _ error) {
		s.lock()
		defer s.unlock()
		if !s.take(requestBucket(call), 1) {
			return none, wire.Throttled()
		}
		return do(in)
	})
}

// reading is operation for an action that changes nothing, whose dry run is the action itself.
func reading[In, Out any](s *Service, do func(In) (Out, error)) wire.Operation {
	run := operation(s, do)
	return func(ctx context.Context, call *wire.Request) ([]byte, error) {
		dryRun := call.Params.Get("DryRun") == "true"
		call.Params.Del("DryRun")
		body, err := run(ctx, call)
		if err == nil && dryRun {
			return nil, dryRunPassed()
		}
		return body, err
	}
}

func dryRunPassed() error {
	return wire.Errorf("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
}

func (s *Service) lock() {
	s.mu.Lock()
	s.now = time.Now()
	s.expireReservations()
	s.finishShutdowns()
}

// unlock releases the lock and then tells the host what happened. One goroutine at a time
// does so, lest a machine be halted before it is booted.
func (s *Service) unlock() {
	for !s.callingHost && len(s.hostCalls) > 0 {
		calls := s.hostCalls
		s.hostCalls, s.callingHost = nil, true
		s.mu.Unlock()
		for _, call := range calls {
			call(s.config.Host)
		}
		s.mu.Lock()
		s.callingHost = false
	}
	s.mu.Unlock()
}

func (s *Service) tellHost(call func(machine.Host)) {
	if s.config.Host != nil {
		s.hostCalls = append(s.hostCalls, call)
	}
}

func (s *Service) newID(prefix string) string {
	return fmt.Sprintf("%s-0%016x", prefix, s.random.Uint64())
}

func (s *Service) arn(kind, id string) string {
	return fmt.Sprintf("arn:aws:ec2:%s:%s:%s/%s", s.config.Region.Name, s.config.AccountID, kind, id)
}
