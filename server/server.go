// Package server serves Sawmill's gRPC API for the clusters in a config file.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"sawmill.dev/sawmill/internal/tracing"
	"sawmill.dev/sawmill/internal/version"
	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/auth"
	"sawmill.dev/sawmill/server/internal/fleet"
	"sawmill.dev/sawmill/server/internal/limits"
	"sawmill.dev/sawmill/server/internal/metrics"
	"sawmill.dev/sawmill/server/internal/middleware"
	"sawmill.dev/sawmill/server/internal/promise"
	"sawmill.dev/sawmill/server/internal/replica"
	"sawmill.dev/sawmill/server/internal/request"
	"sawmill.dev/sawmill/server/internal/route"
	"sawmill.dev/sawmill/server/internal/service"
	"sawmill.dev/sawmill/server/internal/tenancy"
)

// DefaultShutdownTimeout fits within the 30 seconds that Kubernetes gives a pod to stop.
const DefaultShutdownTimeout = 25 * time.Second

const (
	maxRequestBytes = 16 << 20
	// minPingInterval is half of what clients may use, since the network can bunch their pings.
	minPingInterval = 5 * time.Second
	// maxConnectionAge brings rotated certificates into use. Open calls are not cut.
	maxConnectionAge = 30 * time.Minute
)

// Config describes a server.
type Config struct {
	// File is the path of the config file.
	File string
	// Clouds are those that the file may name.
	Clouds []providers.Cloud
	// Replicas is nil for a server that runs alone.
	Replicas *Replicas
	// Logger may be nil.
	Logger *zap.Logger
	// Audit gets a line for each change to a cloud. It may be nil.
	Audit *zap.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Traces may be nil.
	Traces trace.TracerProvider
	// ShutdownTimeout bounds the wait for open launches and calls. Zero means DefaultShutdownTimeout.
	ShutdownTimeout time.Duration
}

// CheckConfig says what to Check.
type CheckConfig = tenancy.CheckConfig

// Check reports all faults of a config file at once. It calls no cloud.
func Check(config CheckConfig) error { return tenancy.Check(config) }

// Server serves once.
type Server struct {
	logger          *zap.Logger
	shutdownTimeout time.Duration
	clusters        *tenancy.Registry
	promises        promise.Shelf
	guards          limits.Guards
	gate            *auth.Gate
	limiter         *service.Limiter
	fleet           *fleet.Fleet
	rules           *request.Rules
	// local carries the dashboard's calls.
	local *middleware.Local
	// elector is nil for a server that runs alone.
	elector *replica.Elector
	health  *health.Server
	// services are the names that health answers for.
	services []string
	grpc     *grpc.Server
	serving  atomic.Bool
	stopping chan struct{}
}

// New reads the config file, and reports all its faults at once. It calls no cloud and starts nothing.
func New(config Config) (_ *Server, err error) {
	if config.Metrics == nil {
		config.Metrics = prometheus.NewRegistry()
	}
	s := &Server{
		logger:          cmp.Or(config.Logger, zap.NewNop()),
		shutdownTimeout: cmp.Or(config.ShutdownTimeout, DefaultShutdownTimeout),
		health:          health.NewServer(),
		stopping:        make(chan struct{}),
	}
	if s.elector, err = s.newElector(config); err != nil {
		return nil, err
	}
	s.clusters, err = tenancy.Load(tenancy.Config{
		File: config.File, Clouds: config.Clouds, Elector: s.elector, Promises: &s.promises, Guards: &s.guards,
		Logger: s.logger, Audit: config.Audit, Metrics: config.Metrics,
	})
	if err != nil {
		return nil, err
	}
	if err := config.Replicas.check(s.clusters.Policy().Secured()); err != nil {
		return nil, err
	}
	s.promises.Observer = metrics.NewLaunches(s.clusters)
	s.fleet = fleet.New(fleet.Config{Clusters: s.clusters, Promises: &s.promises, Logger: s.logger})
	if err := config.Metrics.Register(metrics.NewCollector(s.clusters, s.fleet)); err != nil {
		return nil, err
	}
	if s.limiter, err = service.NewLimiter(s.clusters, &s.guards, config.Metrics); err != nil {
		return nil, err
	}
	if s.gate, err = auth.NewGate(auth.Config{Policy: s.clusters.Policy, Logger: s.logger, Metrics: config.Metrics}); err != nil {
		return nil, err
	}
	if s.grpc, err = s.newGRPC(config); err != nil {
		return nil, err
	}
	s.register()
	return s, nil
}

