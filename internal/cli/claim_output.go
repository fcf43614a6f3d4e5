package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"sawmill.dev/sawmill/client/claims"
	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/table"
)

// claimOutcome prints the claims whether or not the work failed, so that the caller knows what exists.
func (s screen) claimOutcome(listed []claims.Claim, failure error) error {
	if failure == nil {
		return s.claims(listed)
	}
	if s.format != formatTable {
		known, _ := errors.AsType[*claims.Error](failure)
		return errors.Join(failure, writeDocument(s.out, s.format, struct {
			Claims []claims.Claim `json:"claims"`
			Error  *claims.Error  `json:"error,omitempty"`
		}{append([]claims.Claim{}, listed...), known}))
	}
	if len(listed) == 0 {
		return failure
	}
	failure = errors.Join(failure, s.claims(listed))
	if left := slices.DeleteFunc(slices.Clone(listed), func(claim claims.Claim) bool { return claim.State == claims.Failed }); len(left) > 0 {
		s.note("%s of %s kept; 'sawmillctl claim delete' releases the machines.", plural.Count(len(left), "claim"), left[0].Owner)
	}
	return failure
}

func (s screen) claims(listed []claims.Claim) error {
	if s.format != formatTable {
		return writeList(s.out, s.format, "claims", listed)
	}
	if len(listed) == 0 {
		s.note("No claims.")
		return nil
	}
	rows := table.New(s.columns([]string{"OWNER", "ORDINAL", "NAME", "STATE", "TYPE", "ZONE", "NODE", "AGE"}, "CAPACITY", "PROVIDER ID", "DETAIL")...)
	for _, claim := range listed {
		state, detail := string(claim.State), claim.Waiting
		if claim.Failure != nil {
			state, detail = fmt.Sprintf("%s (%s)", state, claim.Failure.Reason), claim.Failure.Message
		}
		rows.Add(s.columns([]string{
			claim.Owner.String(), strconv.Itoa(claim.Ordinal), claim.Name, state, cmp.Or(claim.InstanceType, suggest.List(claim.RequestedTypes)),
			claim.Zone, claim.Node, s.span(time.Since(claim.Since)),
		}, claim.CapacityType, claim.ProviderID, detail)...)
	}
	return rows.Write(s.out)
}

// claimPlan prints what "claim create" would make. As JSON or YAML it is a List that kubectl can apply.
func (s screen) claimPlan(ctx context.Context, cluster *claims.Client, request claims.Request) error {
	existing, missing, err := cluster.Plan(ctx, request)
	if err != nil {
		return err
	}
	objects := []runtime.Object{}
	var names []string
	if len(missing) > 0 {
		ref := missing[0].Spec.NodeClassRef
		switch exists, err := cluster.HasNodeClass(ctx, ref.Name); {
		case err != nil:
			return err
		case !exists && ref.Name != "default":
			return negativeError(fmt.Sprintf("there is no %s %q; create it, or name another", ref.Kind, ref.Name))
		case !exists:
			class, err := cluster.DefaultNodeClass(ctx)
			if err != nil {
				return err
			}
			objects, names = append(objects, class), append(names, ref.Kind+"/"+ref.Name)
		}
	}
	for _, claim := range missing {
		objects, names = append(objects, claim), append(names, claim.Kind+"/"+claim.Name)
	}
	s.note("Dry run: this would create %s, and keep %d.", plural.Count(len(missing), "claim"), len(existing))
	if s.format != formatTable {
		return writeDocument(s.out, s.format, struct {
			APIVersion string           `json:"apiVersion"`
			Kind       string           `json:"kind"`
			Items      []runtime.Object `json:"items"`
		}{"v1", "List", objects})
	}
	for _, name := range names {
		if _, err := fmt.Fprintln(s.out, name); err != nil {
			return err
		}
	}
	return nil
}
