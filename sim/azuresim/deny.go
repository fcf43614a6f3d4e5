package azuresim

import (
	"net/http"
	"slices"
	"strings"

	"sawmill.dev/sawmill/sim/internal/faults"
)

const authorizationVersion = "2022-04-01"

// Deny takes actions, such as Microsoft.Compute/virtualMachines/write, out of the caller's role until
// cancel is called. The listing of permissions shows it, and calls that are such an action are refused.
func (c *Cloud) Deny(actions ...string) (cancel func()) {
	unlist := faults.Register(&c.mu, &c.denials, &actions)
	allow := c.Inject(Fault{
		Code: "AuthorizationFailed", Status: http.StatusForbidden, Message: "The client does not have authorization to perform the action.",
		When: func(call Call) bool {
			return slices.ContainsFunc(actions, func(action string) bool { return strings.EqualFold(action, roleAction(call)) })
		},
	})
	return func() {
		allow()
		unlist()
	}
}

// roleAction spells a call as role definitions do.
func roleAction(call Call) string {
	const marker = "/providers/"
	at := strings.LastIndex(call.Path, marker)
	if at < 0 {
		return ""
	}
	parts := strings.Split(call.Path[at+len(marker):], "/")
	action := parts[0]
	for i := 1; i < len(parts); i += 2 {
		action += "/" + parts[i]
	}
	return action + "/" + map[string]string{"GET": "read", "PUT": "write", "PATCH": "write", "DELETE": "delete", "POST": "action"}[call.Method]
}

func (c *Cloud) listPermissions(*request) (object, error) {
	denied := []string{}
	for _, actions := range c.denials {
		denied = append(denied, *actions...)
	}
	return object{"value": []object{{"actions": []string{"*"}, "notActions": denied}}}, nil
}
