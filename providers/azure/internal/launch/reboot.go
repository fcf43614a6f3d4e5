package launch

import (
	"context"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/machine"
)

type reboot struct {
	machine     incarnation
	operationID string
}

// Reboot restarts a machine, unless its last reboot by this process had the same non-empty operation ID.
func (l *Launcher) Reboot(ctx context.Context, ref providers.InstanceRef, operationID string) error {
	found, err := l.config.Machines.Owned(ctx, "providerId", ref)
	if err != nil {
		return err
	}
	who := incarnationOf(found)
	_, err = l.reboots.Do(ctx, l.config.Life, reboot{who, operationID}, func(ctx context.Context) (struct{}, error) {
		l.mu.Lock()
		repeated := operationID != "" && l.lastReboot[who] == operationID
		l.mu.Unlock()
		if repeated {
			return struct{}{}, nil
		}
		err := l.change(ctx, found, func(current *machine.Machine) error { return l.config.Machines.Restart(ctx, current) })
		if err == nil {
			l.mu.Lock()
			l.lastReboot[who] = operationID
			l.mu.Unlock()
		}
		return struct{}{}, err
	})
	return err
}
