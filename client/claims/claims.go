// Package claims gets machines of named instance types for a named owner, with no pod and no NodePool.
//
// It calls only Kubernetes: it makes NodeClaims, which the cluster's shim launches like any other.
// A claim's name follows from its owner and ordinal, so repeating a call buys nothing.
package claims

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sawmill.dev/sawmill/client/internal/kubefault"
	"sawmill.dev/sawmill/client/internal/pace"
	"sawmill.dev/sawmill/internal/sleep"
)

const (
	pollInterval = 500 * time.Millisecond
	// Five tries, with pauses that double, outlast three seconds of failure.
	tries      = 5
	firstRetry = 200 * time.Millisecond
)

// Config sets up a Client. Only Kube is required.
type Config struct {
	// Kube must read from the API server. A cache would show a new claim as gone.
	Kube client.Client
	// Cloud is found out from the cluster if it is empty.
	Cloud Cloud
	// EKSCluster is the cluster's name on AWS. Only the default NodeClass needs it.
	EKSCluster string
	// Progress, if set, gets a line for each step.
	Progress func(line string)
}

// Client makes, follows and releases standalone claims. It is safe for concurrent use.
type Client struct{ config Config }

// New returns a Client. It makes no call.
func New(config Config) *Client { return &Client{config: config} }

func (c *Client) sayf(format string, args ...any) {
	pace.Reporter(c.config.Progress).Sayf(format, args...)
}

// persist repeats a call to Kubernetes for a few seconds, while it fails for a passing cause.
func persist(ctx context.Context, call func() error) error {
	for try, pause := 1, firstRetry; ; try, pause = try+1, 2*pause {
		err := call()
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("%w; check that this is the right cluster, and that Karpenter's and Sawmill's CRDs are installed", err)
		}
		if err == nil || !kubefault.Passing(err) || try == tries || sleep.For(ctx, pause) != nil {
			return err
		}
	}
}

// await repeats look until nothing is lacking. It outlasts an outage of the API server. When the
// context ends, it fails with the last thing that was lacking.
func (c *Client) await(ctx context.Context, look func() (lacking string, err error)) error {
	last := "no answer from Kubernetes yet"
	for {
		lacking, err := look()
		switch {
		case err == nil && lacking == "":
			return nil
		case ReasonOf(err) != "":
			return err
		case err != nil && ctx.Err() != nil:
			lacking = last
		case err != nil && !kubefault.Passing(err):
			return err
		case err != nil:
			lacking = err.Error()
		}
		if lacking != last {
			c.sayf("waiting: %s", lacking)
		}
		if last = lacking; sleep.For(ctx, pollInterval) == nil {
			continue
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return &Error{Reason: TimedOut, Message: "timed out: " + last}
		}
		return fmt.Errorf("%w: %s", ctx.Err(), last)
	}
}
