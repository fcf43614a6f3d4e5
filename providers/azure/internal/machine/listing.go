package machine

import (
	"context"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
)

// wideAges is how many times MaxAge may lie between two listings that look for machines of every kind.
const wideAges = 10

// listing is one sweep of a cluster's machines.
type listing struct {
	store *Store
	place Place
	found []*Machine
	pages int32
}

// sweep looks only where this process puts new machines, while all that it knows of are there. It
// looks everywhere until an earlier process's machines must have shown, and now and then for a stranger's.
func (s *Store) sweep(ctx context.Context) ([]*Machine, error) {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return nil, err
	}
	began, l := time.Now(), &listing{store: s, place: place}
	wide := s.listedWideAt.Before(s.settledAt()) || began.Sub(s.listedWideAt) >= wideAges*s.config.MaxAge ||
		len(s.known.Select(owner, func(m *Machine) bool { return m.Name.Pool != place.LaunchPool })) > 0
	if !wide && place.LaunchPool != "" {
		// Only the VMs can tell whether a pool that is not found has no Machines.
		err = l.addPool(ctx, place.LaunchPool)
		wide = absent(err)
	}
	if wide || place.LaunchPool == "" {
		l.found = nil
		err = l.addVMsAndTheirPools(ctx, wide)
	}
	if err != nil {
		return nil, err
	}
	if s.pages.Store(l.pages); wide {
		s.listedWideAt = began
	}
	return l.found, nil
}

// addVMsAndTheirPools lists the node resource group through Compute. Resource Graph lags without
// bound, and both it and a listing of the whole subscription can leave out what the caller may not read.
func (l *listing) addVMsAndTheirPools(ctx context.Context, ownPoolToo bool) error {
	hasVMs, unlisted := map[string]bool{}, map[Name]bool{}
	if ownPoolToo && l.place.Pool != "" {
		hasVMs[l.place.Pool] = false
	}
	pager := l.store.config.Clients.VMs.NewListPager(l.place.NodeResourceGroup, nil)
	err := armapi.EachPage(ctx, pager, func(page armcompute.VirtualMachinesClientListResponse) {
		l.pages++
		for _, vm := range page.Value {
			read := l.place.readVM(armapi.Value(vm.Name), vm)
			if name, ok := machineOf(read.Name.Resource); ok && read.backsMachine() {
				hasVMs[name.Pool], unlisted[name] = true, true
			}
			l.add(read)
		}
	})
	if err != nil {
		return failed(err, "listing the VMs of", l.place.NodeResourceGroup)
	}
	for pool, inUse := range hasVMs {
		before := len(l.found)
		if err := l.addPool(ctx, pool); err != nil && (inUse || len(l.found) > before || !absent(err)) {
			return err
		}
	}
	for _, listed := range l.found {
		delete(unlisted, listed.Name)
	}
	return l.addEach(ctx, unlisted)
}

func (l *listing) addPool(ctx context.Context, pool string) error {
	pager := l.store.config.Clients.Machines.NewListPager(l.place.ResourceGroup, l.place.Cluster, pool, nil)
	err := armapi.EachPage(ctx, pager, func(page armcontainerservice.MachinesClientListResponse) {
		l.pages++
		for _, listed := range page.Value {
			l.add(l.place.readMachine(Name{Pool: pool, Resource: strings.ToLower(armapi.Value(listed.Name))}, listed))
		}
	})
	return failed(err, "listing the Machines of the pool", pool)
}

// addEach adds those of the machines that exist.
func (l *listing) addEach(ctx context.Context, names map[Name]bool) error {
	for name := range names {
		switch read, err := l.store.get(ctx, l.place, name); {
		case err == nil:
			l.add(read)
		case !absent(err):
			return failed(err, "reading", name)
		}
	}
	return nil
}

func (l *listing) add(m *Machine) {
	m.listed = true
	l.found = append(l.found, m)
}
