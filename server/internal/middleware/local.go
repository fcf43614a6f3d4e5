package middleware

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Local carries unary calls from inside the process, for callers that the gate has admitted already.
// Like any other, they are validated and go to their account's owner.
type Local struct {
	interceptors []grpc.UnaryServerInterceptor
	methods      map[string]localMethod
}

type localMethod struct {
	service any
	handler grpc.MethodHandler
}

// RegisterService implements grpc.ServiceRegistrar.
func (l *Local) RegisterService(description *grpc.ServiceDesc, service any) {
	for _, method := range description.Methods {
		l.methods["/"+description.ServiceName+"/"+method.MethodName] = localMethod{service: service, handler: method.Handler}
	}
}

// Invoke implements grpc.ClientConnInterface.
func (l *Local) Invoke(ctx context.Context, name string, req, reply any, _ ...grpc.CallOption) error {
	method, ok := l.methods[name]
	if !ok {
		return fmt.Errorf("%s is not served inside the process", name)
	}
	response, err := method.handler(method.service, ctx, func(into any) error {
		proto.Merge(into.(proto.Message), req.(proto.Message))
		return nil
	}, l.intercept)
	if err == nil {
		proto.Merge(reply.(proto.Message), response.(proto.Message))
	}
	return err
}

// NewStream implements grpc.ClientConnInterface.
func (*Local) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.New("streams are not served inside the process")
}

func (l *Local) intercept(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	for i := len(l.interceptors) - 1; i >= 0; i-- {
		interceptor, next := l.interceptors[i], handler
		handler = func(ctx context.Context, req any) (any, error) { return interceptor(ctx, req, info, next) }
	}
	return handler(ctx, req)
}
