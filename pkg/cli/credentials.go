package cli

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxCredentialBytes is far above any token or CA bundle.
const maxCredentialBytes = 4 << 20

// readRoots returns nil, which means the system's roots, for an empty path.
func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := readCredential(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	return parseRoots("the CA file "+path, pem)
}

func parseRoots(origin string, pem []byte) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", origin)
	}
	return roots, nil
}

// bearer gives the token for each call.
type bearer func(context.Context) (string, error)

// tokenFile returns nil for an empty path. It rereads a regular file as it
// rotates, but a pipe, as from the shell's <(...), gives its content only once.
func tokenFile(path string) (bearer, error) {
	if path == "" {
		return nil, nil
	}
	token, err := readToken(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return func(context.Context) (string, error) { return readToken(path) }, nil
	}
	return func(context.Context) (string, error) { return token, nil }, nil
}

func readToken(path string) (string, error) {
	content, err := readCredential(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the token file: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the token file %s does not hold one token", path)
	}
	return token, nil
}

func readCredential(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxCredentialBytes))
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
