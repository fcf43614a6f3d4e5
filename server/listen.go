package server

import (
	"context"
	"fmt"
	"net"
	"strings"

	"sawmill.dev/sawmill/server/internal/auth"
)

// Listen opens a TCP address, and refuses any but loopback.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	return listen(ctx, address, "and what is served there has no TLS or authentication to keep other hosts out")
}

// Listen opens a TCP address. It refuses any but loopback unless the config file sets up TLS and identities.
func (s *Server) Listen(ctx context.Context, address string) (net.Listener, error) {
	if s.clusters.Policy().Secured() {
		return listen(ctx, address, "")
	}
	return listen(ctx, address, `and the config has no TLS or authentication under "security" to keep other hosts out`)
}

// listen takes any address if there is no reason to keep to loopback.
func listen(ctx context.Context, address, whyLoopback string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" {
		return nil, fmt.Errorf("%q is not a host and a port; write one such as 127.0.0.1:7443", address)
	}
	if whyLoopback != "" && !auth.IsLoopback(host) {
		return nil, fmt.Errorf("%q is not a loopback address, %s; use 127.0.0.1:%s", address, whyLoopback, port)
	}
	// No resolver is asked, since it could answer with any address.
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	var config net.ListenConfig
	return config.Listen(ctx, "tcp", net.JoinHostPort(host, port))
}
