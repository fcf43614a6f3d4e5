package instance

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"time"
	"unique"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/roster"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
	"sawmill.dev/sawmill/providers/internal/batch"
)

// maxFilterValues is EC2's limit for one request.
const maxFilterValues = 200

// sweep reads the instances of every cluster. It needs no NodePool tag, which callers of the API may leave out.
func (s *Store) sweep(ctx context.Context) ([]*Instance, error) {
	return nil, s.describe(ctx, s.Observe,
		awsapi.Filter("tag-key", keys.TagNodeClass),
		awsapi.Filter("tag-key", keys.TagClusterName),
		awsapi.Filter("instance-state-name", "pending", "running", "stopping", "stopped", "shutting-down"))
}

func (s *Store) lookUp(ctx context.Context, id string) (*Instance, bool, error) {
	found, err := s.lookups.Do(ctx, "", id)
	return found, found != nil, err
}

// describeByID uses a filter, which leaves out an unknown ID where InstanceIds would fail the whole call.
func (s *Store) describeByID(ctx context.Context, ids []string) ([]batch.Result[*Instance], error) {
	byID := make(map[string]*Instance, len(ids))
	err := s.describe(ctx, func(page []*Instance, _ time.Time) {
		for _, instance := range page {
			byID[instance.ID] = instance
		}
	}, awsapi.Filter("instance-id", slices.Compact(slices.Sorted(slices.Values(ids)))...))
	if err != nil {
		return nil, err
	}
	results := make([]batch.Result[*Instance], len(ids))
	for i, id := range ids {
		results[i].Value = byID[id]
	}
	return results, nil
}

// FromEC2 reads an instance as EC2 describes it.
func FromEC2(described types.Instance) *Instance {
	instance := &Instance{
		ID:         aws.ToString(described.InstanceId),
		State:      stateOf(described.State),
		LaunchedAt: aws.ToTime(described.LaunchTime),
		Type:       string(described.InstanceType),
		SubnetID:   aws.ToString(described.SubnetId),
		ImageID:    aws.ToString(described.ImageId),
		Marks:      MarksOf(selector.TagsOf(described.Tags)),
		HasEFA: slices.ContainsFunc(described.NetworkInterfaces, func(nic types.InstanceNetworkInterface) bool {
			kind := types.NetworkInterfaceType(aws.ToString(nic.InterfaceType))
			return kind == types.NetworkInterfaceTypeEfa || kind == types.NetworkInterfaceTypeEfaOnly
		}),
	}
	// Every member of a fleet carries the same roster, of up to 10 kB.
	instance.Roster = unique.Make[roster.Roster](instance.Roster).Value()
	for _, group := range described.SecurityGroups {
		instance.SecurityGroupIDs = append(instance.SecurityGroupIDs, aws.ToString(group.GroupId))
	}
	if profile := described.IamInstanceProfile; profile != nil {
		instance.InstanceProfile = path.Base(aws.ToString(profile.Arn))
	}
	if placement := described.Placement; placement != nil {
		instance.readPlacement(*placement)
	}
	instance.readPurchase(described)
	instance.shareTexts()
	return instance
}

// shareTexts keeps few copies of what many instances have in common.
func (i *Instance) shareTexts() {
	texts := []*string{&i.Type, &i.Zone, &i.ZoneID, &i.SubnetID, &i.ImageID, &i.InstanceProfile, &i.Tenancy, &i.Cluster, &i.NodePool, &i.ClassHash}
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
	for n, id := range i.SecurityGroupIDs {
		i.SecurityGroupIDs[n] = unique.Make(id).Value()
	}
}

func (i *Instance) readPlacement(placement types.Placement) {
	i.Zone, i.ZoneID = aws.ToString(placement.AvailabilityZone), aws.ToString(placement.AvailabilityZoneId)
	i.Tenancy = cmp.Or(string(placement.Tenancy), keys.TenancyDefault)
	i.PlacementGroupID = aws.ToString(placement.GroupId)
	if partition := aws.ToInt32(placement.PartitionNumber); partition != 0 {
		i.Partition = strconv.Itoa(int(partition))
	}
}

// readPurchase counts an instance as reserved only if it asked for a reservation. One that an open
// reservation happened to match is on-demand.
func (i *Instance) readPurchase(described types.Instance) {
	wish := described.CapacityReservationSpecification
	askedForReservation := wish != nil && wish.CapacityReservationPreference == types.CapacityReservationPreferenceCapacityReservationsOnly
	lifecycle := described.InstanceLifecycle
	switch {
	case lifecycle == types.InstanceLifecycleTypeSpot || described.SpotInstanceRequestId != nil:
		i.CapacityType = providers.Spot
	case askedForReservation && aws.ToString(described.CapacityReservationId) != "":
		i.CapacityType = providers.Reserved
		i.Reservation = Reservation{
			ID:            *described.CapacityReservationId,
			Type:          nodeclass.DefaultReservation,
			Interruptible: lifecycle == types.InstanceLifecycleTypeInterruptibleCapacityReservation,
		}
		if lifecycle == types.InstanceLifecycleTypeCapacityBlock {
			i.Reservation.Type = nodeclass.CapacityBlock
		}
	default:
		i.CapacityType = providers.OnDemand
		i.ReservationEnded = askedForReservation && i.State == providers.Running
	}
}

func stateOf(state *types.InstanceState) providers.InstanceState {
	if state == nil {
		return providers.Pending
	}
	switch state.Name {
	case types.InstanceStateNameRunning:
		return providers.Running
	case types.InstanceStateNameStopping, types.InstanceStateNameStopped:
		return providers.Stopped
	case types.InstanceStateNameShuttingDown:
		return providers.Terminating
	case types.InstanceStateNameTerminated:
		return Terminated
	default:
		return providers.Pending
	}
}
