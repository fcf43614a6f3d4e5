package profile

import (
	"context"

	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/cache"
)

// Check is the part of Ensure that only reads. It does not find out whether IAM would make a role's profile.
func (m *Manager) Check(ctx context.Context, spec *nodeclass.Spec) error {
	if err := m.admit(ctx, cache.Thorough, spec); err != nil || m.config.Isolated || spec.InstanceProfile == "" {
		return err
	}
	return m.checkExists(ctx, spec.InstanceProfile)
}
