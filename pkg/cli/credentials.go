package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
)

// maxCredentialBytes is far above any token or CA bundle.
const maxCredentialBytes = 4 << 20

// source gives a credential's current value. Nil stands for none.
type source func(context.Context) (string, error)

func constant(value string) source {
	return func(context.Context) (string, error) { return value, nil }
}

// credentialFiles reads both files now, so that a bad one is reported as such and not as a failed call.
func credentialFiles(options dial.Options) (ca, token source, err error) {
	if options.Insecure {
		return nil, nil, nil
	}
	ca, err = fileSource("CA", options.CAFile, "holds no PEM certificate", func(content string) bool {
		return x509.NewCertPool().AppendCertsFromPEM([]byte(content))
	})
	if err != nil {
		return nil, nil, err
	}
	token, err = fileSource("token", options.TokenFile, "does not hold one token", func(content string) bool {
		return content != "" && !strings.ContainsFunc(content, func(r rune) bool { return r <= ' ' || r > '~' })
	})
	return ca, token, err
}

// fileSource rereads a regular file as it rotates. A pipe, as from the shell's
// <(...), gives its content only once.
func fileSource(kind, path, complaint string, valid func(string) bool) (source, error) {
	if path == "" {
		return nil, nil
	}
	read := func() (string, error) {
		content, err := readFile(path)
		if err != nil {
			return "", fmt.Errorf("cannot read the %s file: %w", kind, err)
		}
		if !valid(content) {
			return "", fmt.Errorf("the %s file %s %s", kind, path, complaint)
		}
		return content, nil
	}
	content, err := read()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return func(context.Context) (string, error) { return read() }, nil
	}
	return constant(content), nil
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxCredentialBytes))
	return strings.TrimSpace(string(content)), err
}

// newTLS trusts the CAs that ca gives at each handshake, or the system's if it is nil.
func newTLS(ca source) credentials.TransportCredentials {
	system := credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	if ca == nil {
		return system
	}
	return privateTLS{TransportCredentials: system, ca: ca}
}

type privateTLS struct {
	credentials.TransportCredentials
	ca source
}

func (p privateTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	pem, err := p.ca(ctx)
	if err != nil {
		return nil, nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, nil, errors.New("the registry's CA holds no PEM certificate")
	}
	return credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}).ClientHandshake(ctx, authority, conn)
}

func (p privateTLS) Clone() credentials.TransportCredentials { return p }

// bearer sends a source's token with each call.
type bearer source

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := b(ctx)
	if err != nil {
		// An outage of the API server, or a file being replaced, may pass.
		return nil, status.Errorf(codes.Unavailable, "cannot renew the token: %v", err)
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
