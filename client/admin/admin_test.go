package admin_test

import (
	"context"
	"crypto/tls"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/util/cert"

	"github.com/fission-nsregistry/nsregistry/client/admin"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestPodGetsTLSARotatingTokenAndRetries(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	require.NoError(t, err)
	var calls atomic.Int32
	tokens := make(chan []string, 2)
	failFirst := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		if calls.Add(1) == 1 {
			return nil, status.Error(codes.Unavailable, "no leader")
		}
		tokens <- metadata.ValueFromIncomingContext(ctx, "authorization")
		return handler(ctx, request)
	}
	address, err := scripted.Listen(t.Context(), nil, alwaysActive{}, grpc.Creds(credentials.NewServerTLSFromCert(&pair)), grpc.UnaryInterceptor(failFirst))
	require.NoError(t, err)

	caFile, tokenFile := filepath.Join(t.TempDir(), "ca.crt"), filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(caFile, chain, 0o600))
	t.Setenv("NSREGISTRY_ADDRESS", address)
	t.Setenv("NSREGISTRY_CA_FILE", caFile)
	for _, name := range []string{"NSREGISTRY_TOKEN_FILE", "NSREGISTRY_INSECURE", "NSREGISTRY_SERVER_NAME"} {
		t.Setenv(name, "")
	}
	_, err = admin.New(admin.Config{})
	require.ErrorContains(t, err, "set NSREGISTRY_TOKEN_FILE")

	t.Setenv("NSREGISTRY_TOKEN_FILE", tokenFile)
	registry, err := admin.New(admin.Config{})
	require.NoError(t, err)
	defer registry.Close()
	for _, token := range []string{"first", "second"} {
		require.NoError(t, os.WriteFile(tokenFile, []byte(token), 0o600))
		_, err := registry.EnsureNamespace(t.Context(), &nsregistryv1.EnsureNamespaceRequest{Name: "user-42"})
		require.NoError(t, err)
		assert.Equal(t, []string{"Bearer " + token}, <-tokens)
	}
}

func TestAnApprovalIsNeverRepeated(t *testing.T) {
	var calls atomic.Int32
	loseAnswer := func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
		calls.Add(1)
		return nil, status.Error(codes.Unavailable, "the leader has gone")
	}
	address, err := scripted.Listen(t.Context(), nil, alwaysActive{}, grpc.UnaryInterceptor(loseAnswer))
	require.NoError(t, err)
	registry, err := admin.New(admin.Config{Address: address, Insecure: true})
	require.NoError(t, err)
	defer registry.Close()

	_, err = registry.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: []string{"a"}})
	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.EqualValues(t, 1, calls.Load())
}
