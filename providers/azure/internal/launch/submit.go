package launch

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/azure/internal/body"
	"sawmill.dev/sawmill/providers/azure/internal/capacity"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/origin"
)

// maxOfferings is how many one Create tries. Karpenter then plans anew.
const maxOfferings = 5

// order is one Create, and what it has learnt so far.
type order struct {
	providers.Launch
	class *nodeclass.Resolved
	name  machine.Name

	// overRegionalQuota is the vCPUs of an on-demand size that the region's quota has refused, or 0.
	overRegionalQuota int
	// sentNIC is set once an interface may exist, and nic is the body of the one that surely does.
	sentNIC bool
	nic     *armnetwork.Interface
	// sentMachine is set once the current offering's PUT may have reached Azure.
	sentMachine bool
}

// launch gets Azure to accept a machine, and follows it. The caller holds the name, which has no machine.
func (l *Launcher) launch(ctx context.Context, o *order) (*machine.Machine, *launch, error) {
	defer l.stir()
	accepted, err := l.tryOfferings(ctx, o)
	if err != nil {
		if o.sentNIC {
			l.tidy(origin.Own(ctx, "cleaning up a failed launch"), machine.Stray{Name: o.name, ClaimUID: o.Claim.UID}, l.doubt(err))
		}
		return nil, nil, l.withShortfall(ctx, o, err)
	}
	m := accepted.machine
	l.config.Logger.Info("launching a machine", zap.String("claim", o.Claim.Name), zap.Stringer("machine", m.Name),
		zap.String("size", m.Size), zap.String("zone", m.Zone), zap.String("capacityType", m.CapacityType))
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier := l.failed[o.Claim.UID]; earlier != nil {
		// The news of it would end this launch, which has the same claim and may have the same provider ID.
		_ = l.config.Board.Acknowledge(ctx, l.config.Cluster, earlier.eventID()) // It has nothing to settle.
		delete(l.failed, o.Claim.UID)
	}
	delete(l.followed, incarnationOf(m))
	l.start(ctx, accepted)
	return m, accepted, nil
}

// doubt is how long a failed request may still take effect.
func (l *Launcher) doubt(err error) time.Duration {
	if reason := providers.ReasonOf(err); reason == providers.CloudUnavailable || reason == "" {
		return l.config.Window
	}
	return 0
}

func (l *Launcher) tryOfferings(ctx context.Context, o *order) (*launch, error) {
	var refusal error
	for range maxOfferings {
		chosen, err := l.choose(ctx, o)
		if err != nil {
			if refusal != nil && providers.ReasonOf(err) == providers.InsufficientCapacity {
				break
			}
			return nil, err
		}
		accepted, err := l.try(ctx, o, chosen)
		if err == nil {
			return accepted, nil
		}
		chosen.hold.End(false)
		switch l.config.Shortages.Record(chosen.Attempt, armapi.Code(err), armapi.Message(err)) {
		case "":
			return nil, err
		case capacity.RegionalQuota:
			o.overRegionalQuota = chosen.Size.VCPUs
		}
		refusal = err
	}
	return nil, providers.Errorf(providers.InsufficientCapacity,
		"Azure had no room for the cheapest sizes that meet the claim (%w); allow other sizes, zones or capacity types, or retry later", refusal)
}

// try submits one offering. Whatever a failed PUT says, an earlier try of it may have been accepted, so it looks.
func (l *Launcher) try(ctx context.Context, o *order, chosen *choice) (*launch, error) {
	wanted := body.Launch{
		Class: o.class, Claim: o.Claim, Size: chosen.Size, Shape: chosen.shape,
		Zone: chosen.Zone, CapacityType: chosen.CapacityType, Name: o.name.Resource, Tags: o.tags(),
	}
	submit := l.submitMachine
	if o.name.IsVM() {
		submit = l.submitVM
	}
	o.sentMachine = false
	m, operation, err := submit(ctx, o, wanted)
	taken := armapi.Status(err) == http.StatusPreconditionFailed
	if exists := taken || errors.Is(err, machine.ErrInUse); exists || (err != nil && o.sentMachine) {
		found, readErr := l.readBack(ctx, o.name, exists)
		switch {
		case readErr != nil:
			return nil, readErr
		case found != nil && belongsTo(found, o.Claim):
			m, err = found, nil
		case taken:
			err = providers.Errorf(providers.CreateInstanceFailed, "something else has just created %s; retry", o.name)
		}
	}
	if err != nil {
		return nil, err
	}
	chosen.hold.Accepted()
	accepted := newLaunch(m)
	accepted.witnessed, accepted.claimUID = true, o.Claim.UID
	accepted.operation, accepted.subnetID, accepted.release = operation, chosen.SubnetID, chosen.hold.End
	return accepted, nil
}

