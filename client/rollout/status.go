package rollout

import (
	"time"

	"sawmill.dev/sawmill/client/rollout/internal/record"
)

// Status is how an unfinished rollout stands.
type Status struct {
	// State is Running, Paused, Aborting, Stopped (by a failure) or Interrupted (it has no live runner).
	State   string    `json:"state"`
	Runner  string    `json:"runner,omitempty"`
	Started time.Time `json:"started"`
	Failure string    `json:"failure,omitempty"`
}

func statusOf(r record.Record) *Status {
	status := &Status{State: "Interrupted", Started: r.Started, Failure: r.Failure}
	if r.RunnerLive() {
		status.State, status.Runner = "Running", r.Runner
	}
	switch {
	case r.Order == record.Abort:
		status.State = "Aborting"
	case r.Failure != "":
		status.State = "Stopped"
	case r.Order == record.Pause:
		status.State = "Paused"
	}
	return status
}
