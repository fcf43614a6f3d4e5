package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"sawmill.dev/sawmill/server/internal/auth"
)

// ListenMonitor opens the address of /metrics, /readyz and /livez, and returns their handler.
// Beyond loopback it speaks HTTPS and shows metrics only to viewers, since they tell of clusters and costs.
func (s *Server) ListenMonitor(ctx context.Context, address string, metrics prometheus.Gatherer) (net.Listener, http.Handler, error) {
	listener, err := s.Listen(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	listener, routes := s.monitor(listener, metrics, !auth.IsLoopback(host))
	return listener, routes, nil
}

func (s *Server) monitor(listener net.Listener, metrics prometheus.Gatherer, exposed bool) (net.Listener, http.Handler) {
	scrape := promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})
	if exposed {
		listener, scrape = tls.NewListener(listener, s.gate.HTTPSConfig()), s.gate.AdmitViewers(scrape)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", scrape)
	routes.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return listener, routes
}

// ready waits for a cloud only briefly, at the start: a broken account must not take the server from the others' clusters.
func (s *Server) ready() error {
	switch {
	case !s.serving.Load():
		return errors.New("the server is starting or stopping")
	case s.elector != nil && !s.elector.Ready():
		return errors.New("the server cannot read and write its Leases; see its log")
	case s.clusters.Warming():
		return errors.New("the server is reading instance types and prices, to be able to take accounts over")
	}
	return nil
}

func (s *Server) reportHealth() {
	status := healthpb.HealthCheckResponse_SERVING
	if s.ready() != nil {
		status = healthpb.HealthCheckResponse_NOT_SERVING
	}
	for _, service := range s.services {
		s.health.SetServingStatus(service, status)
	}
}

// followLeases keeps gRPC health in step with the Lease API, until ctx ends.
func (s *Server) followLeases(ctx context.Context) {
	for {
		changed := s.elector.Changed()
		s.reportHealth()
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}
