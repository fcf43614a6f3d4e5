package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/instance"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
)

// maxFilterValues is EC2's limit for one request.
const maxFilterValues = 200

// Machine is what EC2 shows of an instance. Unlike the account's inventory, it has all the tags.
type Machine struct {
	Tags                  map[string]string
	state                 providers.InstanceState
	imageID, capacityType string
	launchedAt            time.Time
}

// HasTag reports whether the machine has a tag with this value.
func (m Machine) HasTag(key, value string) bool {
	has, ok := m.Tags[key]
	return ok && has == value
}

// Machines returns, by ID, those of some instances that EC2 shows.
func (c *Cluster) Machines(ctx context.Context, ids []string) (map[string]Machine, error) {
	machines := make(map[string]Machine, len(ids))
	for some := range slices.Chunk(ids, maxFilterValues) {
		pages := ec2.NewDescribeInstancesPaginator(c.clients.EC2,
			&ec2.DescribeInstancesInput{Filters: []types.Filter{awsapi.Filter("instance-id", some...)}})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("describing instances: %w", err)
			}
			for _, reservation := range page.Reservations {
				for _, described := range reservation.Instances {
					machines[aws.ToString(described.InstanceId)] = newMachine(described)
				}
			}
		}
	}
	return machines, nil
}

func newMachine(described types.Instance) Machine {
	read := instance.FromEC2(described)
	return Machine{
		Tags: selector.TagsOf(described.Tags), state: read.State, imageID: read.ImageID, capacityType: read.CapacityType, launchedAt: read.LaunchedAt,
	}
}
