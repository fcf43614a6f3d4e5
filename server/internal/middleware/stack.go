package middleware

import (
	"context"
	"runtime"

	"google.golang.org/grpc"
)

// callStackBytes is about what the interceptors and a handler need.
const callStackBytes = 10 << 10

// growStack enlarges a call's new stack in one step, while it holds little. It would otherwise be
// doubled several times on the way down, and copying it took an eighth of a busy server's time.
func growStack(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	useStack()
	return handler(ctx, req)
}

//go:noinline
func useStack() {
	var frame [callStackBytes]byte
	runtime.KeepAlive(&frame)
}
