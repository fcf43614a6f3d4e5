package awssim

import (
	"slices"
	"strings"

	"sawmill.dev/sawmill/sim/awssim/internal/wire"
	"sawmill.dev/sawmill/sim/internal/faults"
)

// Deny takes IAM actions, such as ec2:CreateFleet, from every caller until cancel is called.
// Calls and dry runs of them are refused, and IAM's simulation finds no policy that allows them.
func (c *Cloud) Deny(actions ...string) (cancel func()) {
	return faults.Register(&c.mu, &c.denials, &actions)
}

func (c *Cloud) denies(action string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.denials, func(denied *[]string) bool { return slices.Contains(*denied, action) })
}

// denial returns the fault that answers a denied call, or nil.
func (c *Cloud) denial(call Call) *Fault {
	action := call.Service + ":" + call.Action
	if !c.denies(action) {
		return nil
	}
	fault := &Fault{Code: "AccessDeniedException", Message: "User: " + call.Caller + " is not authorized to perform: " + action}
	if _, speaksQuery := c.apis[call.Service].Protocol.(wire.Query); call.Service == "ec2" {
		fault.Code = "UnauthorizedOperation"
	} else if speaksQuery {
		fault.Code = "AccessDenied"
	}
	return fault
}

type simulationInput struct {
	PolicySourceARN           string
	ActionNames, ResourceARNs []string
	ContextEntries            []struct {
		ContextKeyName, ContextKeyType string
		ContextKeyValues               []string
	}
}

type evaluation struct{ EvalActionName, EvalDecision string }

type simulationOutput struct{ EvaluationResults []evaluation }

// addPolicySimulation is not in package iam, because only the Cloud knows what is denied.
func (c *Cloud) addPolicySimulation() {
	api := c.apis["iam"]
	protocol, _ := api.Protocol.(wire.Query)
	api.Operations["SimulatePrincipalPolicy"] = wire.QueryOperation(protocol, func(_ *wire.Request, in simulationInput) (out simulationOutput, _ error) {
		if !strings.HasPrefix(in.PolicySourceARN, "arn:aws:iam::") {
			return out, wire.Errorf("InvalidInput", "Invalid ARN provided in the request: it must name a user, a group or a role.")
		}
		for _, action := range in.ActionNames {
			decision := "allowed"
			if c.denies(action) {
				decision = "implicitDeny"
			}
			out.EvaluationResults = append(out.EvaluationResults, evaluation{action, decision})
		}
		return out, nil
	})
}
