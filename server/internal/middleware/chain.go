// Package middleware is what happens around every gRPC handler.
package middleware

import (
	"context"
	"fmt"
	"strings"

	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/selector"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"sawmill.dev/sawmill/server/internal/apierror"
	"sawmill.dev/sawmill/server/internal/auth"
	"sawmill.dev/sawmill/server/internal/request"
	"sawmill.dev/sawmill/server/internal/route"
)

// Config is what the interceptors need.
type Config struct {
	Logger  *zap.Logger
	Metrics prometheus.Registerer
	Rules   *request.Rules
	// Gate admits callers. Chain installs its TLS too.
	Gate *auth.Gate
	// Router sends a call to its owner. The interceptors after it run only there.
	Router *route.Router
	// Stopping ends every stream when it closes.
	Stopping <-chan struct{}
}

// Chain returns the options that install the interceptors, and a connection whose calls pass those
// after the gate. Metrics and logs come first, so that they see the code that the caller gets.
func Chain(config Config) ([]grpc.ServerOption, *Local, error) {
	metrics := grpcprom.NewServerMetrics(grpcprom.WithServerHandlingTimeHistogram(
		grpcprom.WithHistogramBuckets([]float64{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 240})))
	if err := config.Metrics.Register(metrics); err != nil {
		return nil, nil, fmt.Errorf("registering the gRPC metrics: %w", err)
	}
	logger, logOptions := callLogger(config.Logger)
	recovered := recovery.WithRecoveryHandler(func(panicked any) error { return apierror.Recovered(config.Logger, panicked) })
	// Health and reflection have codes of their own.
	ours := selector.MatchFunc(func(_ context.Context, call interceptors.CallMeta) bool {
		return strings.HasPrefix(call.Service, "sawmill.")
	})
	afterGate := []grpc.UnaryServerInterceptor{
		selector.UnaryServerInterceptor(mapUnaryError, ours),
		recovery.UnaryServerInterceptor(recovered),
		validateUnary(config.Rules, config.Logger),
		selector.UnaryServerInterceptor(config.Router.Unary, ours),
		attributeUnary,
	}
	return append(config.Gate.ServerOptions(),
		grpc.ForceServerCodecV2(config.Rules.Codec()),
		grpc.ChainUnaryInterceptor(
			growStack,
			metrics.UnaryServerInterceptor(),
			logging.UnaryServerInterceptor(logger, logOptions...),
			config.Gate.Unary,
		),
		grpc.ChainUnaryInterceptor(afterGate...),
		grpc.ChainStreamInterceptor(
			metrics.StreamServerInterceptor(),
			logging.StreamServerInterceptor(logger, logOptions...),
			endStreams(config.Stopping),
			config.Gate.Stream,
			selector.StreamServerInterceptor(mapStreamError, ours),
			recovery.StreamServerInterceptor(recovered),
			validateStream(config.Rules),
			selector.StreamServerInterceptor(config.Router.Stream, ours),
			attributeStream,
		),
	), &Local{interceptors: afterGate, methods: map[string]localMethod{}}, nil
}
