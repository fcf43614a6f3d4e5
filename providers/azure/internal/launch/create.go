package launch

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/body"
	"sawmill.dev/sawmill/providers/azure/internal/keys"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
	"sawmill.dev/sawmill/providers/azure/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/origin"
	"sawmill.dev/sawmill/providers/internal/selection"
)

const (
	// timeout bounds the work on one name.
	timeout = 4 * time.Minute
	// managedTimeout ends a shim's Create while the shim still waits for it. Karpenter may give the
	// claim up after that, and a launch that went on waiting for the budget would make an orphan.
	managedTimeout = 80 * time.Second
)

// Create returns the claim's machine once Azure has accepted it, and launches one if it has none.
// Calls for one claim share their work, which goes on when ctx ends.
func (l *Launcher) Create(ctx context.Context, class *nodeclass.Resolved, request providers.Launch) (providers.Instance, error) {
	pool := ""
	if class.Cluster.Mode == nodeclass.ModeMachine {
		pool = strings.ToLower(class.Cluster.MachinesPool)
	}
	name, err := machine.NameFor(request.Claim.Name, pool)
	if err != nil {
		return providers.Instance{}, err
	}
	created, err := l.creates.Do(origin.Urgent(ctx), l.config.Life, request.Claim.UID, func(ctx context.Context) (*machine.Machine, error) {
		limit := timeout
		if request.Claim.Managed {
			limit = managedTimeout
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return l.create(ctx, &order{Launch: request, class: class, name: name})
	})
	if err != nil {
		return providers.Instance{}, err
	}
	catalog, err := l.config.Catalog(ctx, class)
	if err != nil {
		return providers.Instance{}, err
	}
	return answer(created, class, catalog, request)
}

func (l *Launcher) create(ctx context.Context, o *order) (*machine.Machine, error) {
	// The claim may have a machine under another name, if the provision mode has changed since.
	elsewhere, err := l.config.Machines.Select(ctx, func(m *machine.Machine) bool { return m.Name != o.name && belongsTo(m, o.Claim) })
	if err != nil {
		return nil, err
	}
	var found *machine.Machine
	var open *launch
	for _, other := range elsewhere {
		err := l.names.with(ctx, other.Name, func() (err error) {
			found, open, err = l.reuse(ctx, other.Name, o.Claim)
			return err
		})
		if err != nil {
			return nil, err
		}
		if found != nil {
			return l.vouchFor(ctx, found, open)
		}
	}
	err = l.names.with(ctx, o.name, func() (err error) {
		if found, open, err = l.reuse(ctx, o.name, o.Claim); found == nil && err == nil {
			found, open, err = l.launch(ctx, o)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l.vouchFor(ctx, found, open)
}

// belongsTo takes in a machine that the upstream provider began for the claim's name.
func belongsTo(m *machine.Machine, claim providers.NodeClaim) bool {
	return m.Owned() && (m.ClaimUID() == claim.UID || (m.ClaimUID() == "" && m.ClaimName() == claim.Name))
}

// reuse returns the claim's machine of this name, if there is one, and its launch, if that has not
// ended. The caller holds the name.
func (l *Launcher) reuse(ctx context.Context, name machine.Name, claim providers.NodeClaim) (*machine.Machine, *launch, error) {
	found, err := l.config.Machines.Read(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, removing := l.removals[name]
	switch failed := l.failed[claim.UID]; {
	case removing && failed != nil:
		return nil, nil, failed.failure
	case removing, found != nil && found.State == machine.Deleting:
		return nil, nil, providers.Errorf(providers.CreateInstanceFailed, "an earlier machine called %s is still being deleted; retry", name)
	case found == nil && l.open[name] != nil:
		return nil, nil, providers.Errorf(providers.CreateInstanceFailed, "an earlier launch of %s is still ending; retry", name)
	case found == nil:
		return nil, nil, nil
	case !belongsTo(found, claim):
		return nil, nil, providers.Errorf(providers.CreateInstanceFailed,
			"the name %s is taken by a machine that is not this claim's; retry once that is gone, or give the claim another name", name)
	}
	open := l.resume(ctx, found)
	if open != nil {
		open.claimUID = claim.UID
	}
	return found, open, nil
}

// vouchFor waits until a machine has a provider ID, and until it is known whether one that shows a fault is dead.
func (l *Launcher) vouchFor(ctx context.Context, m *machine.Machine, open *launch) (*machine.Machine, error) {
	for since := time.Now(); m.ID == (machine.ID{}) && !showsFault(m); {
		read, err := l.config.Machines.Read(ctx, m.Name)
		switch {
		case err != nil:
			return nil, err
		case read == nil || open == nil || open.over():
			return l.afterLaunch(ctx, cmp.Or(read, m), open)
		case read.ID == (machine.ID{}):
			if err := l.config.Pace.Pause(ctx, since); err != nil {
				return nil, providers.Errorf(providers.CloudUnavailable, "AKS has not named the VM of the Machine %s yet; retry", m.Name)
			}
		}
		m = read
		l.note(open, m)
	}
	if showsFault(m) {
		return l.afterLaunch(ctx, m, open)
	}
	return m, nil
}

func (l *Launcher) afterLaunch(ctx context.Context, m *machine.Machine, open *launch) (*machine.Machine, error) {
	if open != nil {
		if err := open.wait(ctx); err != nil {
			return nil, err
		}
	}
	if m.ID == (machine.ID{}) {
		return nil, providers.Errorf(providers.CreateInstanceFailed, "AKS names no VM for the Machine %s; retry", m.Name)
	}
	return m, nil
}

// answer describes a machine for its claim. It reads the machine and not the order, so that a
// repeated Create gives what was really launched.
func answer(m *machine.Machine, class *nodeclass.Resolved, catalog *providers.Catalog, request providers.Launch) (providers.Instance, error) {
	listed, ok := selection.Named(catalog, m.Size)
	if !ok {
		return providers.Instance{}, providers.Errorf(providers.InstanceTypeResolutionFailed,
			"the claim has the machine %s, but its size %s is not among the NodeClass's", m.Name, m.Size)
	}
	shape := selection.Overlaid([]providers.InstanceType{listed}, request.Overlays)[0].Shape
	described := m.Neutral()
	labels := maps.Clone(shape.Labels)
	maps.Copy(labels, described.Labels)
	labels[keys.LabelMode] = body.NodeLabels(body.Launch{Class: class, Claim: request.Claim})[keys.LabelMode]
	described.Labels, described.Capacity, described.Allocatable = labels, maps.Clone(shape.Capacity), shape.Allocatable()

	version, hash, stamped := strings.Cut(m.Tags.Get(keys.TagClassHash), ":")
	if !stamped {
		version, hash = nodeclass.HashVersion, class.Hash
	}
	described.Annotations = map[string]string{
		keys.AnnotationHash:              hash,
		keys.AnnotationHashVersion:       version,
		keys.AnnotationInPlaceUpdateHash: machine.Fingerprint(m.Tags, m.Identities),
	}
	if !m.Name.IsVM() {
		described.Annotations[keys.AnnotationMachineID] = m.MachineID
	}
	return described, nil
}
