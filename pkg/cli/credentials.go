package cli

import (
	"context"
	"os"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
)

// bearer gives the token for each call.
type bearer func(context.Context) (string, error)

// tokenFile returns nil for an empty path. It rereads a regular file as it
// rotates, but a pipe, as from the shell's <(...), gives its content only once.
func tokenFile(path string) (bearer, error) {
	if path == "" {
		return nil, nil
	}
	token, err := dial.ReadToken(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return func(context.Context) (string, error) { return dial.ReadToken(path) }, nil
	}
	return func(context.Context) (string, error) { return token, nil }, nil
}

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := b(ctx)
	if err != nil {
		// An outage of the API server, or a file being replaced, may pass.
		return nil, status.Errorf(codes.Unavailable, "cannot renew the token: %v", err)
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