func (s *Server) newGRPC(config Config) (_ *grpc.Server, err error) {
	if s.rules, err = request.NewRules(); err != nil {
		return nil, err
	}
	router, err := route.New(route.Config{Clusters: s.clusters, Elector: s.elector, Patience: config.Replicas.patience(), Metrics: config.Metrics})
	if err != nil {
		return nil, err
	}
	options, local, err := middleware.Chain(middleware.Config{
		Logger: s.logger, Metrics: config.Metrics, Rules: s.rules, Gate: s.gate, Router: router, Stopping: s.stopping,
	})
	if err != nil {
		return nil, err
	}
	s.local = local
	// After the router, so that a forwarded call counts only at its owner.
	options = append(options, s.limiter.ServerOptions()...)
	options = append(options, tracing.ServerOptions(config.Traces)...)
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.WaitForHandlers(true),
		// Stopping waits for connections that have not finished their handshake.
		grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 30 * time.Second, MaxConnectionAge: maxConnectionAge}),
	)...), nil
}

func (s *Server) register() {
	config := service.Config{Clusters: s.clusters, Promises: &s.promises, Limiter: s.limiter, Rules: s.rules, Logger: s.logger}
	pb.RegisterProvisioningServiceServer(s.grpc, service.NewProvisioning(config))
	views := service.NewFleet(config, s.fleet)
	pb.RegisterFleetServiceServer(s.grpc, views)
	pb.RegisterFleetServiceServer(s.local, views)
	pb.RegisterDiagnosticsServiceServer(s.grpc, service.NewDiagnostics(config))
	pb.RegisterLaunchTemplateServiceServer(s.grpc, service.NewLaunchTemplates(s.clusters))
	pb.RegisterNodeGroupServiceServer(s.grpc, service.NewNodeGroups(s.clusters))
	s.services = append(slices.Collect(maps.Keys(s.grpc.GetServiceInfo())), "")
	healthpb.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
}

// Reload reads the config file again soon. The server also does so by itself when the file changes.
func (s *Server) Reload() { s.clusters.Reload() }

// Serve runs the accounts and serves until ctx ends, then shuts down gracefully and returns nil.
// It closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer s.gate.Close()
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.elector != nil {
		defer s.elector.Start(ctx)()
		background.Go(func() { s.followLeases(ctx) })
	}
	stopAccounts := s.clusters.Start(ctx)
	defer stopAccounts()
	defer s.fleet.Start(ctx)()
	s.serving.Store(true)
	s.reportHealth()
	s.logger.Info("serving", zap.String("version", version.String()),
		zap.Stringer("address", listener.Addr()), zap.Strings("clusters", s.clusters.ClusterNames()))

	served := make(chan error, 1)
	go func() { served <- s.grpc.Serve(listener) }()
	select {
	case <-ctx.Done():
		s.shutDown(ctx, stopAccounts)
		// A shutdown can come before gRPC has begun to serve.
		if err := <-served; !errors.Is(err, grpc.ErrServerStopped) {
			return err
		}
		return nil
	case err := <-served:
		s.shutDown(ctx, stopAccounts)
		return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
	}
}

// shutDown keeps answering while launches are open, so that their callers can still join them.
// A replica hands its accounts over instead, and the next owners take the launches up.
func (s *Server) shutDown(ctx context.Context, stopAccounts func()) {
	s.logger.Info("shutting down", zap.Stringer("timeout", s.shutdownTimeout))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.shutdownTimeout)
	defer cancel()
	if s.elector == nil {
		s.promises.Close()
	}
	s.serving.Store(false)
	s.health.Shutdown()
	close(s.stopping)
	if s.elector == nil {
		s.promises.Drain(ctx)
	} else {
		s.elector.Leave()
		stopAccounts()
	}
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	s.grpc.GracefulStop()
}
