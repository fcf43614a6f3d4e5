package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	spb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"

	"sawmill.dev/sawmill/internal/version"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Error is a failed call.
type Error struct {
	Code codes.Code
	// Reason is unspecified if the error came from the transport, or is newer than this client.
	// Act on it and not on Code, which a proxy may have chosen.
	Reason sawmillv1.ErrorReason
	// Field is the request field at fault, if there is one.
	Field string
	// Message gives the cause and its fix, for people.
	Message string
	// Metadata holds the facts that errors.proto lists for the reason, such as the zones that were tried.
	Metadata map[string]string

	details []*anypb.Any
}

func (e *Error) Error() string { return e.Message }

// GRPCStatus lets status.FromError and status.Code read the error.
func (e *Error) GRPCStatus() *status.Status {
	return status.FromProto(&spb.Status{Code: int32(e.Code), Message: e.Message, Details: e.details})
}

// ReasonOf returns the reason of the *Error in err's chain. Without one it is unspecified.
func ReasonOf(err error) sawmillv1.ErrorReason {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed.Reason
	}
	return sawmillv1.ErrorReason_ERROR_REASON_UNSPECIFIED
}

// errorTyper holds the interceptors that turn gRPC's errors into *Error.
type errorTyper struct {
	address     string
	credentials Credentials
}

func (t errorTyper) convert(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	failure := status.Convert(err)
	typed := &Error{Code: failure.Code(), Message: failure.Message(), details: failure.Proto().GetDetails()}
	for _, detail := range failure.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == sawmillv1.ErrorDomain {
			typed.Reason = sawmillv1.ErrorReason(sawmillv1.ErrorReason_value["ERROR_REASON_"+info.GetReason()])
			typed.Field = info.GetMetadata()[sawmillv1.ErrorFieldKey]
			typed.Metadata = info.GetMetadata()
			return typed
		}
	}
	switch typed.Code {
	case codes.Unavailable:
		typed.Message = fmt.Sprintf("cannot reach the Sawmill server at %s: %s%s", t.address, typed.Message, t.credentials.connectionHint(typed.Message))
	case codes.Unimplemented:
		typed.Message = fmt.Sprintf("the server at %s lacks this call (%s); if it is older than this client (version %s), upgrade it",
			t.address, typed.Message, version.String())
	case codes.DeadlineExceeded:
		typed.Message = fmt.Sprintf("the Sawmill server at %s did not answer in time: %s", t.address, typed.Message)
	}
	return typed
}

func (t errorTyper) unary(
	ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return t.convert(invoke(ctx, method, request, reply, conn, options...))
}

func (t errorTyper) stream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn,
	method string, open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, t.convert(err)
	}
	return typedStream{ClientStream: stream, typer: t}, nil
}

type typedStream struct {
	grpc.ClientStream
	typer errorTyper
}

func (s typedStream) SendMsg(message any) error {
	return s.typer.convert(s.ClientStream.SendMsg(message))
}

func (s typedStream) RecvMsg(message any) error {
	return s.typer.convert(s.ClientStream.RecvMsg(message))
}
