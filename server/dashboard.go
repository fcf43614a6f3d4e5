package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/server/internal/dashboard"
)

// ListenDashboard opens the dashboard's address, and returns its handler. It has the API's TLS, and admits operators only.
func (s *Server) ListenDashboard(ctx context.Context, address string) (net.Listener, http.Handler, error) {
	listener, err := s.Listen(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	if secure := s.gate.HTTPSConfig(); secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return listener, s.gate.AdmitViewers(dashboard.New(pb.NewFleetServiceClient(s.local))), nil
}
