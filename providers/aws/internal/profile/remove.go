package profile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"go.uber.org/zap"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/selector"
	"sawmill.dev/sawmill/providers/internal/origin"
)

const (
	// maxLag is how long IAM's "no such profile" is doubted after this process created one.
	maxLag = time.Minute
	// maxFormer bounds the names, from a class's statuses, of profiles that may lie outside its path.
	maxFormer = 8
)

// Released is a NodeClass that is going away. Its spec need not be valid.
type Released struct {
	Name, UID string
	// Role is the name of the spec's role, if it has one.
	Role string
	// Hint is the profile's name in the class's last status.
	Hint string
}

// Release deletes every profile that IAM shows to be the class's.
func (m *Manager) Release(ctx context.Context, class Released) error {
	if m.config.Isolated {
		return nil
	}
	held := m.holdingsOf(class.Name, class.UID)
	return held.inTurn(ctx, func() error {
		profiles, err := m.list(ctx, held, class.Hint)
		if err != nil && (class.Role != "" || !awsapi.IsDenied(err)) {
			return fmt.Errorf("listing the instance profiles of %s: %w", class.Name, err)
		}
		for name, made := range held.created {
			if profiles[name] == nil {
				profiles[name] = presumed(name, made.role)
			}
		}
		for _, profile := range profiles {
			if err := m.remove(ctx, held, profile); err != nil {
				return err
			}
		}
		if class.Role != "" && profiles[held.nameFor(class.Role)] == nil {
			if err := m.removeUnlisted(ctx, held, class.Role); err != nil {
				return err
			}
		}
		held.released = true
		m.classes.Remove(held.owner)
		return nil
	})
}

// removeUnlisted covers a profile that an earlier process made so lately that IAM does not list it.
// A policy that goes by tags denies calls about a profile that does not exist.
func (m *Manager) removeUnlisted(ctx context.Context, held *holdings, role string) error {
	name := held.nameFor(role)
	shown, err := m.get(ctx, name)
	if err == nil && (shown == nil || held.owns(shown)) {
		err = m.remove(ctx, held, presumed(name, role))
	}
	if providers.ReasonOf(err) == providers.CloudRefused {
		return nil
	}
	return err
}

func presumed(name, role string) *types.InstanceProfile {
	return &types.InstanceProfile{InstanceProfileName: &name, Roles: []types.Role{{RoleName: &role}}}
}

// list returns the class's profiles by name: those at its path, and those that its statuses named.
func (m *Manager) list(ctx context.Context, held *holdings, hint string) (map[string]*types.InstanceProfile, error) {
	profiles := map[string]*types.InstanceProfile{}
	pager := iam.NewListInstanceProfilesPaginator(m.config.IAM, &iam.ListInstanceProfilesInput{PathPrefix: new(held.path())})
	listed, err := selector.Collect(ctx, pager, func(page *iam.ListInstanceProfilesOutput) []types.InstanceProfile { return page.InstanceProfiles })
	if err != nil {
		return profiles, err
	}
	for _, profile := range listed {
		if held.owns(&profile) {
			profiles[aws.ToString(profile.InstanceProfileName)] = &profile
		}
	}
	held.mu.Lock()
	named := append(slices.Clone(held.former), hint)
	held.mu.Unlock()
	for _, name := range named {
		if profiles[name] != nil {
			continue
		}
		profile, err := m.getOwned(ctx, held.owner, name)
		if err != nil {
			return profiles, err
		}
		if profile != nil {
			profiles[aws.ToString(profile.InstanceProfileName)] = profile
		}
	}
	return profiles, nil
}

func (m *Manager) remove(ctx context.Context, held *holdings, profile *types.InstanceProfile) error {
	defer held.removals.Add(1)
	name := aws.ToString(profile.InstanceProfileName)
	if made, ok := held.created[name]; ok && len(profile.Roles) == 0 {
		profile.Roles = []types.Role{{RoleName: &made.role}} // IAM may not show it yet.
	}
	err := m.removeRoles(ctx, profile)
	if err == nil {
		err = m.deleteEmpty(ctx, held, name)
	}
	if err != nil {
		return fmt.Errorf("deleting the instance profile %s: %w", name, err)
	}
	return nil
}

func (m *Manager) removeRoles(ctx context.Context, profile *types.InstanceProfile) error {
	for _, role := range profile.Roles {
		_, err := m.config.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{
			InstanceProfileName: profile.InstanceProfileName, RoleName: role.RoleName,
		})
		if err != nil && awsapi.Code(err) != noSuchEntity {
			return err
		}
	}
	return nil
}

func (m *Manager) deleteEmpty(ctx context.Context, held *holdings, name string) error {
	return outlastLag(ctx, func() error {
		_, err := m.config.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name})
		switch code := awsapi.Code(err); {
		case code == "DeleteConflict", code == noSuchEntity && time.Since(held.created[name].at) < maxLag:
			return errLagging
		case err != nil && code != noSuchEntity:
			return err
		case err == nil:
			m.config.Cache.Logger.Info("deleted an instance profile", zap.String("profile", name), zap.String("nodeClass", held.name))
		}
		delete(held.created, name)
		return nil
	})
}

func (m *Manager) givenAt(name string) *atomic.Int64 {
	return m.lastGiven.At(name, func() *atomic.Int64 { return new(atomic.Int64) })
}

// noteGiven starts the profile's grace period anew, and a sweep for the class's others if one is due.
func (m *Manager) noteGiven(ctx context.Context, held *holdings, name, hint string) {
	now := time.Now()
	m.givenAt(name).Store(now.UnixNano())
	held.mu.Lock()
	defer held.mu.Unlock()
	if held.current != "" && held.current != name {
		m.givenAt(held.current).Store(now.UnixNano())
	}
	held.current = name
	if hint != "" && !slices.Contains(held.former, hint) {
		held.former = append(held.former[max(0, len(held.former)+1-maxFormer):], hint)
	}
	if m.config.InUse == nil || now.Before(held.nextSweep) {
		return
	}
	held.nextSweep = now.Add(grace / 2)
	m.config.Cache.Life.GoFor(ctx, func(ctx context.Context) {
		ctx = origin.Own(origin.Routine(ctx), "no NodeClass or instance uses the instance profile")
		if err := m.sweep(ctx, held); err != nil && ctx.Err() == nil && !awsapi.IsDenied(err) {
			m.config.Cache.Logger.Warn("old instance profiles were not removed", zap.String("nodeClass", held.name), zap.Error(err))
		}
	})
}

// sweep deletes the class's profiles that no machine has and that have not been given out lately.
func (m *Manager) sweep(ctx context.Context, held *holdings) error {
	profiles, err := m.list(ctx, held, "")
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if !m.isIdle(held, name) {
			continue
		}
		inUse, err := m.config.InUse(ctx, name)
		if err == nil && !inUse {
			err = held.inTurn(ctx, func() error {
				if !m.isIdle(held, name) {
					return nil
				}
				return m.remove(ctx, held, profiles[name])
			})
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (m *Manager) isIdle(held *holdings, name string) bool {
	held.mu.Lock()
	defer held.mu.Unlock()
	return name != held.current && time.Since(time.Unix(0, m.givenAt(name).Load())) > grace
}
