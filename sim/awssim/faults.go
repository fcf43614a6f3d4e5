package awssim

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
	"sawmill.dev/sawmill/sim/internal/faults"
)

var errDropped = wire.Errorf("ConnectionDropped", "The connection was cut.")

// Phase says whether a call has taken effect.
type Phase string

// The two moments at which a hook sees a call.
const (
	// Before is when a call has arrived and changed nothing.
	Before Phase = "before"
	// After is when it has taken effect or failed, and its caller does not yet know.
	After Phase = "after"
)

// Call is an API call as a hook sees it. It is read-only.
type Call struct {
	// Service is named as in a signature, such as ec2, iam or autoscaling.
	Service, Action string
	Phase           Phase
	// Caller is the ARN of the principal that signed it.
	Caller string
	DryRun bool
	// SSM, KMS, Pricing and SQS send JSON in Body. Params holds the parameters of the others.
	Params url.Values
	Body   []byte
	// ErrorCode is set, in the After phase, if the call failed.
	ErrorCode string
	// Closed is closed with the cloud. A hook that blocks should also wait for it.
	Closed <-chan struct{}
}

// Fault makes calls fail.
type Fault struct {
	// Action is an action such as CreateFleet. Blank means all.
	Action string
	// When, if set, narrows the fault further. It must not call the Cloud.
	When func(Call) bool
	// Skip lets that many matching calls pass first. Times is how many fail: all, if it is zero.
	Skip, Times int
	// Code is InternalError if blank. Status follows from the code if zero.
	Code, Message string
	Status        int
	// AfterEffect does the work before failing, as when an answer is lost.
	AfterEffect bool
	// Drop cuts the connection instead of answering.
	Drop bool
}

// Inject adds a fault, and returns a function that removes it. The oldest fault that applies wins.
func (c *Cloud) Inject(fault Fault) (cancel func()) { return faults.Register(&c.mu, &c.faults, &fault) }

// InjectFleetFault makes fleets fall short inside an HTTP 200. It never hits a dry run or a repeated token.
func (c *Cloud) InjectFleetFault(fault FleetFault) (cancel func()) {
	return c.ec2.InjectFleetFault(fault)
}

// Intercept calls hook in both phases of every API call, on the call's goroutine and with
// no lock held. It may block, and may use the Cloud.
func (c *Cloud) Intercept(hook func(Call)) (cancel func()) {
	return faults.Register(&c.mu, &c.hooks, &hook)
}

// Calls counts the API calls by action, with failures. Dry runs count apart, as "CreateFleet (dry run)".
func (c *Cloud) Calls() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.calls)
}

func (c *Cloud) count(call Call) {
	name := call.Action
	if call.DryRun {
		name += " (dry run)"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[name]++
}

func (c *Cloud) intercept(call Call) {
	c.mu.Lock()
	hooks := slices.Clone(c.hooks)
	c.mu.Unlock()
	for _, hook := range hooks {
		(*hook)(call)
	}
}

// nextFault returns a copy of the fault that hits a call, or nil.
func (c *Cloud) nextFault(call Call) *Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	return faults.Next(&c.faults, func(f *Fault) (bool, *int, *int) {
		return cmp.Or(f.Action, call.Action) == call.Action && (f.When == nil || f.When(call)), &f.Skip, &f.Times
	})
}

func (f *Fault) failure() error {
	if f.Drop {
		return errDropped
	}
	err := wire.Errorf(cmp.Or(f.Code, "InternalError"), "%s", cmp.Or(f.Message, "Injected fault."))
	err.Status = cmp.Or(f.Status, err.Status)
	return err
}
