package dial

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc/credentials"
)

func newTLS(caFile string) credentials.TransportCredentials {
	system := credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	if caFile == "" {
		return system
	}
	return caFileTLS{TransportCredentials: system, path: caFile}
}

// caFileTLS reads its roots for each connection, so that the CA can rotate.
type caFileTLS struct {
	credentials.TransportCredentials
	path string
}

func (c caFileTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	pem, err := os.ReadFile(c.path)
	if err != nil {
		return nil, nil, fmt.Errorf("read the CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, nil, fmt.Errorf("the CA file %s holds no PEM certificate", c.path)
	}
	return credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}).ClientHandshake(ctx, authority, conn)
}

func (c caFileTLS) Clone() credentials.TransportCredentials { return newTLS(c.path) }

// tokenFile is read for each call, since projected tokens rotate.
type tokenFile string

func (f tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	content, err := os.ReadFile(string(f))
	if err != nil {
		return nil, fmt.Errorf("read the token file: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("the token file %s does not hold one token", string(f))
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (tokenFile) RequireTransportSecurity() bool { return true }
