package permission_test

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/aws/internal/permission"
	"sawmill.dev/sawmill/providers/internal/sdktest"
)

// impliedBy holds what AWS demands although no call names it, by the call that needs it.
// A fleet needs ec2:RunInstances too, which the dry run of a NodeClass names.
var impliedBy = map[string]string{ //nolint:gosec // These are actions, not passwords.
	"iam:PassRole":           "ec2:CreateFleet",
	"iam:TagInstanceProfile": "iam:CreateInstanceProfile",
	"ssm:GetParameters":      "ec2:DescribeLaunchTemplateVersions",
	"sts:TagSession":         "sts:AssumeRole",
}

type statement struct {
	Sid       string                    `yaml:"Sid"`
	Effect    string                    `yaml:"Effect"`
	Action    []string                  `yaml:"Action"`
	Resource  any                       `yaml:"Resource"`
	Condition map[string]map[string]any `yaml:"Condition" json:",omitempty"`
}

type resource struct {
	Type       string `yaml:"Type"`
	Properties struct {
		PolicyDocument struct {
			Statement []statement `yaml:"Statement"`
		} `yaml:"PolicyDocument"`
		EventPattern struct {
			Source     []string `yaml:"source"`
			DetailType []string `yaml:"detail-type"`
		} `yaml:"EventPattern"`
	} `yaml:"Properties"`
}

func readTemplate(t *testing.T) map[string]resource {
	t.Helper()
	text, err := os.ReadFile("../../../../deploy/aws/cloudformation.yaml")
	require.NoError(t, err)
	var template struct {
		Resources map[string]resource `yaml:"Resources"`
	}
	require.NoError(t, yaml.Unmarshal(text, &template))
	return template.Resources
}

func allowedBy(resources ...resource) []string {
	var actions []string
	for _, r := range resources {
		for _, s := range r.Properties.PolicyDocument.Statement {
			if r.Type == "AWS::IAM::ManagedPolicy" && s.Effect == "Allow" {
				actions = append(actions, s.Action...)
			}
		}
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// calledActions goes by the input type, which a client's method, an interface for it, its paginator and its waiter all take.
func calledActions(t *testing.T) map[string]bool {
	t.Helper()
	input := regexp.MustCompile(`^github\.com/aws/aws-sdk-go-v2/service/(\w+?)(?:v2)?\.(\w+)Input$`)
	called := map[string]bool{}
	for _, function := range sdktest.Functions(t, "sawmill.dev/sawmill/providers/aws") {
		if function.Pkg().Name() == "stscreds" && function.Name() == "NewAssumeRoleProvider" {
			called["sts:AssumeRole"] = true
		}
		for parameter := range function.Signature().Params().Variables() {
			if named := sdktest.Pointee(parameter.Type()); named != nil {
				if match := input.FindStringSubmatch(named.Pkg().Path() + "." + named.Name()); match != nil {
					called[match[1]+":"+match[2]] = true
				}
			}
		}
	}
	return called
}

func TestThePoliciesAllowExactlyWhatTheSourceCalls(t *testing.T) {
	needed := calledActions(t)
	delete(needed, "sts:GetCallerIdentity") // It needs no permission.
	for action, call := range impliedBy {
		assert.False(t, needed[action], "%s is called, and so no longer implied", action)
		assert.True(t, needed[call], "%s is allowed for %s, which is never called", action, call)
		needed[action] = true
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(needed)), allowedBy(slices.Collect(maps.Values(readTemplate(t)))...),
		"list A is what the source needs, and list B what deploy/aws allows")
}

func TestDoctorChecksExactlyWhatThePoliciesAllow(t *testing.T) {
	checked := map[bool][]string{}
	for _, action := range permission.Actions {
		forGroups := action.Need == permission.NodeGroups
		checked[forGroups] = append(checked[forGroups], action.Name)
	}
	template := readTemplate(t)
	assert.ElementsMatch(t, checked[false], allowedBy(template["ServerPolicy"]))
	assert.ElementsMatch(t, checked[true], allowedBy(template["NodeGroupPolicy"]))
}

func TestEC2IsChangedOnlyUnderTheOwnershipTags(t *testing.T) {
	for _, s := range readTemplate(t)["ServerPolicy"].Properties.PolicyDocument.Statement {
		changes := slices.ContainsFunc(s.Action, func(a string) bool { return strings.HasPrefix(a, "ec2:") && !strings.HasPrefix(a, "ec2:Describe") })
		// Neither of these allows a call by itself.
		if !changes || s.Sid == "LaunchWithSelected" || s.Sid == "TagAtCreation" {
			continue
		}
		var demanded []string
		for key, absent := range s.Condition["Null"] {
			if _, tag, _ := strings.Cut(key, "Tag/"); absent == "false" {
				demanded = append(demanded, tag)
			}
		}
		assert.ElementsMatch(t, []string{keys.TagClusterName, keys.TagNodeClass}, demanded, s.Sid)
		if slices.Contains(s.Action, "ec2:CreateTags") {
			assert.ElementsMatch(t, []string{keys.TagName, keys.TagNodeClaim, keys.TagClaimUID}, s.Condition["ForAllValues:StringEquals"]["aws:TagKeys"])
		}
	}
}

func TestProfilesOutsideThePathCanOnlyBeDeletedAndOnlyByTheirTags(t *testing.T) {
	var allowed []string
	for _, s := range readTemplate(t)["ServerPolicy"].Properties.PolicyDocument.Statement {
		if arn, _ := s.Resource.(string); !strings.HasSuffix(arn, ":instance-profile/*") || s.Sid == "ReadProfiles" {
			continue
		}
		allowed = append(allowed, s.Action...)
		assert.Equal(t, map[string]map[string]any{
			"Null":         {"aws:ResourceTag/" + keys.TagNodeClass: "false"},
			"StringEquals": {"aws:ResourceTag/" + providers.LabelRegion: "AWS::Region"},
		}, s.Condition, s.Sid)
	}
	assert.ElementsMatch(t, []string{"iam:DeleteInstanceProfile", "iam:RemoveRoleFromInstanceProfile"}, allowed)
}

func TestThePolicyLeavesRoomForNodeRolesWithinIAMsLimit(t *testing.T) {
	const limit, room = 6144, 400
	text, err := json.Marshal(readTemplate(t)["ServerPolicy"].Properties.PolicyDocument)
	require.NoError(t, err)
	longest := strings.NewReplacer("${AWS::Partition}", "aws-us-gov", "${AWS::Region}", "ap-southeast-1", "${AWS::AccountId}", "111122223333")
	assert.Less(t, len(longest.Replace(string(text))), limit-room)
}

func TestTheRulesRouteExactlyTheEventsThatTheServerReads(t *testing.T) {
	source, err := os.ReadFile("../interruption/message.go")
	require.NoError(t, err)
	var read, routed []string
	for _, match := range regexp.MustCompile(`case "(aws\.\w+: [^"]+)"`).FindAllSubmatch(source, -1) {
		read = append(read, string(match[1]))
	}
	for _, r := range readTemplate(t) {
		for _, kind := range r.Properties.EventPattern.DetailType {
			routed = append(routed, strings.Join(r.Properties.EventPattern.Source, ",")+": "+kind)
		}
	}
	require.NotEmpty(t, read)
	assert.ElementsMatch(t, read, routed)
}
