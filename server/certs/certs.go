// Package certs keeps the server's certificate and CA current as their files
// change. It is one of the service's own parts, not an API for other programs.
package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"
)

// rereadAfter spares the disk when many clients connect at once.
const rereadAfter = time.Second

// Files are the paths of PEM files. CA may be empty if no replica is dialled.
type Files struct {
	Cert, Key, CA string
}

// Store reads its files again when a handshake needs them. That works however
// they are replaced, and needs no goroutine. controller-runtime's certwatcher
// would not follow the CA.
type Store struct {
	files Files
	log   *zap.Logger

	mu      sync.Mutex
	current *bundle
	read    contents // from which current was parsed
	readAt  time.Time
	failure string // as last logged
}

// contents are those of Files.
type contents struct {
	cert, key, ca string
}

type bundle struct {
	certificate tls.Certificate
	roots       *x509.CertPool
	// name is one that every replica's certificate has.
	name string
}

// Load reads the files, and fails if they could not serve.
func Load(files Files, log *zap.Logger) (*Store, error) {
	s := &Store{files: files, log: log}
	if _, err := s.reload(); err != nil {
		return nil, err
	}
	return s, nil
}

// TLSConfig is for a server that presents the current certificate.
func (s *Store) TLSConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return &s.bundle().certificate, nil
		},
	}
}

// ServerCredentials is TLSConfig for gRPC.
func (s *Store) ServerCredentials() credentials.TransportCredentials {
	return credentials.NewTLS(s.TLSConfig())
}

// ReplicaCredentials accepts only a server that the current CA vouches for
// under a name of our own certificate. Replicas are dialled by pod IP, which no
// certificate names.
func (s *Store) ReplicaCredentials() credentials.TransportCredentials {
	return replicaCredentials{TransportCredentials: credentials.NewTLS(nil), store: s}
}

type replicaCredentials struct {
	credentials.TransportCredentials
	store *Store
}

func (c replicaCredentials) ClientHandshake(ctx context.Context, _ string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	current := c.store.bundle()
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: current.roots}
	return credentials.NewTLS(config).ClientHandshake(ctx, net.JoinHostPort(current.name, "0"), conn)
}

func (c replicaCredentials) Clone() credentials.TransportCredentials { return c }

// bundle returns the last good contents: files are often replaced one by one.
func (s *Store) bundle() *bundle {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) < rereadAfter {
		return s.current
	}
	changed, err := s.reload()
	switch {
	case err != nil && err.Error() != s.failure:
		s.failure = err.Error()
		s.log.Error("cannot reload the certificate; keeping the previous one", zap.Error(err))
	case changed:
		s.failure = ""
		s.log.Info("reloaded the certificate", zap.Time("expires", s.current.certificate.Leaf.NotAfter))
	}
	return s.current
}

func (s *Store) reload() (changed bool, err error) {
	s.readAt = time.Now()
	read, err := s.files.read()
	if err != nil || (s.current != nil && read == s.read) {
		return false, err
	}
	parsed, err := s.files.parse(read)
	if err != nil {
		return false, err
	}
	s.current, s.read = parsed, read
	return true, nil
}

func (f Files) read() (contents, error) {
	cert, err := os.ReadFile(f.Cert)
	if err != nil {
		return contents{}, fmt.Errorf("cannot read --tls-cert-file: %w", err)
	}
	key, err := os.ReadFile(f.Key)
	if err != nil {
		return contents{}, fmt.Errorf("cannot read --tls-key-file: %w", err)
	}
	var ca []byte
	if f.CA != "" {
		if ca, err = os.ReadFile(f.CA); err != nil {
			return contents{}, fmt.Errorf("cannot read --tls-ca-file: %w", err)
		}
	}
	return contents{cert: string(cert), key: string(key), ca: string(ca)}, nil
}

func (f Files) parse(read contents) (*bundle, error) {
	certificate, err := tls.X509KeyPair([]byte(read.cert), []byte(read.key))
	if err != nil {
		return nil, fmt.Errorf("--tls-cert-file %s and --tls-key-file %s are not a PEM certificate and its key: %w", f.Cert, f.Key, err)
	}
	name, err := mostSpecificName(certificate.Leaf)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert-file %s %w", f.Cert, err)
	}
	parsed := &bundle{certificate: certificate, name: name}
	if f.CA == "" {
		return parsed, nil
	}
	parsed.roots = x509.NewCertPool()
	if !parsed.roots.AppendCertsFromPEM([]byte(read.ca)) {
		return nil, fmt.Errorf("--tls-ca-file %s holds no PEM certificate", f.CA)
	}
	if err := parsed.verify(); err != nil {
		return nil, fmt.Errorf("--tls-ca-file %s does not vouch for --tls-cert-file %s: %w", f.CA, f.Cert, err)
	}
	return parsed, nil
}

// verify does as another replica will.
func (b *bundle) verify() error {
	leaf := b.certificate.Leaf
	options := x509.VerifyOptions{DNSName: b.name, Roots: b.roots, Intermediates: x509.NewCertPool()}
	// A certificate issued a moment ago, by a clock that is ahead, is no mistake.
	if time.Now().Before(leaf.NotBefore) {
		options.CurrentTime = leaf.NotBefore
	}
	for _, der := range b.certificate.Certificate[1:] {
		intermediate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		options.Intermediates.AddCert(intermediate)
	}
	_, err := leaf.Verify(options)
	return err
}

// mostSpecificName prefers the longest DNS name, as the one that a shared CA is
// least likely to have given to anyone else.
func mostSpecificName(leaf *x509.Certificate) (string, error) {
	longest := ""
	for _, name := range leaf.DNSNames {
		if len(name) > len(longest) {
			longest = name
		}
	}
	switch {
	case longest != "":
		return strings.Replace(longest, "*", "nsregistry", 1), nil
	case len(leaf.IPAddresses) > 0:
		return leaf.IPAddresses[0].String(), nil
	default:
		return "", errors.New("has no subject alternative name, so no client would accept it: add the Service's DNS name")
	}
}
