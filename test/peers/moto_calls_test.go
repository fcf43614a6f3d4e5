//go:build peers

package peers

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"sawmill.dev/sawmill/client"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

func TestMoto(t *testing.T) {
	w := startMotoWorld(t)
	t.Run("on-demand instance", func(t *testing.T) { w.createGetListDelete(t, "on-demand") })
	t.Run("spot instance", func(t *testing.T) { w.createGetListDelete(t, "spot") })
	t.Run("launch templates", w.ensureInvalidateDelete)
	t.Run("cluster CIDR", func(t *testing.T) {
		w.newServer(t)
		answer, err := w.LaunchTemplates().ResolveClusterCIDR(t.Context(), &sawmillv1.ResolveClusterCIDRRequest{Cluster: clusterName})
		require.NoError(t, err)
		assert.Equal(t, motoCIDR, answer.GetCidr())
	})
}

func motoRequest(t *testing.T, name, capacityType string) *sawmillv1.CreateRequest {
	t.Helper()
	spec, err := structpb.NewStruct(launchCase{Class: map[string]any{
		"amiFamily": "AL2023", "amiSelectorTerms": []any{map[string]any{"ssmParameter": "/images/node"}},
	}}.spec())
	require.NoError(t, err)
	return &sawmillv1.CreateRequest{
		Cluster:   clusterName,
		NodeClass: &sawmillv1.NodeClass{Kind: "EC2NodeClass", Name: name, Spec: spec},
		NodeClaim: &sawmillv1.NodeClaim{Name: name, Uid: name + "-uid", Requirements: []*sawmillv1.Requirement{
			{Key: "karpenter.sh/capacity-type", Operator: "In", Values: []string{capacityType}},
			{Key: "node.kubernetes.io/instance-type", Operator: "In", Values: []string{"m5.large"}},
		}},
	}
}

func (w *motoWorld) createGetListDelete(t *testing.T, capacityType string) {
	t.Helper()
	w.newServer(t)
	ctx, request := t.Context(), motoRequest(t, capacityType, capacityType)
	created, err := w.Provisioning().Create(ctx, request)
	require.NoError(t, err)
	id := created.GetInstance().GetProviderId()
	repeated, err := w.Provisioning().Create(ctx, request)
	require.NoError(t, err)
	assert.Equal(t, id, repeated.GetInstance().GetProviderId())
	launched := w.onlyInstance(t, request.GetNodeClass().GetName())
	assert.Equal(t, "aws:///"+*launched.Placement.AvailabilityZone+"/"+*launched.InstanceId, id)

	w.newServer(t)
	listed, err := w.List(ctx)
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Equal(t, id, listed[0].GetProviderId())
	assert.Equal(t, sawmillv1.InstanceState_INSTANCE_STATE_RUNNING, listed[0].GetState())
	got, err := w.Provisioning().Get(ctx, &sawmillv1.GetRequest{Cluster: clusterName, ProviderId: id})
	require.NoError(t, err)
	assert.Equal(t, w.imageID, got.GetInstance().GetImageId())
	assert.Subset(t, got.GetInstance().GetLabels(), map[string]string{"node.kubernetes.io/instance-type": "m5.large", "karpenter.sh/capacity-type": capacityType})

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, err := w.Provisioning().Delete(ctx, &sawmillv1.DeleteRequest{Cluster: clusterName, ProviderId: id})
		assert.Equal(t, sawmillv1.ErrorReason_ERROR_REASON_INSTANCE_NOT_FOUND, client.ReasonOf(err), err)
	}, 3*time.Minute, time.Second)
	assert.Equal(t, ec2types.InstanceStateNameTerminated, w.onlyInstance(t, request.GetNodeClass().GetName()).State.Name)
	_, err = w.Provisioning().Get(ctx, &sawmillv1.GetRequest{Cluster: clusterName, ProviderId: id})
	assert.Equal(t, sawmillv1.ErrorReason_ERROR_REASON_INSTANCE_NOT_FOUND, client.ReasonOf(err), err)
	listed, err = w.List(ctx)
	require.NoError(t, err)
	assert.Empty(t, listed)
}

// onlyInstance asks moto itself for a NodeClass's instance.
func (w *motoWorld) onlyInstance(t *testing.T, class string) ec2types.Instance {
	t.Helper()
	answer, err := w.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{
		Filters: []ec2types.Filter{{Name: new("tag:" + nodeClassLabel), Values: []string{class}}},
	})
	require.NoError(t, err)
	require.Len(t, answer.Reservations, 1)
	require.Len(t, answer.Reservations[0].Instances, 1)
	return answer.Reservations[0].Instances[0]
}

func (w *motoWorld) ensureInvalidateDelete(t *testing.T) {
	w.newServer(t)
	ctx, request := t.Context(), motoRequest(t, "templates", "on-demand")
	ensure := func() string {
		answer, err := w.LaunchTemplates().EnsureLaunchTemplates(ctx, &sawmillv1.EnsureLaunchTemplatesRequest{
			Cluster: clusterName, NodeClaim: request.GetNodeClaim(), NodeClass: request.GetNodeClass(),
		})
		require.NoError(t, err)
		require.Len(t, answer.GetLaunchTemplates(), 1)
		assert.Equal(t, []string{"m5.large"}, answer.GetLaunchTemplates()[0].GetInstanceTypes())
		return answer.GetLaunchTemplates()[0].GetName()
	}
	invalidate := func(name string) {
		_, err := w.LaunchTemplates().InvalidateLaunchTemplate(ctx, &sawmillv1.InvalidateLaunchTemplateRequest{Cluster: clusterName, Name: name})
		require.NoError(t, err)
	}
	name := ensure()
	versions, err := w.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: &name})
	require.NoError(t, err)
	require.Len(t, versions.LaunchTemplateVersions, 1)
	data := versions.LaunchTemplateVersions[0].LaunchTemplateData
	assert.Equal(t, w.imageID, *data.ImageId)
	userData, err := base64.StdEncoding.DecodeString(*data.UserData)
	require.NoError(t, err)
	assert.Contains(t, string(userData), motoCIDR)

	invalidate(name)
	assert.Equal(t, name, ensure(), "the template still exists")
	_, err = w.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: &name})
	require.NoError(t, err)
	invalidate(name)
	assert.Equal(t, name, ensure(), "the template has vanished")
	assert.Contains(t, w.templates(t), name)

	deleted, err := w.LaunchTemplates().DeleteLaunchTemplates(ctx, &sawmillv1.DeleteLaunchTemplatesRequest{Cluster: clusterName, NodeClassName: "templates"})
	require.NoError(t, err)
	assert.Contains(t, deleted.GetNames(), name)
	assert.NotContains(t, w.templates(t), name)
}

func (w *motoWorld) templates(t *testing.T) (names []string) {
	t.Helper()
	answer, err := w.ec2.DescribeLaunchTemplates(t.Context(), &ec2.DescribeLaunchTemplatesInput{})
	require.NoError(t, err)
	for _, template := range answer.LaunchTemplates {
		names = append(names, *template.LaunchTemplateName)
	}
	return names
}
