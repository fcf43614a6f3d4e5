package middleware

import (
	"context"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"sawmill.dev/sawmill/server/internal/request"
)

func validateUnary(rules *request.Rules) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		if err := admit(ctx, rules, req); err != nil {
			return nil, err
		}
		return handler(ctx, req)
	}
}

func validateStream(rules *request.Rules) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		return handler(server, validatedStream{ServerStream: stream, rules: rules})
	}
}

type validatedStream struct {
	grpc.ServerStream
	rules *request.Rules
}

func (s validatedStream) RecvMsg(req any) error {
	if err := s.ServerStream.RecvMsg(req); err != nil {
		return err
	}
	return admit(s.Context(), s.rules, req)
}

// admit checks a request. Only then are its names short enough for the call's log line.
func admit(ctx context.Context, rules *request.Rules, req any) error {
	if err := checkSkew(ctx); err != nil {
		return err
	}
	if message, ok := req.(proto.Message); ok {
		if err := rules.Check(message); err != nil {
			return err
		}
	}
	logging.AddFields(ctx, subjectOf(req))
	return nil
}
