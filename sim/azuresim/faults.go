package azuresim

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"sawmill.dev/sawmill/sim/internal/faults"
)

var errDropped = failure(http.StatusBadGateway, "ConnectionDropped", "The connection was cut.")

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
	// Action is the SDK's client and method, such as VirtualMachines.CreateOrUpdate, Interfaces.Delete
	// or Machines.Get. Polls are Operations.Get, and the rest ResourceGraph.Resources and Prices.List.
	Action string
	Phase  Phase
	// Name is the resource's name as the path spells it. An extension's call has its VM's.
	Name, Method, Path string
	Query              url.Values
	Header             http.Header
	Body               []byte
	// ErrorCode is set, in the After phase, if the call failed.
	ErrorCode string
	// Closed is closed with the cloud. A hook that blocks should also wait for it.
	Closed <-chan struct{}
}

// Fault makes calls fail.
type Fault struct {
	// Action is as in Call. Blank means all.
	Action string
	// When, if set, narrows the fault further. It must not call the Cloud.
	When func(Call) bool
	// Skip lets that many matching calls pass first. Times is how many fail: all, if it is zero.
	Skip, Times int
	// Code is InternalServerError if blank. Status follows from the code if zero.
	Code, Message string
	Status        int
	// RetryAfter, if set, is sent as that header.
	RetryAfter time.Duration
	// AfterEffect does the work before failing, as when an answer is lost.
	AfterEffect bool
	// Drop cuts the connection instead of answering.
	Drop bool
}

// Inject adds a fault, and returns a function that removes it. The oldest fault that applies wins.
func (c *Cloud) Inject(fault Fault) (cancel func()) { return faults.Register(&c.mu, &c.faults, &fault) }

// Intercept calls hook in both phases of every API call but those for tokens, on the call's
// goroutine and with no lock held. It may block, and may use the Cloud.
func (c *Cloud) Intercept(hook func(Call)) (cancel func()) {
	return faults.Register(&c.mu, &c.hooks, &hook)
}

// Calls counts the API calls by action, with failures. Token requests count as Token.
func (c *Cloud) Calls() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.calls)
}

func (c *Cloud) count(action string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[action]++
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

func (f *Fault) answer(r *request) error {
	if f.Drop {
		return errDropped
	}
	clear(r.header)
	if f.RetryAfter > 0 {
		r.retryAfter(f.RetryAfter)
	}
	code := cmp.Or(f.Code, "InternalServerError")
	return failure(cmp.Or(f.Status, usualStatus(code)), code, "%s", cmp.Or(f.Message, "Injected fault."))
}

func usualStatus(code string) int {
	switch code {
	case "InternalServerError", "InternalOperationError":
		return http.StatusInternalServerError
	case "ServiceUnavailable":
		return http.StatusServiceUnavailable
	case "TooManyRequests", "RateLimiting", "SubscriptionRequestsThrottled":
		return http.StatusTooManyRequests
	case "AuthorizationFailed":
		return http.StatusForbidden
	case "NotFound", "ResourceNotFound", "ResourceGroupNotFound":
		return http.StatusNotFound
	case "Conflict", "OperationNotAllowed", SkuNotAvailable, AllocationFailed, ZonalAllocationFailed, Overconstrained, OverconstrainedZonal:
		return http.StatusConflict
	}
	return http.StatusBadRequest
}
