package rights

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
)

// description is zero for a resource that does not exist.
type description struct {
	tags selector.Tags
	// names are a key's ID and ARN.
	names []string
	// role is an instance profile's.
	role string
	// hidden means that the server may not read the resource.
	hidden bool
}

// reader describes one kind of resource by the name that a spec gives.
type reader struct {
	// actions are those that the server's IAM policy must allow.
	actions string
	read    func(ctx context.Context, clients *awsapi.Clients, name string) (description, error)
}

var readers = map[Kind]reader{
	Roles:            {"iam:GetRole", readRole},
	InstanceProfiles: {"iam:GetInstanceProfile", readProfile},
	SSMParameters:    {"ssm:ListTagsForResource", readParameter},
	Snapshots:        {"ec2:DescribeSnapshots", readSnapshot},
	KMSKeys:          {"kms:DescribeKey and kms:ListResourceTags", readKey},
}

// isAbsent reports whether AWS says that nothing has a name, or that nothing could.
func isAbsent(err error) bool {
	return slices.Contains([]string{
		"NoSuchEntity", "ValidationError", "InvalidResourceId", "ValidationException", "NotFoundException", "InvalidArnException",
		"InvalidSnapshot.NotFound", "InvalidSnapshotID.Malformed", "InvalidParameterValue",
	}, awsapi.Code(err))
}

func readRole(ctx context.Context, clients *awsapi.Clients, name string) (description, error) {
	answer, err := clients.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil || answer.Role == nil {
		return description{}, err
	}
	return description{tags: iamTags(answer.Role.Tags)}, nil
}

func readProfile(ctx context.Context, clients *awsapi.Clients, name string) (description, error) {
	answer, err := clients.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil || answer.InstanceProfile == nil {
		return description{}, err
	}
	found := description{tags: iamTags(answer.InstanceProfile.Tags)}
	if roles := answer.InstanceProfile.Roles; len(roles) > 0 {
		found.role = aws.ToString(roles[0].RoleName)
	}
	return found, nil
}

func iamTags(listed []iamtypes.Tag) selector.Tags {
	tags := selector.Tags{}
	for _, tag := range listed {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags
}

func readParameter(ctx context.Context, clients *awsapi.Clients, name string) (description, error) {
	answer, err := clients.SSM.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{
		ResourceType: ssmtypes.ResourceTypeForTaggingParameter, ResourceId: &name,
	})
	if err != nil {
		return description{}, err
	}
	tags := selector.Tags{}
	for _, tag := range answer.TagList {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return description{tags: tags}, nil
}

// readSnapshot uses no filter, in which the spec's text could be a wildcard.
func readSnapshot(ctx context.Context, clients *awsapi.Clients, id string) (description, error) {
	answer, err := clients.EC2.DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{SnapshotIds: []string{id}})
	if err != nil || len(answer.Snapshots) != 1 {
		return description{}, err
	}
	return description{tags: selector.TagsOf(answer.Snapshots[0].Tags)}, nil
}

// readKey follows an alias. KMS never shows the tags of another account's key, whose ID and ARN still count.
func readKey(ctx context.Context, clients *awsapi.Clients, name string) (description, error) {
	answer, err := clients.KMS.DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &name})
	if err != nil || answer.KeyMetadata == nil {
		return description{}, err
	}
	key := answer.KeyMetadata
	found := description{tags: selector.Tags{}, names: []string{aws.ToString(key.KeyId), aws.ToString(key.Arn)}}
	for pages := kms.NewListResourceTagsPaginator(clients.KMS, &kms.ListResourceTagsInput{KeyId: key.Arn}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if awsapi.IsDenied(err) {
			return description{names: found.names, hidden: true}, nil
		}
		if err != nil {
			return description{}, err
		}
		for _, tag := range page.Tags {
			found.tags[aws.ToString(tag.TagKey)] = aws.ToString(tag.TagValue)
		}
	}
	return found, nil
}
