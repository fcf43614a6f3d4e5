package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/aws/internal/awsapi"
	"sawmill.dev/sawmill/providers/aws/internal/capacity"
	"sawmill.dev/sawmill/providers/aws/internal/keys"
	"sawmill.dev/sawmill/providers/internal/shortage"
)

// meaning is what a fleet's error code says. The greatest one decides the fate of unfilled orders.
type meaning int

const (
	noCapacity meaning = iota
	unsupported
	noQuota
	noSpotRole
	subnetFull
	reservationFull
	// The rest are no shortages.
	serverFault
	throttled
	newProfile
	staleTemplate
	refused
)

// codeUnfulfillable is a shortage on its own. EC2 also adds it to a fleet that failed for any other cause.
const codeUnfulfillable = "UnfulfillableCapacity"

func meaningOf(code string) meaning {
	switch code {
	case "InsufficientInstanceCapacity", codeUnfulfillable, "SpotMaxPriceTooLow", "InvalidCapacityReservationState.Unavailable":
		return noCapacity
	case "Unsupported":
		return unsupported
	case "VcpuLimitExceeded", "MaxSpotInstanceCountExceeded", "MaxFleetCountExceeded":
		return noQuota
	case "AuthFailure.ServiceLinkedRoleCreationNotPermitted":
		return noSpotRole
	case "InsufficientFreeAddressesInSubnet":
		return subnetFull
	case "ReservationCapacityExceeded":
		return reservationFull
	case "InternalError", "InternalFailure", "ServiceUnavailable", "Unavailable":
		return serverFault
	case "InvalidLaunchTemplateName.NotFoundException", "InvalidLaunchTemplateId.NotFound":
		return staleTemplate
	}
	if awsapi.IsThrottleCode(code) {
		return throttled
	}
	return refused
}

// IsQuota reports whether an error code says that a quota of the account is spent.
func IsQuota(code string) bool { return meaningOf(code) == noQuota }

func isUnknownProfile(code, message string) bool {
	return code == "InvalidParameterValue" && strings.Contains(message, "Invalid IAM Instance Profile")
}

func (o *Order) meaningOf(code, message string) meaning {
	// A profile that the server made exists, so EC2 is only late. One that the class names may not.
	if o.Class.Spec.Role != "" && isUnknownProfile(code, message) {
		return newProfile
	}
	return meaningOf(code)
}

// asFleetErrors returns the refusal of a whole call as a fleet's errors, if it is one that EC2 reports in both ways.
func (o *Order) asFleetErrors(err error) []types.CreateFleetError {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code, message := api.ErrorCode(), api.ErrorMessage()
		if slices.Contains([]meaning{noQuota, noSpotRole, newProfile, staleTemplate}, o.meaningOf(code, message)) {
			return []types.CreateFleetError{{ErrorCode: &code, ErrorMessage: &message}}
		}
	}
	return nil
}

// learn records the shortages in a fleet's errors, and returns the error for the orders that it left unfilled.
func (f *Fleets) learn(order *Order, options []option, failures []types.CreateFleetError) error {
	if len(failures) == 0 {
		return providers.Errorf(providers.CreateInstanceFailed, "%w, and gave no cause", ErrPassing)
	}
	worst, causes := noCapacity, map[string]string{}
	for _, failure := range failures {
		code, message := aws.ToString(failure.ErrorCode), aws.ToString(failure.ErrorMessage)
		meant := order.meaningOf(code, message)
		if meant > max(worst, reservationFull) {
			clear(causes)
		}
		if worst = max(worst, meant); worst <= reservationFull {
			causes[code] = code
		} else if meant == worst {
			causes[code] = awsapi.Explain(code, message)
		}
	}
	f.recordShortages(order, options, failures, worst)
	return unfilledError(worst, strings.Join(slices.Sorted(maps.Values(causes)), "; "))
}

func (f *Fleets) recordShortages(order *Order, options []option, failures []types.CreateFleetError, worst meaning) {
	found := map[*shortage.Set[capacity.Pool]]map[capacity.Pool]string{}
	for _, failure := range failures {
		code, message := aws.ToString(failure.ErrorCode), aws.ToString(failure.ErrorMessage)
		meant := meaningOf(code)
		if code == codeUnfulfillable {
			// Beyond a quota, the other error says all that there is to record.
			if meant = worst; worst > noQuota {
				continue
			}
		}
		if meant > reservationFull {
			continue
		}
		for _, failed := range named(options, failure.LaunchTemplateAndOverrides, "") {
			if id := failed.template.CapacityReservationID; meant == reservationFull && id != "" {
				f.markFull(id)
				continue
			}
			scope, pool := order.shortage(failed, meant, message)
			if found[scope] == nil {
				found[scope] = map[capacity.Pool]string{}
			}
			if code != codeUnfulfillable || found[scope][pool] == "" {
				found[scope][pool] = code
			}
		}
	}
	for scope, pools := range found {
		scope.Record(pools)
	}
}

// shortage says what has run out, and for whom.
func (o *Order) shortage(failed option, meant meaning, message string) (*shortage.Set[capacity.Pool], capacity.Pool) {
	pool := o.pool(failed)
	// The NodeClass or the claim may be the cause, and another cluster's need not share it.
	unusual := o.Class.NarrowsCapacity() || failed.template.EFACount > 0
	switch {
	case meant == subnetFull && unusual:
		return o.Shortages.Cluster, capacity.Pool{SubnetID: failed.subnet.ID}
	case meant == subnetFull:
		return o.Shortages.Account, capacity.Pool{SubnetID: failed.subnet.ID}
	case meant == noSpotRole:
		return o.Shortages.Account, capacity.Pool{CapacityType: providers.Spot}
	case pool.PlacementGroup != "" && strings.Contains(message, "spread placement group"):
		return o.Shortages.Account, capacity.Pool{ZoneID: pool.ZoneID, PlacementGroup: pool.PlacementGroup}
	case meant == unsupported || o.Plan.Tenancy != keys.TenancyDefault || (unusual && meant != noQuota):
		return o.Shortages.Cluster, pool
	case meant == noQuota || pool.ReservationID != "" || pool.PlacementGroup != "":
		return o.Shortages.Account, pool
	default:
		return o.Shortages.Everyone, pool
	}
}

func unfilledError(worst meaning, cause string) error {
	switch worst {
	case serverFault:
		return providers.Errorf(providers.CloudUnavailable, "%w: %s", ErrPassing, cause)
	case throttled:
		return providers.Errorf(providers.Throttled, "%w: %s", ErrPassing, cause)
	case newProfile:
		return providers.Errorf(providers.CloudUnavailable, "%w (%s); retry shortly", ErrNewProfile, cause)
	case staleTemplate:
		return providers.Errorf(providers.CreateInstanceFailed, "%w: %s", ErrStaleTemplate, cause)
	case refused:
		return providers.Errorf(providers.CreateInstanceFailed, "EC2 refused the launch: %s", cause)
	default:
		return fmt.Errorf("%w: %s", ErrShort, cause)
	}
}
