package version

import (
	"fmt"
	"strings"
)

// A revision marks a change that a peer must understand, where adding a field or a call cannot
// say so: a field's new meaning, or an answer that a client may not ignore. Most releases keep it.
const (
	revision = 1
	// oldestClient is the least revision that this server serves.
	oldestClient = 1
	// oldestServer is the least revision that this client can use.
	oldestServer = 1
)

// agentFormat is read by servers of every release, so text may only be added to its end.
const agentFormat = "sawmill/%s (revision %d; needs %d)"

var userAgent = fmt.Sprintf(agentFormat, String(), revision, oldestServer)

// UserAgent states a client's version and revisions. gRPC sends that header with every call anyway,
// so a server that is replaced under a running client judges it too.
func UserAgent() string { return userAgent }

// CheckClient says why this server cannot work with the sender of a user agent. One that states no
// revision, such as grpcurl, is served.
func CheckClient(agent string) error {
	if strings.HasPrefix(agent, userAgent) || !strings.HasPrefix(agent, "sawmill/") {
		return nil
	}
	var release string
	var has, needs int
	switch read, _ := fmt.Sscanf(agent, agentFormat, &release, &has, &needs); {
	case read < 3:
		return nil
	case has < oldestClient:
		return fmt.Errorf("the client (version %.60q, API revision %d) is too old for this server (version %s), which serves revision %d and later; upgrade the client",
			release, has, String(), oldestClient)
	case needs > revision:
		return fmt.Errorf("this server (version %s, API revision %d) is too old for the client (version %.60q), which needs revision %d; upgrade the server",
			String(), revision, release, needs)
	default:
		return nil
	}
}
