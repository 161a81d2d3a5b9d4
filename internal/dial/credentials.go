package dial

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc/credentials"
)

// maxCredentialBytes is far above any token or CA bundle.
const maxCredentialBytes = 4 << 20

// ReadRoots returns the CAs in a PEM file.
func ReadRoots(path string) (*x509.CertPool, error) {
	pem, err := readCredential(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	return ParseRoots("the CA file "+path, pem)
}

// ParseRoots returns the CAs in pem. Its error names origin.
func ParseRoots(origin string, pem []byte) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", origin)
	}
	return roots, nil
}

// ReadToken returns the one token in a file.
func ReadToken(path string) (string, error) {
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
	roots, err := ReadRoots(c.path)
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}).ClientHandshake(ctx, authority, conn)
}

func (c caFileTLS) Clone() credentials.TransportCredentials { return newTLS(c.path) }

// tokenFile is read for each call, since projected tokens rotate.
type tokenFile string

func (f tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := ReadToken(string(f))
	if err != nil {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (tokenFile) RequireTransportSecurity() bool { return true }
