package provider_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"sawmill.dev/sawmill/client/shim/internal/shimtest"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// classify names an error as Karpenter sees it.
func classify(err error) string {
	retry, isRetry := errors.AsType[*cloudprovider.CreateError](err)
	switch {
	case err == nil:
		return "success"
	case cloudprovider.IsInsufficientCapacityError(err):
		return "insufficient capacity"
	case cloudprovider.IsNodeClassNotReadyError(err):
		return "class not ready"
	case cloudprovider.IsNodeClaimNotFoundError(err):
		return "not found"
	case cloudprovider.IsNodeRebootFailedError(err):
		return "reboot failed"
	case cloudprovider.IsNodeRebootNotImplementedError(err):
		return "reboot not implemented"
	case isRetry:
		return retry.ConditionReason + ": " + retry.ConditionMessage
	}
	return "untyped"
}

func TestErrorTable(t *testing.T) {
	onCreate := map[string]string{
		"INSUFFICIENT_CAPACITY":           "insufficient capacity",
		"CLUSTER_LIMIT_REACHED":           "insufficient capacity",
		"INVALID_NODE_CLASS":              "class not ready",
		"NODE_CLASS_NOT_READY":            "class not ready",
		"NODE_CLASS_READINESS_UNKNOWN":    "NodeClassReadinessUnknown: why",
		"NO_MATCHING_INSTANCE_TYPE":       "InstanceTypeResolutionFailed: why",
		"INSTANCE_TYPE_RESOLUTION_FAILED": "InstanceTypeResolutionFailed: why",
		"THROTTLED":                       "Throttled: why",
		"RATE_LIMITED":                    "Throttled: why",
		"bare Unimplemented": "CreateInstanceFailed: the server at passthrough:///scripted lacks this call (why); " +
			"if it is older than this client (version dev), upgrade it",
	}
	onMachine := map[string]string{"INSTANCE_NOT_FOUND": "not found"}
	onReboot := map[string]string{
		"INSTANCE_NOT_FOUND": "not found",
		"CLOUD_REFUSED":      "reboot failed",
		"NOT_OWNED":          "reboot failed",
		"UNSUPPORTED":        "reboot not implemented",
	}
	failures := map[string]error{}
	for _, reason := range shimtest.Reasons() {
		failures[reason] = shimtest.Error(reason, "why")
	}
	for _, code := range []codes.Code{codes.NotFound, codes.ResourceExhausted, codes.Unimplemented, codes.FailedPrecondition} {
		failures["bare "+code.String()] = status.Error(code, "why")
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for name, failure := range failures {
			shimtest.Refuse[*sawmillv1.CreateRequest](r.server, failure)
			shimtest.Refuse[*sawmillv1.GetRequest](r.server, failure)
			shimtest.Refuse[*sawmillv1.DeleteRequest](r.server, failure)
			shimtest.Refuse[*sawmillv1.IsDriftedRequest](r.server, failure)
			shimtest.Refuse[*sawmillv1.RebootRequest](r.server, failure)
			claim := shimtest.Claim(name)

			_, err := r.Create(t.Context(), claim)
			require.Equal(t, cmp.Or(onCreate[name], "CreateInstanceFailed: why"), classify(err), name)
			require.Equal(t, cmp.Or(onReboot[name], "untyped"), classify(r.Reboot(t.Context(), claim, "op")), name)
			_, getErr := r.Get(t.Context(), claim.Status.ProviderID)
			_, driftErr := r.IsDrifted(t.Context(), claim)
			for _, err := range []error{getErr, driftErr, r.Delete(t.Context(), claim)} {
				require.Equal(t, cmp.Or(onMachine[name], "untyped"), classify(err), name)
			}
		}
	})
}

func TestALongMessageIsCutToFitItsCondition(t *testing.T) {
	r := newRig(t)
	shimtest.Refuse[*sawmillv1.CreateRequest](r.server, shimtest.Error("CREATE_INSTANCE_FAILED", strings.Repeat("€", 11000)))
	_, err := r.Create(t.Context(), shimtest.PendingClaim("a"))
	var retry *cloudprovider.CreateError
	require.ErrorAs(t, err, &retry)
	require.Len(t, retry.ConditionMessage, 32766)
	require.True(t, utf8.ValidString(retry.ConditionMessage))
}
