package middleware

import (
	"context"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"sawmill.dev/sawmill/server/internal/request"
)

func validateUnary(rules *request.Rules, logger *zap.Logger) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, _ error) {
		if err := admit(ctx, rules, req); err != nil {
			return nil, err
		}
		defer func() {
			// A call that succeeds is logged only at that level, and these fields are much of a quick one's cost.
			if response == nil || logger.Core().Enabled(zap.DebugLevel) {
				logging.AddFields(ctx, subjectOf(ctx, req))
			}
		}()
		response, err := handler(ctx, req)
		if err != nil {
			return nil, err
		}
		return response, nil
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
	if err := admit(s.Context(), s.rules, req); err != nil {
		return err
	}
	logging.AddFields(s.Context(), subjectOf(s.Context(), req))
	return nil
}

// admit checks a request. Only then are its names short enough for the call's log line.
func admit(ctx context.Context, rules *request.Rules, req any) error {
	if err := checkSkew(ctx); err != nil {
		return err
	}
	if message, ok := req.(proto.Message); ok {
		return rules.Check(message)
	}
	return nil
}
