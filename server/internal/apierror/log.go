package apierror

import (
	"errors"

	"go.uber.org/zap"
	"google.golang.org/grpc/status"

	"sawmill.dev/sawmill/providers"
)

// LogFields describes a failure for the log. It leaves out the messages that may quote a request,
// since a spec can hold secrets.
func LogFields(failure *status.Status) []zap.Field {
	var fields []zap.Field
	if info := InfoOf(failure); info != nil {
		fields = append(fields, zap.String("reason", info.GetReason()))
		if field, ok := info.GetMetadata()[fieldKey]; ok {
			return append(fields, zap.String("field", field))
		}
		switch providers.Reason(info.GetReason()) {
		case providers.InvalidRequest, providers.InvalidNodeClass, providers.NodeClassNotReady:
			return fields
		}
	}
	return append(fields, zap.String("error", failure.Message()))
}

// Recovered logs a panic with its stack, and returns the error that the caller gets instead.
func Recovered(logger *zap.Logger, panicked any) error {
	logger.Error("recovered from a panic", zap.Any("panic", panicked), zap.Stack("stack"))
	return errors.New("the server hit a fault of its own; its log has the details")
}
