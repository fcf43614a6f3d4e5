// Package placement finds the placement group that a NodeClass selects.
package placement

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/rights"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

const field = "spec.placementGroupSelector"

// Finder serves all the clusters of one account and region.
type Finder struct {
	client    *ec2.Client
	available *selector.Listing[listed]
}

type listed struct {
	nodeclass.PlacementGroup
	tags selector.Tags
}

// New calls no cloud.
func New(client *ec2.Client, caching cache.Config) *Finder {
	f := &Finder{client: client}
	f.available = selector.NewListing(selector.ListingConfig[listed]{Cache: caching, Subject: "placement groups", List: f.list})
	return f
}

// Find returns nil, and asks nothing, if wanted is nil.
func (f *Finder) Find(
	ctx context.Context, mode cache.Mode, may *rights.Rights, wanted *nodeclass.PlacementGroupSelector,
) (*nodeclass.PlacementGroup, error) {
	if wanted == nil {
		return nil, nil
	}
	matches, err := f.available.Select(ctx, mode, []selector.Term[listed]{{
		Matches: func(group *listed) bool {
			if wanted.ID != "" {
				return group.ID == wanted.ID
			}
			return group.Name == wanted.Name
		},
		Admit: func(group *listed) error {
			if may.Permits(rights.PlacementGroups, group.tags, group.ID, group.Name) {
				return nil
			}
			return may.Refusal(rights.PlacementGroups, field, rights.Literal(cmp.Or(wanted.ID, wanted.Name)))
		},
	}})
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, readiness.NotReady("PlacementGroupNotFound", field,
			"%s has no available placement group %.255q; create it or correct the selector", f.client.Options().Region, cmp.Or(wanted.ID, wanted.Name))
	case len(matches) > 1:
		// A group that another account shares may have the name of one of this account's.
		return nil, readiness.NotReady("PlacementGroupResolutionFailed", field,
			"%s and %s have the same name; select one by id", matches[0].ID, matches[1].ID)
	}
	return &matches[0].PlacementGroup, nil
}

func (f *Finder) list(ctx context.Context) ([]listed, error) {
	answer, err := f.client.DescribePlacementGroups(ctx, &ec2.DescribePlacementGroupsInput{
		Filters: []types.Filter{awsapi.Filter("state", string(types.PlacementGroupStateAvailable))},
	})
	if err != nil {
		return nil, err
	}
	groups := make([]listed, len(answer.PlacementGroups))
	for i, group := range answer.PlacementGroups {
		groups[i] = listed{tags: selector.TagsOf(group.Tags), PlacementGroup: nodeclass.PlacementGroup{
			ID: aws.ToString(group.GroupId), Name: aws.ToString(group.GroupName), Strategy: string(group.Strategy),
			Partitions: int(aws.ToInt32(group.PartitionCount)),
		}}
	}
	slices.SortFunc(groups, func(a, b listed) int { return cmp.Compare(a.ID, b.ID) })
	return groups, nil
}
