package middleware

import (
	"context"
	"path"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/auth"
)

// subjectFields are the request fields that say what a call is about. None can hold a secret.
var subjectFields = []protoreflect.Name{
	"node_claim", "node_class", "node_class_name", "pool", "holder", "name", "provider_id", "claim_uid", "event_id", "orphaned",
}

func attributeUnary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	return handler(withCause(ctx, info.FullMethod, req), req)
}

func attributeStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	attributed := &attributedStream{ServerStream: stream, method: info.FullMethod}
	return handler(server, attributed)
}

// attributedStream has its cause once its request has arrived, which is before the handler runs.
type attributedStream struct {
	grpc.ServerStream
	method string
	cause  providers.Cause
}

func (s *attributedStream) RecvMsg(req any) error {
	err := s.ServerStream.RecvMsg(req)
	if err == nil {
		s.cause = providers.CauseOf(withCause(s.ServerStream.Context(), s.method, req))
	}
	return err
}

func (s *attributedStream) Context() context.Context {
	return providers.WithCause(s.ServerStream.Context(), s.cause)
}

func withCause(ctx context.Context, method string, req any) context.Context {
	cause := providers.Cause{Who: auth.CallerOf(ctx).String(), Why: path.Base(method)}
	if named, ok := req.(interface{ GetCluster() string }); ok {
		cause.Cluster = named.GetCluster()
	}
	if message, ok := req.(proto.Message); ok {
		cause.Why += subjectText(message.ProtoReflect())
	}
	return providers.WithCause(ctx, cause)
}

// subjectText is like " providerId=aws:///us-east-1a/i-1 orphaned". A message is known by its name.
func subjectText(request protoreflect.Message) (text string) {
	fields := request.Descriptor().Fields()
	for _, name := range subjectFields {
		field := fields.ByName(name)
		if field == nil || field.IsList() || field.IsMap() || !request.Has(field) {
			continue
		}
		value := request.Get(field)
		switch field.Kind() {
		case protoreflect.BoolKind:
			text += " " + field.JSONName()
		case protoreflect.StringKind:
			text += " " + field.JSONName() + "=" + oneWord(value.String())
		case protoreflect.MessageKind:
			if inner := field.Message().Fields().ByName("name"); inner != nil {
				text += " " + field.JSONName() + "=" + oneWord(value.Message().Get(inner).String())
			}
		}
	}
	return text
}

// oneWord keeps a caller's text from passing for another part of the subject.
func oneWord(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
		return strconv.Quote(text)
	}
	return text
}
