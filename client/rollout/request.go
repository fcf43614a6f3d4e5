package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sawmill.dev/sawmill/client/rollout/internal/pool"
	"sawmill.dev/sawmill/client/rollout/internal/record"
	"sawmill.dev/sawmill/client/rollout/internal/settings"
	"sawmill.dev/sawmill/internal/suggest"
)

// Request describes a rollout. What it leaves empty comes from the pool's unfinished rollout, else from the defaults.
type Request struct {
	Pool string
	// Profile is "autoscaling" or "karpenter". It is needed only if pools of both have the name.
	Profile  string
	Goal     Goal
	Strategy Strategy
	// Size is the goal of a Scale.
	Size int
	// Change is a Karpenter pool's new NodePool, its new NodeClass, or both.
	Change []*unstructured.Unstructured
	// Settings override the cluster's, by the names of their flags.
	Settings map[string]string
}

// maxSize is the server's limit.
const maxSize = 10000

func (q Request) validate() error {
	_, err := settings.With(q.Settings)
	switch {
	case q.Pool == "":
		return errors.New("the pool's name is empty; give one that 'sawmillctl group list' shows")
	case q.Strategy != "" && q.Strategy != Rolling && q.Strategy != Mark:
		return fmt.Errorf("%q is not a strategy; %s", q.Strategy, suggest.Fix(string(q.Strategy), []string{string(Rolling), string(Mark)}))
	case q.Goal == Scale && (q.Size < 1 || q.Size > maxSize):
		return fmt.Errorf("the size is %d; give 0 to %d", q.Size, maxSize)
	}
	return err
}

// continues returns nil if the request asks for the rollout that is under way.
func (q Request) continues(r record.Record) error {
	if cmp.Or(q.Goal, r.Goal) != r.Goal || cmp.Or(q.Strategy, r.Strategy) != r.Strategy || cmp.Or(q.Profile, r.Profile) != r.Profile {
		return pool.Stoppedf("pool %s has an unfinished %s (strategy %s, profile %s), and a pool has one rollout at a time; resume or abort that one",
			r.Pool, r.Goal, r.Strategy, r.Profile)
	}
	return nil
}

// amend gives a rollout what a repeated request may change.
func (q Request) amend(r *record.Record) {
	overrides := settings.Overrides{}
	maps.Copy(overrides, r.Settings)
	maps.Copy(overrides, q.Settings)
	r.Settings, r.Size = overrides, cmp.Or(q.Size, r.Size)
	r.ChangePending = r.ChangePending || len(q.Change) > 0
}
