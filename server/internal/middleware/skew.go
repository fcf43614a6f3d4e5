package middleware

import (
	"context"

	"google.golang.org/grpc/metadata"

	"sawmill.dev/sawmill/internal/version"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/apierror"
)

// checkSkew refuses a client whose release cannot work with this one.
func checkSkew(ctx context.Context) error {
	for _, agent := range metadata.ValueFromIncomingContext(ctx, "user-agent") {
		if err := version.CheckClient(agent); err != nil {
			return &providers.Error{Reason: apierror.VersionSkew, Err: err}
		}
	}
	return nil
}
