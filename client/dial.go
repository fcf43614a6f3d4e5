package client

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"

	"sawmill.dev/sawmill/internal/version"
)

// DefaultTimeout is the deadline of a unary call whose context has none.
const DefaultTimeout = time.Minute

const (
	// maxReceiveBytes leaves room for a whole catalog with all its offerings.
	maxReceiveBytes = 64 << 20
	pingInterval    = 15 * time.Second
	pingTimeout     = 20 * time.Second
	connectTimeout  = 20 * time.Second
	// maxReconnectDelay is short because no cluster gets a node while it is disconnected.
	maxReconnectDelay = 2 * time.Second
)

func dialOptions(address string, credentials Credentials) ([]grpc.DialOption, error) {
	host, err := hostOf(address)
	if err != nil {
		return nil, err
	}
	options, err := credentials.dialOptions()
	if err != nil {
		return nil, err
	}
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, maxReconnectDelay
	typed := errorTyper{address: address, credentials: credentials}
	options = append(options,
		grpc.WithUserAgent(version.UserAgent()),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: connectTimeout}),
		// The server's budget is the only layer that retries.
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReceiveBytes)),
		grpc.WithChainUnaryInterceptor(typed.unary, withDefaultTimeout),
		grpc.WithChainStreamInterceptor(typed.stream),
	)
	if strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() {
		options = append(options, grpc.WithNoProxy())
	}
	return options, nil
}

// hostOf returns the host of HOST:PORT, and nothing for a target with a scheme.
func hostOf(address string) (string, error) {
	for _, scheme := range []string{"dns:/", "unix:", "passthrough:/"} {
		if strings.HasPrefix(address, scheme) {
			return "", nil
		}
	}
	host, port, err := net.SplitHostPort(address)
	if number, _ := strconv.Atoi(port); err != nil || number < 1 || number > 65535 {
		return "", fmt.Errorf("server address %q is not HOST:PORT; write it like 127.0.0.1:7443", address)
	}
	return host, nil
}

func withDefaultTimeout(
	ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, DefaultTimeout)
		defer cancel()
	}
	return invoke(ctx, method, request, reply, conn, options...)
}
