package profile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/smithy-go"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/internal/sleep"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

const (
	roleField = "spec.role"
	// lagAttempts wait about three seconds in all for IAM to catch up with a change.
	lagAttempts = 6
)

var notInTags = regexp.MustCompile(`[^\p{L}\p{Z}\p{N}_.:/=+\-@]`)

var errLagging = providers.Errorf(providers.CloudUnavailable, "IAM has not caught up with a recent change to the profile; retry shortly")

// outlastLag repeats a step for as long as it fails with errLagging, within bounds.
func outlastLag(ctx context.Context, step func() error) error {
	for attempt := 1; ; attempt++ {
		if err := step(); !errors.Is(err, errLagging) || attempt == lagAttempts {
			return err
		}
		if err := sleep.For(ctx, awsapi.Backoff(attempt)); err != nil {
			return err
		}
	}
}

// provide keeps the hinted profile if it is the class's and has the role, and else sees to the derived one.
func (m *Manager) provide(ctx context.Context, held *holdings, spec *nodeclass.Spec, hint string) (string, error) {
	role := spec.RoleName()
	hinted, err := m.getOwned(ctx, held.owner, hint)
	if err != nil {
		return "", err
	}
	if hinted != nil && hasRole(hinted, role) {
		return aws.ToString(hinted.InstanceProfileName), nil
	}
	return held.nameFor(role), held.inTurn(ctx, func() error {
		if held.released {
			return providers.Errorf(providers.NodeClassReadinessUnknown, "the NodeClass was released meanwhile")
		}
		return outlastLag(ctx, func() error { return m.converge(ctx, held, spec) })
	})
}

// converge can start from any state that an earlier attempt, or an earlier process, left behind.
func (m *Manager) converge(ctx context.Context, held *holdings, spec *nodeclass.Spec) error {
	role := spec.RoleName()
	name := held.nameFor(role)
	profile, err := m.get(ctx, name)
	switch {
	case err != nil:
	case profile == nil:
		err = m.create(ctx, held, spec)
	case !held.owns(profile):
		err = readiness.NotReady("InstanceProfileConflict", roleField,
			"the instance profile %s exists, but not at the path %s; delete it, or set instanceProfile instead", name, held.path())
	case hasRole(profile, role):
		return nil
	default:
		err = m.removeRoles(ctx, profile)
	}
	if err != nil {
		return err
	}
	err = m.addRole(ctx, name, role)
	if providers.ReasonOf(err) == providers.NodeClassNotReady {
		if removal := m.deleteEmpty(ctx, held, name); removal != nil && !awsapi.IsDenied(removal) {
			return removal
		}
	}
	return err
}

func (m *Manager) create(ctx context.Context, held *holdings, spec *nodeclass.Spec) error {
	role := spec.RoleName()
	// Upstream's policy does not allow GetRole. Without it, addRole finds out.
	_, err := m.config.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &role})
	if awsapi.Code(err) == noSuchEntity {
		return roleNotFound(role)
	}
	if err := checkTags(spec.Tags); err != nil {
		return err
	}
	name := held.nameFor(role)
	_, err = m.config.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{
		InstanceProfileName: &name, Path: new(held.path()), Tags: held.tags(spec.Tags),
	})
	switch code := awsapi.Code(err); {
	case err == nil:
		held.created[name] = creation{role: role, at: time.Now()}
		m.config.Cache.Logger.Info("created an instance profile", zap.String("profile", name), zap.String("nodeClass", held.name))
	case code == "EntityAlreadyExists":
		return nil
	case awsapi.IsDenied(err), code == "LimitExceeded", code == "InvalidInput", code == "ValidationError":
		return readiness.NotReady("InstanceProfileCreationFailed", roleField,
			"IAM refused to create the instance profile (%s: %s); mend that, or set instanceProfile instead", code, messageOf(err))
	}
	return err
}

// checkTags applies IAM's rule, which is stricter than EC2's, so that the fault is laid on the tag.
func checkTags(tags map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if refused := notInTags.FindString(key + tags[key]); refused != "" {
			return readiness.NotReady("InstanceProfileCreationFailed", fmt.Sprintf("spec.tags[%q]", key),
				"IAM does not allow %q in the tags of the role's instance profile; use only letters, digits, spaces and _.:/=+-@, "+
					"or set instanceProfile instead of role", refused)
		}
	}
	return nil
}

func (m *Manager) addRole(ctx context.Context, name, role string) error {
	_, err := m.config.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &role})
	switch code := awsapi.Code(err); {
	case code == "LimitExceeded", code == "EntityAlreadyExists":
		return errLagging // It has a role that GetInstanceProfile did not show.
	case code == noSuchEntity && strings.Contains(strings.ToLower(messageOf(err)), "instance profile"):
		return errLagging // Only the message tells a missing profile from a missing role.
	case code == noSuchEntity:
		return roleNotFound(role)
	case awsapi.IsDenied(err), code == "UnmodifiableEntity", code == "ValidationError":
		return readiness.NotReady("InstanceProfileCreationFailed", roleField,
			"IAM refused to put the role in an instance profile (%s: %s); check that the server may pass this role", code, messageOf(err))
	}
	return err
}

func roleNotFound(role string) error {
	return readiness.NotReady("RoleNotFound", roleField, "IAM has no role %q; create it or correct the name", role)
}

func messageOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorMessage()
	}
	return ""
}
