package middleware

import (
	"context"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/auth"
)

var zapLevels = map[logging.Level]zapcore.Level{
	logging.LevelDebug: zapcore.DebugLevel,
	logging.LevelInfo:  zapcore.InfoLevel,
	logging.LevelWarn:  zapcore.WarnLevel,
	logging.LevelError: zapcore.ErrorLevel,
}

// callLogger logs one line for each finished call, and never a payload.
func callLogger(logger *zap.Logger) (logging.Logger, []logging.Option) {
	floods := rate.NewLimiter(rate.Every(time.Second), 20)
	log := logging.LoggerFunc(func(_ context.Context, level logging.Level, message string, pairs ...any) {
		// A caller can have these at any rate, and every cluster's calls wait for the one log. The gate logs its own refusals.
		if reason := reasonIn(pairs); reason == apierror.Unauthenticated || reason == apierror.AccessDenied || reason == apierror.RateLimited && !floods.Allow() {
			level = logging.LevelDebug
		}
		entry := logger.Check(zapLevels[level], message)
		if entry == nil {
			return
		}
		var fields []zap.Field
		for all := logging.Fields(pairs).Iterator(); all.Next(); {
			key, value := all.At()
			if failure, ok := value.(*status.Status); ok {
				fields = append(fields, apierror.LogFields(failure)...)
			} else if key != "grpc.error" { // Its text may quote the request.
				fields = append(fields, zap.Any(key, value))
			}
		}
		entry.Write(fields...)
	})
	return log, []logging.Option{
		logging.WithLogOnEvents(logging.FinishCall),
		logging.WithLevels(levelOf),
		logging.WithErrorFields(func(err error) logging.Fields { return logging.Fields{"status", status.Convert(err)} }),
		logging.WithDisableLoggingFields(logging.SystemTag[0], logging.ComponentFieldKey, logging.MethodTypeFieldKey),
	}
}

func reasonIn(fields []any) providers.Reason {
	for _, field := range fields {
		if failure, ok := field.(*status.Status); ok {
			return providers.Reason(apierror.InfoOf(failure).GetReason())
		}
	}
	return ""
}

func levelOf(code codes.Code) logging.Level {
	switch code {
	case codes.OK, codes.NotFound, codes.Canceled:
		return logging.LevelDebug
	case codes.InvalidArgument, codes.FailedPrecondition, codes.Unimplemented:
		return logging.LevelInfo
	case codes.Internal, codes.Unknown, codes.DataLoss:
		return logging.LevelError
	default:
		return logging.LevelWarn
	}
}

// subjectOf names who made a request, and what it is about.
func subjectOf(ctx context.Context, req any) logging.Fields {
	fields := logging.Fields{"caller", auth.CallerOf(ctx).String()}
	if named, ok := req.(interface{ GetCluster() string }); ok {
		fields = append(fields, "cluster", named.GetCluster())
	}
	if named, ok := req.(interface{ GetNodeClaim() *pb.NodeClaim }); ok {
		fields = append(fields, "nodeClaim", named.GetNodeClaim().GetName())
	}
	if named, ok := req.(interface{ GetNodeClass() *pb.NodeClass }); ok {
		fields = append(fields, "nodeClass", named.GetNodeClass().GetName())
	}
	if named, ok := req.(interface{ GetProviderId() string }); ok {
		fields = append(fields, "providerId", named.GetProviderId())
	}
	return fields
}
