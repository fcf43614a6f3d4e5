package ec2

import (
	"cmp"

	"sawmill.dev/sawmill/sim/awssim/internal/filter"
)

// SecurityGroup describes a security group to add.
type SecurityGroup struct {
	// ID and Name are made up if blank.
	ID, Name string
	// VPCID is the clusters' VPC if blank.
	VPCID string
	Tags  map[string]string
}

// AddSecurityGroup makes a security group and returns its ID.
func (s *Service) AddSecurityGroup(group SecurityGroup) string {
	s.lock()
	defer s.unlock()
	group.ID, group.VPCID = cmp.Or(group.ID, s.newID("sg")), cmp.Or(group.VPCID, s.vpcID)
	group.Name, group.Tags = cmp.Or(group.Name, "group-"+group.ID), merged(group.Tags)
	s.securityGroups[group.ID] = &group
	return group.ID
}

var securityGroupKind = kind[*SecurityGroup]{
	noun: "security group", prefix: "sg-", notFound: "InvalidGroup.NotFound", malformed: "InvalidGroupId.Malformed",
	minPage: 5, maxPage: 1000, pagesExcludeIDs: true,
	order: func(g *SecurityGroup) string { return g.ID },
	Schema: filter.Schema[*SecurityGroup]{
		Tags: func(g *SecurityGroup) map[string]string { return g.Tags },
		Fields: map[string]func(*SecurityGroup) string{
			"group-id":   func(g *SecurityGroup) string { return g.ID },
			"group-name": func(g *SecurityGroup) string { return g.Name },
			"vpc-id":     func(g *SecurityGroup) string { return g.VPCID },
		},
	},
}

type securityGroupView struct {
	GroupID, GroupName, GroupDescription, VPCID, OwnerID, SecurityGroupARN string
	TagSet                                                                 []Tag
}

type describeSecurityGroupsInput struct {
	listInput
	IDs []string `query:"GroupId"`
}

type describeSecurityGroupsOutput struct {
	SecurityGroupInfo []securityGroupView
	NextToken         string
}

func (s *Service) describeSecurityGroups(in describeSecurityGroupsInput) (describeSecurityGroupsOutput, error) {
	page, next, err := securityGroupKind.list(s.securityGroups, in.IDs, in.listInput)
	return describeSecurityGroupsOutput{mapSlice(page, func(g *SecurityGroup) securityGroupView {
		return securityGroupView{g.ID, g.Name, g.Name, g.VPCID, s.config.AccountID, s.arn("security-group", g.ID), tagList(g.Tags)}
	}), next}, err
}
