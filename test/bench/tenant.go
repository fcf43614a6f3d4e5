package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/internal/driftrequest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/test/bench/internal/kubestub"
)

// seedingAtOnce is how many tenants launch or list at a time.
const seedingAtOnce = 32

// tenant calls the server as a cluster's shim would, where a process for each cluster would be too many.
type tenant struct {
	*client.Client
	class *sawmillv1.NodeClass
	info  *sawmillv1.ClusterInfo
	// drift is nil until the tenant is seeded.
	drift *driftrequest.Builder
	// claims are its machines' claims, once seeded.
	claims []*sawmillv1.NodeClaim
	// reported is the version of its last report.
	reported string
}

func (w *world) tenant(cluster string) (*tenant, error) {
	described := w.AWS.Cluster(cluster)
	t := &tenant{
		Client: w.Client(cluster),
		class:  &sawmillv1.NodeClass{Kind: "EC2NodeClass", Name: className(0), Uid: uuid.NewString(), Generation: 1, Spec: &structpb.Struct{}},
		info: &sawmillv1.ClusterInfo{
			CaBundle: string(described.CA), KubernetesVersion: described.Version, KubernetesFullVersion: described.Version + ".0", DnsIp: "10.100.0.10",
		},
	}
	return t, t.class.GetSpec().UnmarshalJSON([]byte(ec2Spec(cluster, 0)))
}

// dialWithToken returns a new client that has the credential of the cluster's shim.
func (w *world) dialWithToken(cluster string) (*client.Client, error) {
	return w.Dial(cluster, client.Credentials{CAFile: w.Admin.CAFile, TokenFile: w.tokenFile(cluster)})
}

func in(key string, values ...string) *sawmillv1.Requirement {
	return &sawmillv1.Requirement{Key: key, Operator: "In", Values: values}
}

// create launches a machine, and returns its claim as Karpenter would record it.
func (t *tenant) create(ctx context.Context, requirements ...*sawmillv1.Requirement) (*sawmillv1.NodeClaim, error) {
	claim := &sawmillv1.NodeClaim{
		Name: "first", Uid: uuid.NewString(), Managed: true, Age: durationpb.New(0), Labels: map[string]string{"karpenter.sh/nodepool": poolName(0)},
		Requirements: append(requirements, in("karpenter.sh/capacity-type", "on-demand")),
	}
	created, err := t.Provisioning().Create(ctx, &sawmillv1.CreateRequest{Cluster: t.Cluster(), NodeClaim: claim, NodeClass: t.class, ClusterInfo: t.info})
	instance := created.GetInstance()
	claim.ProviderId, claim.ImageId, claim.Annotations = instance.GetProviderId(), instance.GetImageId(), instance.GetAnnotations()
	maps.Copy(claim.GetLabels(), instance.GetLabels())
	return claim, err
}

// resolve gives the class its status, which a shim sends with every later request.
func (t *tenant) resolve(ctx context.Context) (*structpb.Struct, error) {
	resolved, err := t.Provisioning().ResolveNodeClass(ctx, &sawmillv1.ResolveNodeClassRequest{Cluster: t.Cluster(), NodeClass: t.class, ClusterInfo: t.info})
	return resolved.GetStatus(), err
}

// watch returns once the catalog has come, and returns that too.
func (t *tenant) watch(ctx context.Context) (grpc.ServerStreamingClient[sawmillv1.WatchResponse], *sawmillv1.WatchResponse, error) {
	stream, err := t.Provisioning().Watch(ctx, &sawmillv1.WatchRequest{
		Cluster: t.Cluster(), NodeClasses: []*sawmillv1.WatchedNodeClass{{NodeClass: t.class}}, ClusterInfo: t.info,
		Events: true, Headroom: true, PriceChanges: true,
	})
	if err != nil {
		return nil, nil, err
	}
	first, err := stream.Recv()
	for first.GetHeadroom() != nil {
		first, err = stream.Recv()
	}
	if err == nil && first.GetCatalog() == nil {
		err = fmt.Errorf("the stream of %s began without a catalog: %v", t.Cluster(), first)
	}
	return stream, first, err
}

func (t *tenant) getRequest(machine int) *sawmillv1.GetRequest {
	claim := t.claims[machine%len(t.claims)]
	return &sawmillv1.GetRequest{Cluster: t.Cluster(), ProviderId: claim.GetProviderId(), ClaimUid: claim.GetUid()}
}

func (t *tenant) driftRequest(machine int) *sawmillv1.IsDriftedRequest {
	claim := t.claims[machine%len(t.claims)]
	return t.drift.Request(claim, &sawmillv1.Node{Name: "node-" + claim.GetName(), Labels: claim.GetLabels(), KubeletVersion: kubestub.Version})
}

// listAll fails unless the server lists every machine.
func (t *tenant) listAll(ctx context.Context, c *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	listed, err := c.List(ctx)
	if err == nil && len(listed) != len(t.claims) {
		err = fmt.Errorf("the server lists %d machines of %s, which has %d", len(listed), t.Cluster(), len(t.claims))
	}
	return err
}

// seed gives every cluster so many machines: one that the server launches, and copies of it.
// It leaves the server stopped, since only a new one is sure to see the copies at once.
func (w *world) seed(ctx context.Context, machines int) ([]*tenant, error) {
	tenants := make([]*tenant, len(w.names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(seedingAtOnce)
	for i, name := range w.names {
		group.Go(func() (err error) {
			tenants[i], err = w.seedTenant(ctx, name, machines)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	w.Server.Stop()
	byName := map[string]*tenant{}
	for _, t := range tenants {
		byName[t.Cluster()] = t
	}
	for _, instance := range w.AWS.Instances() {
		t := byName[instance.Tags["eks:eks-cluster-name"]]
		if first := t.claims[0]; instance.ProviderID != first.GetProviderId() {
			t.claims = append(t.claims, &sawmillv1.NodeClaim{
				Name: instance.Tags[claimNameTag], Uid: instance.Tags[claimUIDTag], ProviderId: instance.ProviderID, Managed: true,
				ImageId: first.GetImageId(), Labels: first.GetLabels(), Annotations: first.GetAnnotations(), Requirements: first.GetRequirements(),
				Age: durationpb.New(time.Hour),
			})
		}
	}
	return tenants, nil
}

const (
	claimUIDTag  = "sawmill.dev/claim-uid"
	claimNameTag = "karpenter.sh/nodeclaim"
)

func (w *world) seedTenant(ctx context.Context, cluster string, machines int) (*tenant, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := w.tenant(cluster)
	if err != nil {
		return nil, err
	}
	if t.class.Status, err = t.resolve(ctx); err != nil {
		return nil, err
	}
	described, err := t.Provisioning().GetProviderInfo(ctx, &sawmillv1.GetProviderInfoRequest{Cluster: cluster})
	if err != nil {
		return nil, err
	}
	if t.drift, err = driftrequest.New(cluster, described.GetProvider().GetDriftInputs(), t.class, t.info); err != nil {
		return nil, err
	}
	first, err := t.create(ctx, in("node.kubernetes.io/instance-type", "m5.large"))
	if err != nil {
		return nil, err
	}
	t.claims = []*sawmillv1.NodeClaim{first}
	copies := make([]map[string]string, machines-1)
	for i := range copies {
		name := fmt.Sprintf("%s-%05d", poolName(0), i)
		copies[i] = map[string]string{claimUIDTag: uuid.NewString(), claimNameTag: name, "Name": "node-" + name}
	}
	return t, w.AWS.CopyInstance(first.GetProviderId(), copies)
}