// readBack waits, for a machine that Azure has said exists, as long as a read may lag.
func (l *Launcher) readBack(ctx context.Context, name machine.Name, exists bool) (*machine.Machine, error) {
	for since := time.Now(); ; {
		late := time.Since(since) >= l.config.Window
		found, err := l.config.Machines.Read(ctx, name)
		if found != nil || err != nil || !exists || late {
			return found, err
		}
		if err := l.config.Pace.Pause(ctx, since); err != nil {
			return nil, armapi.Classify(err)
		}
	}
}

func (o *order) tags() map[string]string {
	tags := o.class.Tags(o.Claim.Labels[providers.LabelNodePool])
	tags[keys.TagClaimUID] = o.Claim.UID
	tags[keys.TagClassHash] = nodeclass.HashVersion + ":" + o.class.Hash
	if tags[keys.TagLauncher] = keys.LauncherAPI; o.Claim.Managed {
		tags[keys.TagLauncher] = keys.LauncherShim
	}
	if o.name.IsVM() && o.name.Resource != machine.VMPrefix+o.Claim.Name {
		tags[keys.TagClaimName] = o.Claim.Name
	}
	return tags
}

func (l *Launcher) submitMachine(ctx context.Context, o *order, wanted body.Launch) (*machine.Machine, *machine.Operation, error) {
	resource, err := body.Machine(wanted)
	if err != nil {
		return nil, nil, err
	}
	o.sentMachine = true
	return l.config.Machines.CreateMachine(ctx, o.name, resource)
}

func (l *Launcher) submitVM(ctx context.Context, o *order, wanted body.Launch) (*machine.Machine, *machine.Operation, error) {
	// The VM's body comes first, so that bad input or a missing token creates nothing.
	secret, err := l.config.Tokens.Token()
	if err != nil {
		return nil, nil, err
	}
	place, err := l.config.Machines.Place(ctx)
	if err != nil {
		return nil, nil, err
	}
	around, err := l.config.Networks.For(ctx, o.class.Cluster)
	if err != nil {
		return nil, nil, err
	}
	vm, err := body.VM(wanted, around, place.InterfaceID(o.name), secret)
	if err != nil {
		return nil, nil, err
	}
	err = l.provideNIC(ctx, o, body.NIC(wanted, around))
	if strings.EqualFold(armapi.Code(err), "InvalidResourceReference") {
		// A load balancer or a security group has gone since it was listed.
		l.config.Networks.Forget(o.class.Cluster)
		if around, err = l.config.Networks.For(ctx, o.class.Cluster); err == nil {
			err = l.provideNIC(ctx, o, body.NIC(wanted, around))
		}
	}
	if err != nil {
		return nil, nil, err
	}
	o.sentMachine = true
	return l.config.Machines.CreateVM(ctx, o.name, vm)
}

// provideNIC keeps the interface of an earlier offering. That is reserved for the VM's name, so it
// cannot be deleted, but a VM of the same name may take it.
func (l *Launcher) provideNIC(ctx context.Context, o *order, nic armnetwork.Interface) error {
	if reflect.DeepEqual(o.nic, &nic) {
		return nil
	}
	o.sentNIC, o.nic = true, nil
	if err := l.config.Machines.PutInterface(ctx, o.name, nic); err != nil {
		return err
	}
	o.nic = &nic
	return nil
}
