package certs

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"k8s.io/client-go/util/cert"
)

// issue makes a certificate for host, under a new CA. The chain ends with that CA.
func issue(t *testing.T, host string) contents {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	require.NoError(t, err)
	parsed, err := cert.ParseCertsPEM(chain)
	require.NoError(t, err)
	ca, err := cert.EncodeCertificates(parsed[1])
	require.NoError(t, err)
	return contents{cert: string(chain), key: string(key), ca: string(ca)}
}

func write(t *testing.T, files Files, c contents) {
	t.Helper()
	for path, content := range map[string]string{files.Cert: c.cert, files.Key: c.key, files.CA: c.ca} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func newFiles(t *testing.T, c contents) Files {
	t.Helper()
	dir := t.TempDir()
	files := Files{Cert: filepath.Join(dir, "tls.crt"), Key: filepath.Join(dir, "tls.key"), CA: filepath.Join(dir, "ca.crt")}
	write(t, files, c)
	return files
}

func load(t *testing.T, c contents) *Store {
	t.Helper()
	store, err := Load(newFiles(t, c), zap.NewNop())
	require.NoError(t, err)
	return store
}

// handshake has standby dial leader by an IP that no certificate names.
func handshake(t *testing.T, standby, leader *Store) error {
	t.Helper()
	standby.readAt, leader.readAt = time.Time{}, time.Time{}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	near, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	far, err := listener.Accept()
	require.NoError(t, err)
	defer far.Close()

	served := make(chan struct{})
	go func() {
		defer close(served)
		_, _, _ = leader.ServerCredentials().ServerHandshake(far)
	}()
	_, _, err = standby.ReplicaCredentials().ClientHandshake(t.Context(), listener.Addr().String(), near)
	near.Close()
	<-served
	return err
}

func TestAStandbyAcceptsOnlyItsOwnNameUnderItsOwnCA(t *testing.T) {
	ours, sameName, neighbour := issue(t, "nsregistry.fission.svc"), issue(t, "nsregistry.fission.svc"), issue(t, "other.fission.svc")
	ours.ca += neighbour.ca
	standby := load(t, ours)

	assert.NoError(t, handshake(t, standby, load(t, ours)))
	assert.ErrorContains(t, handshake(t, standby, load(t, sameName)), "unknown authority")
	assert.ErrorContains(t, handshake(t, standby, load(t, neighbour)), "not nsregistry.fission.svc")
}

func TestAReplicaCanVerifyAnyKindOfName(t *testing.T) {
	for _, host := range []string{"*.fission.svc", "192.0.2.1", "fd00::1"} {
		c := issue(t, host)
		assert.NoError(t, handshake(t, load(t, c), load(t, c)), host)
	}
}

func TestHalfReplacedFilesKeepThePreviousCertificate(t *testing.T) {
	old, renewed := issue(t, "nsregistry"), issue(t, "nsregistry")
	core, logs := observer.New(zap.InfoLevel)
	files := newFiles(t, old)
	store, err := Load(files, zap.New(core))
	require.NoError(t, err)

	write(t, files, contents{cert: renewed.cert, key: old.key, ca: old.ca})
	assert.NoError(t, handshake(t, load(t, old), store))
	assert.NoError(t, handshake(t, store, load(t, old)))
	assert.Equal(t, 1, logs.FilterMessageSnippet("cannot reload").Len())

	write(t, files, renewed)
	assert.NoError(t, handshake(t, load(t, renewed), store))
	assert.NoError(t, handshake(t, store, load(t, renewed)))
	assert.Error(t, handshake(t, store, load(t, old)))
	assert.Equal(t, 1, logs.FilterMessage("reloaded the certificate").Len())
}

func TestBadFilesAreNamed(t *testing.T) {
	good, other := issue(t, "nsregistry"), issue(t, "nsregistry")
	for want, c := range map[string]contents{
		"failed to find any PEM data in certificate": {cert: "text", key: good.key, ca: good.ca},
		"private key does not match":                 {cert: good.cert, key: other.key, ca: good.ca},
		"ca.crt holds no PEM certificate":            {cert: good.cert, key: good.key},
		"ca.crt does not vouch for --tls-cert-file":  {cert: good.cert, key: good.key, ca: other.ca},
	} {
		_, err := Load(newFiles(t, c), zap.NewNop())
		assert.ErrorContains(t, err, want)
	}
}
