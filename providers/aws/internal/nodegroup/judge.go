package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
	"sawmill.dev/sawmill/providers/internal/outdated"
)

// tagTemplateVersion is where EC2 records the version that an instance came from.
const tagTemplateVersion = "aws:ec2launchtemplate:version"

// version is one version of a launch template.
type version struct {
	id, name string
	number   int64
	data     ec2types.ResponseLaunchTemplateData
}

type versionRef struct{ id, name, version string }

func refOf(spec *types.LaunchTemplateSpecification) versionRef {
	ref := versionRef{id: aws.ToString(spec.LaunchTemplateId), version: cmp.Or(aws.ToString(spec.Version), "$Default")}
	if ref.id == "" {
		ref.name = aws.ToString(spec.LaunchTemplateName) // EC2 takes only one of the two.
	}
	return ref
}

// templates reads each version once.
type templates struct {
	ec2  *ec2.Client
	read map[versionRef]*version
}

// find returns nil for a version that has been deleted.
func (t *templates) find(ctx context.Context, ref versionRef) (*version, error) {
	if known, ok := t.read[ref]; ok {
		return known, nil
	}
	in := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &ref.id, Versions: []string{ref.version}, ResolveAlias: aws.Bool(true)}
	if ref.id == "" {
		in.LaunchTemplateId, in.LaunchTemplateName = nil, &ref.name
	}
	out, err := t.ec2.DescribeLaunchTemplateVersions(ctx, in)
	switch code := awsapi.Code(err); {
	case strings.HasPrefix(code, "InvalidLaunchTemplate") && strings.Contains(code, "NotFound"):
		t.read[ref] = nil
	case err != nil:
		return nil, fmt.Errorf("describing the launch template %s: %w", cmp.Or(ref.id, ref.name), err)
	case len(out.LaunchTemplateVersions) > 0 && out.LaunchTemplateVersions[0].LaunchTemplateData != nil:
		v := out.LaunchTemplateVersions[0]
		t.read[ref] = &version{aws.ToString(v.LaunchTemplateId), aws.ToString(v.LaunchTemplateName), aws.ToInt64(v.VersionNumber), *v.LaunchTemplateData}
	}
	return t.read[ref], nil
}

// wanted returns what a group would launch now, for an instance type or, if that is empty, by default.
// It fails with Unsupported if nothing says.
func (t *templates) wanted(ctx context.Context, g *group, instanceType string) (*version, error) {
	spec := g.described.LaunchTemplate
	if policy := g.described.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		spec = cmp.Or(g.overrideFor(instanceType).LaunchTemplateSpecification, policy.LaunchTemplate.LaunchTemplateSpecification)
	}
	if spec == nil {
		return nil, providers.Errorf(providers.Unsupported, "the group %q uses a launch configuration; move it to a launch template", g.name)
	}
	ref := refOf(spec)
	found, err := t.find(ctx, ref)
	if err == nil && found == nil {
		err = providers.Errorf(providers.Unsupported,
			"the group %q launches version %s of the launch template %s, which does not exist; give it one that does",
			g.name, ref.version, cmp.Or(aws.ToString(spec.LaunchTemplateName), ref.id))
	}
	return found, err
}

func (g *group) overrideFor(instanceType string) types.LaunchTemplateOverrides {
	for _, o := range g.overrides() {
		if o.InstanceType != nil && *o.InstanceType == instanceType {
			return o
		}
	}
	return types.LaunchTemplateOverrides{}
}

