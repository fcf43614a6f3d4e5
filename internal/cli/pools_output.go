package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sawmill.dev/sawmill/client/rollout"
	"sawmill.dev/sawmill/internal/table"
)

func (s screen) plan(plan *rollout.Plan) error {
	if s.format != formatTable {
		return writeDocument(s.out, s.format, plan)
	}
	ready := len(plan.Where(func(n rollout.Node) bool { return n.Ready }))
	summary := table.New("POOL", "PROFILE", "NODES", "READY", "OUTDATED", "ROLLOUT", "AGE", "RUNNER")
	row := []string{plan.Name, plan.Profile, fmt.Sprint(len(plan.Nodes)), fmt.Sprint(ready), fmt.Sprint(len(plan.Outdated())), "", "", ""}
	if status := plan.Rollout; status != nil {
		copy(row[5:], []string{fmt.Sprintf("%s (%s, %s)", status.State, plan.Goal, plan.Strategy), s.span(time.Since(status.Started)), status.Runner})
	}
	summary.Add(row...)
	if err := summary.Write(s.out); err != nil {
		return err
	}
	if err := s.poolNodes(plan.Nodes); err != nil {
		return err
	}
	if err := s.blockers(plan.Blockers); err != nil {
		return err
	}
	if plan.Unjudged != "" {
		s.note("More nodes may be outdated: %s.", plan.Unjudged)
	}
	if len(plan.Siblings) > 0 {
		s.note("Other NodePools share the NodeClass: %s. They are held until the trial passes, and then roll under their own budgets.", strings.Join(plan.Siblings, ", "))
	}
	if plan.Rollout != nil && plan.Rollout.Failure != "" {
		s.note("The rollout stopped: %s.", plan.Rollout.Failure)
	}
	return nil
}

func (s screen) poolNodes(nodes []rollout.Node) error {
	if len(nodes) == 0 {
		return nil
	}
	rows := table.New(s.columns([]string{"NODE", "GROUP OR CLAIM", "ZONE", "STATUS", "OUTDATED"}, "PROVIDER ID", "CAUSE")...)
	for _, node := range nodes {
		rows.Add(s.columns([]string{node.String(), cmp.Or(node.Group, node.Claim), node.Zone, poolNodeStatus(node), node.Outdated}, node.ProviderID, node.Unready)...)
	}
	fmt.Fprintln(s.out)
	return rows.Write(s.out)
}

func poolNodeStatus(node rollout.Node) string {
	status := "NotReady"
	switch {
	case node.Leaving:
		return "Leaving"
	case node.Name == "":
		return "Unregistered"
	case node.Ready:
		status = "Ready"
	}
	if node.Cordoned {
		status += ",Cordoned"
	}
	return status
}

func (s screen) blockers(blockers []rollout.Blocker) error {
	if len(blockers) == 0 {
		return nil
	}
	rows := table.New("BLOCKING POD", "NODE", "WHY")
	for _, blocker := range blockers {
		rows.Add(blocker.Pod, blocker.Node, blocker.Message)
	}
	fmt.Fprintln(s.out)
	return rows.Write(s.out)
}

// outcome prints how a command has left a pool.
func (s screen) outcome(pool, state string) error {
	if s.format != formatTable {
		return writeDocument(s.out, s.format, map[string]string{"pool": pool, "outcome": state})
	}
	_, err := fmt.Fprintf(s.out, "Pool %s is %s.\n", table.Printable(pool), state)
	return err
}
