package client_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"k8s.io/client-go/util/cert"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

const serverName = "nsregistry.test"

// tlsRegistry returns a registry with a certificate for serverName, and its CA.
func tlsRegistry(t *testing.T) (*scripted.Registry, []byte) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(serverName, nil, nil)
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	require.NoError(t, err)
	return scripted.New(t, grpc.Creds(credentials.NewServerTLSFromCert(&pair))), chain
}

func tlsConfig(t *testing.T, registry *scripted.Registry) client.Config {
	t.Helper()
	config, dir := configFor(registry), t.TempDir()
	config.Insecure, config.CAFile, config.TokenFile = false, filepath.Join(dir, "ca.crt"), filepath.Join(dir, "token")
	return config
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	require.NoError(t, os.WriteFile(path+".new", content, 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

func awaitProblem(t *testing.T, c *client.Client, text string) {
	t.Helper()
	eventually(t, "Ready to say "+text, func() bool { return strings.Contains(c.Ready().Error(), text) })
}

func TestCredentialFilesAreReadAfresh(t *testing.T) {
	registry, ca := tlsRegistry(t)
	_, otherCA := tlsRegistry(t)
	config := tlsConfig(t, registry)
	config.ServerName = serverName
	c, err := client.New(config)
	require.NoError(t, err)
	run(t, c)

	awaitProblem(t, c, "read the CA file")
	writeFile(t, config.CAFile, []byte("not PEM"))
	awaitProblem(t, c, "holds no PEM certificate")
	writeFile(t, config.CAFile, otherCA)
	awaitProblem(t, c, "unknown authority")
	writeFile(t, config.CAFile, ca)
	awaitProblem(t, c, "read the token file")
	writeFile(t, config.TokenFile, []byte("two\nlines"))
	awaitProblem(t, c, "does not hold one token")

	writeFile(t, config.TokenFile, []byte("first\n"))
	stream := registry.Accept()
	assert.Equal(t, []string{"Bearer first"}, stream.Metadata.Get("authorization"))
	writeFile(t, config.TokenFile, []byte("second"))
	stream.End(errStopping)
	assert.Equal(t, []string{"Bearer second"}, registry.Accept().Metadata.Get("authorization"))
}

func TestCertificateMustNameTheAddress(t *testing.T) {
	registry, ca := tlsRegistry(t)
	config := tlsConfig(t, registry)
	writeFile(t, config.CAFile, ca)
	writeFile(t, config.TokenFile, []byte("token"))
	c, err := client.New(config)
	require.NoError(t, err)
	run(t, c)
	awaitProblem(t, c, "cannot validate certificate for 127.0.0.1")
}

func TestTokenIsNeverSentInTheClear(t *testing.T) {
	tokenFile := filepath.Join(t.TempDir(), "token")
	writeFile(t, tokenFile, []byte("secret"))
	_, _, stream := start(t, client.Handler{}, func(c *client.Config) { c.TokenFile = tokenFile })
	assert.Empty(t, stream.Metadata.Get("authorization"))
}