// judge compares a member with what its group would launch now. machine is zero if EC2 does not show it.
func (t *templates) judge(ctx context.Context, g *group, m *member, machine Machine) ([]providers.Difference, error) {
	instanceType := aws.ToString(m.described.InstanceType)
	wanted, err := t.wanted(ctx, g, instanceType)
	if err != nil {
		return nil, err
	}
	var report outdated.Report
	if image := aws.ToString(cmp.Or(g.overrideFor(instanceType).ImageId, wanted.data.ImageId)); strings.HasPrefix(image, "ami-") {
		report.Compare(providers.ImageDiffers, machine.imageID, image)
	}
	if err := t.compareVersions(ctx, &report, m, machine, wanted); err != nil {
		return nil, err
	}
	// A new machine's tags can be late.
	if m.state != providers.Pending && machine.Tags[keys.TagAutoScalingGroup] != "" {
		report.Tags(g.wantedTags(wanted), machine.HasTag)
	}
	if names := g.instanceTypes(wanted); instanceType != "" && len(names) > 0 && !slices.Contains(names, instanceType) {
		report.Compare(providers.InstanceTypeDiffers, instanceType, strings.Join(names, " or "))
	}
	if onDemand, spot := g.markets(wanted); machine.capacityType == providers.Spot && !spot {
		report.Compare(providers.CapacityTypeDiffers, providers.Spot, providers.OnDemand)
	} else if !onDemand {
		report.Compare(providers.CapacityTypeDiffers, machine.capacityType, providers.Spot)
	}
	return report, nil
}

// compareVersions reads user data from the version that a machine came from, which costs no call for each machine.
func (t *templates) compareVersions(ctx context.Context, report *outdated.Report, m *member, machine Machine, wanted *version) error {
	const format = "version %s of %s"
	number := strconv.FormatInt(wanted.number, 10)
	spec := m.described.LaunchTemplate
	if spec == nil {
		report.Compare(providers.LaunchTemplateDiffers, "no launch template", fmt.Sprintf(format, number, wanted.name))
		return nil
	}
	ref := refOf(spec)
	if strings.HasPrefix(ref.version, "$") {
		ref.version = machine.Tags[tagTemplateVersion]
	}
	if ref.version == "" || ref.version == number && (ref.id == wanted.id || ref.name == wanted.name) {
		return nil
	}
	has, err := t.find(ctx, ref)
	if has != nil && aws.ToString(has.data.UserData) != aws.ToString(wanted.data.UserData) {
		report.Addf(providers.UserDataDiffers, "the launch template's user data has changed")
	}
	report.Addf(providers.LaunchTemplateDiffers, "it has "+format+", and "+format+" is wanted",
		ref.version, aws.ToString(spec.LaunchTemplateName), number, wanted.name)
	return err
}

// wantedTags lets the group's tags win over the template's, as Auto Scaling does.
func (g *group) wantedTags(wanted *version) map[string]string {
	tags := map[string]string{}
	for _, spec := range wanted.data.TagSpecifications {
		if spec.ResourceType == ec2types.ResourceTypeInstance {
			tags = selector.TagsOf(spec.Tags)
		}
	}
	for _, tag := range g.described.Tags {
		if key := aws.ToString(tag.Key); aws.ToBool(tag.PropagateAtLaunch) && !strings.HasPrefix(key, "aws:") {
			tags[key] = aws.ToString(tag.Value)
		}
	}
	return tags
}

// instanceTypes returns none if the group picks types by their attributes.
func (g *group) instanceTypes(wanted *version) []string {
	var names []string
	for _, o := range g.overrides() {
		if o.InstanceType == nil {
			return nil
		}
		names = append(names, *o.InstanceType)
	}
	if len(names) == 0 && wanted.data.InstanceType != "" {
		return []string{string(wanted.data.InstanceType)}
	}
	return names
}

// markets tells which capacity types a group launches. It may be both.
func (g *group) markets(wanted *version) (onDemand, spot bool) {
	if policy := g.described.MixedInstancesPolicy; policy != nil {
		mix := cmp.Or(policy.InstancesDistribution, &types.InstancesDistribution{})
		percent := *cmp.Or(mix.OnDemandPercentageAboveBaseCapacity, aws.Int32(100))
		return percent > 0 || aws.ToInt32(mix.OnDemandBaseCapacity) > 0, percent < 100
	}
	market := wanted.data.InstanceMarketOptions
	spot = market != nil && market.MarketType == ec2types.MarketTypeSpot
	return !spot, spot
}
