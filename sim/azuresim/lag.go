package azuresim

import (
	"cmp"
	"slices"
	"time"

	"sawmill.dev/sawmill/sim/internal/faults"
)

// Lag is how long after a VM's or a Machine's creation each read still lacks it. Writes see it at once.
type Lag struct {
	VMList, MachineList time.Duration
	// Get makes a direct read of either answer 404.
	Get time.Duration
	// ResourceID makes a Machine name no VM.
	ResourceID time.Duration
	// Since spares what was created earlier. It is now, if zero.
	Since time.Time
}

// Delay adds a lag, and returns a function that ends it at once.
func (c *Cloud) Delay(lag Lag) (cancel func()) {
	lag.Since = cmp.Or(lag.Since, time.Now())
	return faults.Register(&c.mu, &c.lags, &lag)
}

func (c *Cloud) lagging(created time.Time, of func(*Lag) time.Duration) bool {
	return slices.ContainsFunc(c.lags, func(lag *Lag) bool { return !created.Before(lag.Since) && time.Since(created) < of(lag) })
}

func (c *Cloud) listVMs(r *request) (object, error) {
	return listResources(c, r, c.vms, func(v *vm) object {
		if c.lagging(v.created, func(lag *Lag) time.Duration { return lag.VMList }) {
			return nil
		}
		return v.listed()
	}), nil
}

func (c *Cloud) listMachines(r *request, _ *cluster) (object, error) {
	return listResources(c, r, c.machines, func(m *aksMachine) object {
		if c.lagging(m.created, func(lag *Lag) time.Duration { return lag.MachineList }) {
			return nil
		}
		return c.showMachine(m)
	}), nil
}

func (c *Cloud) getVM(r *request, v *vm) (object, error) {
	if c.lagging(v.created, func(lag *Lag) time.Duration { return lag.Get }) {
		return nil, notFound(r.Path)
	}
	return v.read(r), nil
}

func (c *Cloud) getMachine(r *request) (object, error) {
	m := c.machines.get(r.Path)
	if m == nil || c.lagging(m.created, func(lag *Lag) time.Duration { return lag.Get }) {
		return nil, notFound(r.Path)
	}
	return c.showMachine(m), nil
}

func (c *Cloud) showMachine(m *aksMachine) object {
	doc := m.render()
	if c.lagging(m.created, func(lag *Lag) time.Duration { return lag.ResourceID }) {
		delete(child(doc, "properties"), "resourceId")
		delete(child(doc, "properties", "kubernetes"), "nodeName")
	}
	return doc
}
