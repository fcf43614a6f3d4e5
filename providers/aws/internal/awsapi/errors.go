package awsapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/internal/gate"
)

// CodeDryRun is the error of a dry run that would have succeeded.
const CodeDryRun = "DryRunOperation"

// Code returns the AWS error code in err, or "" if AWS gave none.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// IsThrottleCode reports whether an AWS error code means that the account calls too often.
func IsThrottleCode(code string) bool {
	_, ok := retry.DefaultThrottleErrorCodes[code]
	return ok
}

// IsDenied reports whether the server's IAM policy, or a resource's own, forbids a call.
func IsDenied(err error) bool { return isDenialCode(Code(err)) }

func isDenialCode(code string) bool {
	return code == "UnauthorizedOperation" || code == "AccessDenied" || code == "AccessDeniedException"
}

// Rejected reports whether AWS turned one attempt down or it was never sent, so that it surely had no effect.
func Rejected(err error) bool {
	code := Code(err)
	if IsThrottleCode(code) || gate.Fenced(err) {
		return true
	}
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered || code == "" {
		return false
	}
	status := response.HTTPStatusCode()
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError
}

// Explain words an AWS error for users. It leaves out the kilobyte that only STS can decode.
func Explain(code, message string) string {
	message, _, _ = strings.Cut(message, " Encoded authorization failure message:")
	if fix := fixFor(code); fix != "" {
		message = strings.TrimSuffix(message, ".") + "; " + fix
	}
	return code + ": " + message
}

func fixFor(code string) string {
	switch code {
	case "AuthFailure", "InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch", "InvalidSignatureException",
		"ExpiredToken", "ExpiredTokenException":
		return "check the account's credentials and region"
	}
	if isDenialCode(code) {
		return "allow the action in the server's IAM policy"
	}
	return ""
}

// plainError says only what went wrong. The SDK's text differs on each attempt, so each would
// rewrite the condition that holds it.
type plainError struct{ sdk error }

func (e plainError) Unwrap() error { return e.sdk }

func (e plainError) Error() string {
	if api, ok := errors.AsType[smithy.APIError](e.sdk); ok {
		return Explain(api.ErrorCode(), api.ErrorMessage())
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](e.sdk); ok {
		return unsent.Err.Error() + "; check the server's network, and the account's region and endpoint"
	}
	return e.sdk.Error()
}

func addErrorClassifier(stack *middleware.Stack) error {
	classify := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
		middleware.InitializeOutput, middleware.Metadata, error,
	) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if err != nil && providers.ReasonOf(err) == "" {
			err = &providers.Error{Reason: reasonOf(err), Err: plainError{err}}
		}
		return out, metadata, err
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("SawmillErrors", classify), middleware.Before)
}

func reasonOf(err error) providers.Reason {
	switch {
	case IsThrottleCode(Code(err)):
		return providers.Throttled
	case Rejected(err):
		return providers.CloudRefused
	default:
		return providers.CloudUnavailable
	}
}
