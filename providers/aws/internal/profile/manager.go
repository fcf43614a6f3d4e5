// Package profile checks the instance profile that a NodeClass names, and manages the one for its role.
package profile

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/nodeclass"
	"sawmill.dev/sawmill/providers/aws/internal/rights"
	"sawmill.dev/sawmill/providers/internal/cache"
	"sawmill.dev/sawmill/providers/internal/readiness"
)

const (
	// freshIntervals is how many refresh intervals pass before a good profile is checked again.
	freshIntervals = 15
	// grace is how long an old profile stays after it was last given out.
	grace        = time.Hour
	maxClasses   = 1024
	noSuchEntity = "NoSuchEntity"
)

// Config is the settings of one cluster's Manager.
type Config struct {
	IAM     *iam.Client
	Cache   cache.Config
	Region  string
	Cluster string
	Rights  *rights.Rights
	// Isolated means that IAM is out of reach.
	Isolated bool
	// InUse reports whether a machine has the profile. Without it, old profiles go only with their class.
	InUse func(ctx context.Context, name string) (bool, error)
}

// Manager looks after one cluster's instance profiles.
type Manager struct {
	config  Config
	answers *cache.Cache[question, answer]
	classes *cache.Recent[owner, *holdings]
	// lastGiven is by profile name, in Unix nanoseconds. Any class may name any profile.
	lastGiven *cache.Recent[string, *atomic.Int64]
}

// question has a profile's name alone, or the rest.
type question struct {
	name string

	class      *holdings
	removals   int64
	role, hint string
}

// answer is a profile's name, or what makes the class not ready.
type answer struct {
	name  string
	fault error
}

// holdings is what this process knows of one class's profiles.
type holdings struct {
	owner
	// turn lets one change to the class's profiles run at a time. Cached answers never wait for it.
	turn chan struct{}
	// released and created belong to the turn's holder. created has what IAM may not show yet.
	released bool
	created  map[string]creation
	// removals counts deleted profiles, so that no answer from before one is reused.
	removals atomic.Int64

	mu        sync.Mutex
	current   string
	former    []string
	nextSweep time.Time
}

type creation struct {
	role string
	at   time.Time
}

// New calls no cloud.
func New(config Config) *Manager {
	return &Manager{
		config:    config,
		answers:   cache.New[question, answer](config.Cache.Lasting(), "an instance profile"),
		classes:   cache.NewRecent[owner, *holdings](maxClasses),
		lastGiven: cache.NewRecent[string, *atomic.Int64](4 * maxClasses),
	}
}

// Ensure returns the name of the class's profile, which it creates if the class has a role.
// hint is the name in the class's last status, and is believed only as far as IAM confirms it.
func (m *Manager) Ensure(ctx context.Context, mode cache.Mode, class *nodeclass.Class, hint string) (string, error) {
	if err := m.admit(ctx, mode, &class.Spec); err != nil {
		return "", err
	}
	if m.config.Isolated {
		return class.Spec.InstanceProfile, nil
	}
	held := m.holdingsOf(class.Name, class.UID)
	if !profileName.MatchString(hint) {
		hint = ""
	}
	asked, find := m.plan(held, class, hint)
	found, err := m.answers.Get(ctx, asked, cache.Lookup[answer]{
		Mode: mode,
		Load: func(ctx context.Context) (cache.Answer[answer], error) { return m.answerOf(find(ctx)) },
		Judge: func(found answer) cache.Found {
			if found.fault != nil {
				return cache.Nothing
			}
			return cache.Everything
		},
	})
	if err != nil {
		return "", fmt.Errorf("resolving the instance profile: %w", err)
	}
	if found.fault == nil {
		m.noteGiven(ctx, held, found.name, hint)
	}
	return found.name, found.fault
}

func (m *Manager) admit(ctx context.Context, mode cache.Mode, spec *nodeclass.Spec) error {
	switch {
	case spec.Role == "":
		return m.config.Rights.CheckProfile(ctx, mode, "spec.instanceProfile", spec.InstanceProfile)
	case m.config.Isolated:
		return readiness.NotReady("RoleNotSupported", roleField,
			"the cluster is in an isolated VPC, from which IAM cannot be reached; create a profile and set instanceProfile instead")
	default:
		return m.config.Rights.CheckRole(ctx, mode, roleField, spec.RoleName())
	}
}

func (m *Manager) plan(held *holdings, class *nodeclass.Class, hint string) (question, func(context.Context) (string, error)) {
	if name := class.Spec.InstanceProfile; name != "" {
		return question{name: name}, func(ctx context.Context) (string, error) { return name, m.checkExists(ctx, name) }
	}
	role := class.Spec.RoleName()
	if hint == held.nameFor(role) {
		hint = ""
	}
	asked := question{class: held, removals: held.removals.Load(), role: role, hint: hint}
	return asked, func(ctx context.Context) (string, error) { return m.provide(ctx, held, &class.Spec, hint) }
}

func (m *Manager) answerOf(name string, err error) (cache.Answer[answer], error) {
	if providers.ReasonOf(err) == providers.NodeClassNotReady {
		return cache.Answer[answer]{Value: answer{fault: err}}, nil
	}
	return cache.Answer[answer]{Value: answer{name: name}, Fresh: freshIntervals * m.config.Cache.Refresh}, err
}

func (m *Manager) holdingsOf(name, uid string) *holdings {
	class := owner{region: m.config.Region, cluster: m.config.Cluster, name: name, uid: uid}
	return m.classes.At(class, func() *holdings {
		// An earlier process may have given out any of the class's profiles a moment ago.
		return &holdings{owner: class, turn: make(chan struct{}, 1), created: map[string]creation{}, nextSweep: time.Now().Add(grace)}
	})
}

// checkExists takes a refusal for a yes: those who manage their own profiles often grant no IAM rights.
func (m *Manager) checkExists(ctx context.Context, name string) error {
	profile, err := m.get(ctx, name)
	switch {
	case providers.ReasonOf(err) == providers.CloudRefused:
		return nil
	case err == nil && profile == nil:
		return readiness.NotReady("InstanceProfileNotFound", "spec.instanceProfile", "IAM has no instance profile %q; create it, or set role instead", name)
	}
	return err
}

// get returns nil for a profile that IAM does not show.
func (m *Manager) get(ctx context.Context, name string) (*types.InstanceProfile, error) {
	got, err := m.config.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if awsapi.Code(err) == noSuchEntity {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return got.InstanceProfile, nil
}

// getOwned returns nil unless IAM shows that the profile is the class's. A policy may hide others' profiles.
func (m *Manager) getOwned(ctx context.Context, class owner, name string) (*types.InstanceProfile, error) {
	if !profileName.MatchString(name) {
		return nil, nil
	}
	profile, err := m.get(ctx, name)
	if awsapi.IsDenied(err) || (profile != nil && !class.owns(profile)) {
		return nil, nil
	}
	return profile, err
}

// inTurn runs a change to the class's profiles once no other is running.
func (h *holdings) inTurn(ctx context.Context, change func() error) error {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
		return change()
	case <-ctx.Done():
		return ctx.Err()
	}
}
