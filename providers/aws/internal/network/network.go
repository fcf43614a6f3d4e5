// Package network finds the subnets and security groups that a NodeClass selects.
package network

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/rights"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/classspec"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

const (
	subnetsField = "spec.subnetSelectorTerms"
	groupsField  = "spec.securityGroupSelectorTerms"
)

// Finder serves all the clusters of one account and region.
type Finder struct {
	client  *ec2.Client
	subnets *selector.Listing[subnet]
	groups  *selector.Listing[group]
}

type subnet struct {
	nodeclass.Subnet
	tags selector.Tags
}

type group struct {
	nodeclass.SecurityGroup
	vpcID string
	tags  selector.Tags
}

// New calls no cloud.
func New(client *ec2.Client, caching cache.Config) *Finder {
	f := &Finder{client: client}
	f.subnets = selector.NewListing(selector.ListingConfig[subnet]{Cache: caching, Subject: "subnets", List: f.listSubnets})
	f.groups = selector.NewListing(selector.ListingConfig[group]{Cache: caching, Subject: "security groups", List: f.listGroups})
	return f
}

// Subnets returns at least one subnet, all in one VPC, the one with most free addresses first.
func (f *Finder) Subnets(ctx context.Context, mode cache.Mode, may *rights.Rights, terms []nodeclass.SubnetSelectorTerm) ([]nodeclass.Subnet, error) {
	tests := make([]selector.Term[subnet], len(terms))
	for i, term := range terms {
		isID, hasTags := selector.Wildcard(term.ID), selector.HasTags(term.Tags)
		tests[i].Key = fmt.Sprintf("%q %q", term.ID, term.Tags)
		tests[i].Matches = func(s *subnet) bool { return (term.ID == "" || isID(s.ID)) && hasTags(s.tags) }
		tests[i].Admit = func(s *subnet) error {
			if may.Permits(rights.Subnets, s.tags, s.ID) {
				return nil
			}
			return may.Refusal(rights.Subnets, classspec.Item(subnetsField, i), rights.EntryFor(term.Tags, term.ID))
		}
	}
	matches, err := f.subnets.Select(ctx, mode, tests)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, readiness.NotReady("SubnetsNotFound", subnetsField,
			"no subnet in %s matches; tag the subnets or correct the terms", f.client.Options().Region)
	}
	subnets := make([]nodeclass.Subnet, len(matches))
	var vpcs []string
	for i, match := range matches {
		if subnets[i] = match.Subnet; !slices.Contains(vpcs, match.VPCID) {
			vpcs = append(vpcs, match.VPCID)
		}
	}
	if len(vpcs) > 1 {
		return nil, readiness.NotReady("SubnetsInSeveralVPCs", subnetsField,
			"the subnets are in several VPCs (%s); narrow the terms to the cluster's VPC", suggest.List(vpcs))
	}
	return subnets, nil
}

// SecurityGroups returns at least one group, in the order of their IDs. All are in the VPC, unless
// that is not known and so is empty.
func (f *Finder) SecurityGroups(
	ctx context.Context, mode cache.Mode, may *rights.Rights, terms []nodeclass.SecurityGroupSelectorTerm, vpcID string,
) ([]nodeclass.SecurityGroup, error) {
	tests := make([]selector.Term[group], len(terms))
	for i, term := range terms {
		isID, isName, hasTags := selector.Wildcard(term.ID), selector.Wildcard(term.Name), selector.HasTags(term.Tags)
		tests[i].Key = fmt.Sprintf("%q %q %q", term.ID, term.Name, term.Tags)
		tests[i].Matches = func(g *group) bool {
			return (term.ID == "" || isID(g.ID)) && (term.Name == "" || isName(g.Name)) && hasTags(g.tags)
		}
		tests[i].Admit = func(g *group) error {
			if may.Permits(rights.SecurityGroups, g.tags, g.ID, g.Name) {
				return nil
			}
			return may.Refusal(rights.SecurityGroups, classspec.Item(groupsField, i), rights.EntryFor(term.Tags, cmp.Or(term.ID, term.Name)))
		}
	}
	matches, err := f.groups.Select(ctx, mode, tests)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, readiness.NotReady("SecurityGroupsNotFound", groupsField,
			"no security group in %s matches; tag the groups or correct the terms", f.client.Options().Region)
	}
	groups := make([]nodeclass.SecurityGroup, len(matches))
	for i, match := range matches {
		if groups[i] = match.SecurityGroup; vpcID != "" && match.vpcID != vpcID {
			return nil, readiness.NotReady("SecurityGroupsInAnotherVPC", groupsField,
				"%s is in %s, but the subnets are in %s; select only groups of the subnets' VPC", match.ID, match.vpcID, vpcID)
		}
	}
	return groups, nil
}

func (f *Finder) listSubnets(ctx context.Context) ([]subnet, error) {
	countedAt := time.Now()
	pager := ec2.NewDescribeSubnetsPaginator(f.client, &ec2.DescribeSubnetsInput{MaxResults: new(selector.PageSize)})
	all, err := selector.Collect(ctx, pager, func(page *ec2.DescribeSubnetsOutput) (read []subnet) {
		for _, s := range page.Subnets {
			read = append(read, subnet{tags: selector.TagsOf(s.Tags), Subnet: nodeclass.Subnet{
				ID: aws.ToString(s.SubnetId), VPCID: aws.ToString(s.VpcId),
				Zone: aws.ToString(s.AvailabilityZone), ZoneID: aws.ToString(s.AvailabilityZoneId), OnOutpost: s.OutpostArn != nil,
				FreeAddresses: int(aws.ToInt32(s.AvailableIpAddressCount)), CountedAt: countedAt,
			}})
		}
		return read
	})
	slices.SortFunc(all, func(a, b subnet) int {
		return cmp.Or(cmp.Compare(b.FreeAddresses, a.FreeAddresses), cmp.Compare(a.ID, b.ID))
	})
	return all, err
}

func (f *Finder) listGroups(ctx context.Context) ([]group, error) {
	pager := ec2.NewDescribeSecurityGroupsPaginator(f.client, &ec2.DescribeSecurityGroupsInput{MaxResults: new(selector.PageSize)})
	all, err := selector.Collect(ctx, pager, func(page *ec2.DescribeSecurityGroupsOutput) (read []group) {
		for _, g := range page.SecurityGroups {
			read = append(read, group{
				SecurityGroup: nodeclass.SecurityGroup{ID: aws.ToString(g.GroupId), Name: aws.ToString(g.GroupName)},
				vpcID:         aws.ToString(g.VpcId), tags: selector.TagsOf(g.Tags),
			})
		}
		return read
	})
	slices.SortFunc(all, func(a, b group) int { return cmp.Compare(a.ID, b.ID) })
	return all, err
}
