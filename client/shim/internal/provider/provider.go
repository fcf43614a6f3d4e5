// Package provider is Karpenter's CloudProvider, served by a Sawmill server.
package provider

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	sawmill "sawmill.dev/sawmill/client"
	"sawmill.dev/sawmill/client/shim/internal/catalog"
	"sawmill.dev/sawmill/client/shim/internal/convert"
	"sawmill.dev/sawmill/client/shim/internal/lookup"
	"sawmill.dev/sawmill/client/shim/internal/nodeclass"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Config sets up a Provider.
type Config struct {
	// Server gives every call a deadline, as Karpenter sets none.
	Server      *sawmill.Client
	Info        *sawmillv1.ProviderInfo
	Cache       client.Reader
	Classes     *nodeclass.Reader
	Catalogs    *catalog.Store
	ClusterInfo func() *sawmillv1.ClusterInfo
	Recorder    events.Recorder
	// Overlays is nil while the NodeOverlay gate is off.
	Overlays Overlays
	// Healthy fails when the shim itself is wedged.
	Healthy func() error
}

// Provider implements Karpenter's CloudProvider.
type Provider struct {
	config   Config
	verdicts *cache.Expiring
	// driftBuilders is by classInputs.
	driftBuilders *cache.Expiring
	// attempted has the UIDs of the claims for which a Create may have reached an owner.
	attempted *cache.Expiring
	// electedAt is nil until the shim leads.
	electedAt atomic.Pointer[time.Time]
	seed      maphash.Seed
}

var _ cloudprovider.CloudProvider = (*Provider)(nil)

// New returns a Provider.
func New(config Config) *Provider {
	return &Provider{
		config: config, verdicts: cache.NewExpiring(), driftBuilders: cache.NewExpiring(), attempted: cache.NewExpiring(), seed: maphash.MakeSeed(),
	}
}

// Name is the cloud's, so that Karpenter's metrics keep their labels.
func (p *Provider) Name() string { return p.config.Info.GetName() }

// RepairPolicies returns the policies that the server gave at start.
func (p *Provider) RepairPolicies() []cloudprovider.RepairPolicy {
	return convert.RepairPolicies(p.config.Info.GetRepairPolicies())
}

// GetSupportedNodeClasses returns new objects each time, because Karpenter decodes into them.
func (p *Provider) GetSupportedNodeClasses() []status.Object {
	objects := make([]status.Object, len(p.config.Classes.Kinds))
	for i, kind := range p.config.Classes.Kinds {
		objects[i] = kind.New()
	}
	return objects
}

// LivenessProbe never depends on the server: a restart would only lose the snapshot.
func (p *Provider) LivenessProbe(*http.Request) error { return p.config.Healthy() }

// GetInstanceTypes reads the snapshot.
func (p *Provider) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	class, err := p.config.Classes.Get(ctx, pool.Spec.Template.Spec.NodeClassRef)
	if errors.Is(err, nodeclass.ErrForeignKind) {
		// Only Karpenter's pricing and overlay controllers ask about another provider's pools,
		// and they would retry an error for ever.
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	plain, err := p.instanceTypes(ctx, class)
	return p.withinLimits(ctx, pool, plain), err
}

func (p *Provider) instanceTypes(ctx context.Context, class nodeclass.Class) ([]*cloudprovider.InstanceType, error) {
	return p.config.Catalogs.Get(ctx, class.Key(), catalog.RevisionOf(class))
}

// Get returns one machine.
func (p *Provider) Get(ctx context.Context, providerID string) (*karpv1.NodeClaim, error) {
	claim, err := lookup.Claim(ctx, p.config.Cache, providerID)
	if err != nil {
		return nil, err
	}
	if claim == nil {
		return p.get(ctx, providerID, "")
	}
	return p.get(ctx, providerID, claim.UID)
}

func (p *Provider) get(ctx context.Context, providerID string, claim types.UID) (*karpv1.NodeClaim, error) {
	response, err := p.config.Server.Provisioning().Get(ctx, &sawmillv1.GetRequest{
		Cluster: p.config.Server.Cluster(), ProviderId: providerID, ClaimUid: string(claim),
	})
	if err != nil {
		return nil, translate(callOnMachine, err)
	}
	return convert.Instance(response.GetInstance())
}

// Reboot restarts a claim's machine in place.
func (p *Provider) Reboot(ctx context.Context, claim *karpv1.NodeClaim, operationID string) error {
	_, err := p.config.Server.Provisioning().Reboot(ctx, &sawmillv1.RebootRequest{
		Cluster:     p.config.Server.Cluster(),
		ProviderId:  claim.Status.ProviderID,
		ClaimUid:    string(claim.UID),
		OperationId: operationID,
	})
	return translate(callReboot, err)
}
