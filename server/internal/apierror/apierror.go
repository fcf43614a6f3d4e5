// Package apierror is the one place that turns an error into a gRPC code and an ErrorInfo.
package apierror

import (
	"context"
	"errors"
	"maps"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sawmill.dev/sawmill/providers"
)

// The reasons that only the server gives.
const (
	UnknownCluster      providers.Reason = "UNKNOWN_CLUSTER"
	ClusterLimitReached providers.Reason = "CLUSTER_LIMIT_REACHED"
	NotCollectable      providers.Reason = "NOT_COLLECTABLE"
	ShuttingDown        providers.Reason = "SHUTTING_DOWN"
	UnknownPromise      providers.Reason = "UNKNOWN_PROMISE"
	Unauthenticated     providers.Reason = "UNAUTHENTICATED"
	AccessDenied        providers.Reason = "ACCESS_DENIED"
	RateLimited         providers.Reason = "RATE_LIMITED"
	NoOwner             providers.Reason = "NO_OWNER"
	VersionSkew         providers.Reason = "VERSION_SKEW"
)

const (
	domain   = "sawmill.dev"
	fieldKey = "field"
	// maxMessageBytes keeps a status, which travels twice in the trailers, within proxies' limits.
	maxMessageBytes = 3000
)

// ErrShuttingDown ends the work that a stopping server will not finish.
var ErrShuttingDown = providers.Errorf(ShuttingDown, "the server is stopping; repeat the call")

var codeOf = map[providers.Reason]codes.Code{
	providers.InvalidRequest:               codes.InvalidArgument,
	UnknownCluster:                         codes.InvalidArgument,
	providers.InvalidNodeClass:             codes.InvalidArgument,
	providers.NodeClassNotReady:            codes.FailedPrecondition,
	providers.NodeClassReadinessUnknown:    codes.Unavailable,
	providers.NoMatchingInstanceType:       codes.InvalidArgument,
	providers.InstanceTypeResolutionFailed: codes.Unavailable,
	providers.InsufficientCapacity:         codes.ResourceExhausted,
	providers.CreateInstanceFailed:         codes.Aborted,
	providers.InstanceNotFound:             codes.NotFound,
	providers.NotOwned:                     codes.PermissionDenied,
	providers.Throttled:                    codes.Unavailable,
	ClusterLimitReached:                    codes.ResourceExhausted,
	providers.CloudUnavailable:             codes.Unavailable,
	providers.CloudRefused:                 codes.FailedPrecondition,
	NotCollectable:                         codes.FailedPrecondition,
	providers.Unsupported:                  codes.Unimplemented,
	ShuttingDown:                           codes.Unavailable,
	UnknownPromise:                         codes.InvalidArgument,
	Unauthenticated:                        codes.Unauthenticated,
	AccessDenied:                           codes.PermissionDenied,
	RateLimited:                            codes.Unavailable,
	NoOwner:                                codes.Unavailable,
	VersionSkew:                            codes.FailedPrecondition,
	providers.UnknownPool:                  codes.InvalidArgument,
	providers.PoolLocked:                   codes.FailedPrecondition,
}

// RelayedError is the answer of an account's owner, which the caller gets as it is.
type RelayedError struct{ Status *status.Status }

func (e *RelayedError) Error() string { return e.Status.Message() }

// Status returns what the caller is told. A gRPC status inside err counts for nothing: only a
// reason can make a NOT_FOUND.
func Status(err error) *status.Status {
	if relayed, ok := errors.AsType[*RelayedError](err); ok {
		return relayed.Status
	}
	reason := providers.ReasonOf(err)
	code, known := codeOf[reason]
	interrupted := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	switch {
	case interrupted && (!known || code == codes.NotFound):
		return status.New(status.FromContextError(err).Code(), Message(err))
	case !known:
		return status.New(codes.Internal, Message(err))
	}
	info := &errdetails.ErrorInfo{Domain: domain, Reason: string(reason), Metadata: map[string]string{}}
	if field := fieldOf(err); field != "" {
		info.Metadata[fieldKey] = clip(field)
	}
	maps.Copy(info.Metadata, ShortfallMetadata(providers.ShortfallOf(err)))
	plain := status.New(code, Message(err))
	if detailed, err := plain.WithDetails(info); err == nil {
		return detailed
	}
	return plain
}

// InfoOf returns the ErrorInfo that Status gave a failure, or nil.
func InfoOf(failure *status.Status) *errdetails.ErrorInfo {
	for _, detail := range failure.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info
		}
	}
	return nil
}

// OfLaunch gives a launch's failure a reason that Create may answer.
func OfLaunch(err error) error {
	reason := providers.ReasonOf(err)
	if _, known := codeOf[reason]; known && reason != providers.CloudRefused && reason != providers.InstanceNotFound {
		return err
	}
	return &providers.Error{Reason: providers.CreateInstanceFailed, Err: err}
}

// Message is an error's text, made fit to send.
func Message(err error) string { return clip(err.Error()) }

func clip(text string) string {
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// fieldOf looks past outer errors, which may change the reason and name no field.
func fieldOf(err error) string {
	for {
		known, ok := errors.AsType[*providers.Error](err)
		if !ok {
			return ""
		}
		if known.Field != "" {
			return known.Field
		}
		err = known.Err
	}
}
