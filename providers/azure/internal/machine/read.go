package machine

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sawmill.dev/sawmill/providers/azure/internal/armapi"
)

// absent reports whether ARM says that a resource does not exist. Credentials for the wrong tenant
// get a 404 too, which says nothing of the resource.
func absent(err error) bool {
	code := armapi.Code(err)
	return (armapi.Status(err) == http.StatusNotFound && code != "SubscriptionNotFound") ||
		(code == "InvalidParameter" && strings.Contains(armapi.Message(err), "Cannot find any valid machines"))
}

// failed classifies an SDK error, and says what was being done. It returns nil for nil.
func failed(err error, doing string, subject any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %v: %w", doing, subject, armapi.Classify(err))
}

func (s *Store) lookup(ctx context.Context, key string) (*Machine, bool, error) {
	place, err := s.config.Locate(ctx)
	if err != nil {
		return nil, false, err
	}
	name, mayLag := parseName(key), time.Now().Before(s.settledAt())
	found, err := s.get(ctx, place, name)
	if !absent(err) {
		return found, err == nil, failed(err, "reading", key)
	}
	known, ok := s.known.Peek(key)
	if ok && time.Since(known.acceptedAt) < s.config.Window {
		return known, true, nil
	}
	backed, mayBack := machineOf(name.Resource)
	if !mayLag && ((ok && known.State == Deleting) || (name.IsVM() && mayBack && s.departed.has(backed))) {
		s.departed.add(name)
	}
	return nil, false, nil
}

func (s *Store) get(ctx context.Context, place Place, name Name) (*Machine, error) {
	if name.IsVM() {
		answer, err := s.config.Clients.VMs.Get(ctx, place.NodeResourceGroup, name.Resource, nil)
		if err != nil {
			return nil, err
		}
		return place.readVM(name.Resource, &answer.VirtualMachine), nil
	}
	answer, err := s.config.Clients.Machines.Get(ctx, place.ResourceGroup, place.Cluster, name.Pool, name.Resource, nil)
	if err != nil {
		return nil, err
	}
	return place.readMachine(name, &answer.Machine), nil
}

// Cause returns why a machine is in the state Failed. Its own error means that ARM could not be asked.
func (s *Store) Cause(ctx context.Context, m *Machine) (cause, err error) {
	if m.Failure != nil {
		return m.Failure, nil
	}
	if m.Name.IsVM() {
		view, err := s.config.Clients.VMs.InstanceView(ctx, m.ID.Group, m.ID.VM, nil)
		if err != nil {
			return nil, failed(err, "reading the state of", m.Name)
		}
		for _, status := range view.Statuses {
			if code, ok := strings.CutPrefix(armapi.Value(status.Code), "ProvisioningState/failed/"); ok {
				return armapi.Failure(code, armapi.Value(status.Message)), nil
			}
		}
	}
	return armapi.Failure("ProvisioningFailed", "Azure gives no cause"), nil
}
