package e2e

import (
	"crypto/tls"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/util/cert"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// tlsReplace writes a certificate for the Service's name alone, under a new CA.
// It returns that name.
func tlsReplace(t *testing.T, in *rig.Install) string {
	t.Helper()
	name := in.Name + "." + in.Namespace + ".svc"
	chain, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	require.NoError(t, err)
	for file, content := range map[string][]byte{in.CertFile: chain, in.KeyFile: key, in.CAFile: chain} {
		require.NoError(t, os.WriteFile(file, content, 0o600))
	}
	return name
}

func TestTLSFollowsItsFilesAndKeepsItsStreams(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	subscribers := pair.subscribeVia(pair.leader.Address)
	before := pair.AwaitSubscribers(3)
	operator := pair.TokenFile(pair.AdminAccount("operator"))

	name := tlsReplace(t, pair.Install)

	// The standby has yet to dial the leader, whose certificate names no IP now.
	for route, address := range pair.routes() {
		admin := nsregistryv1.NewAdminServiceClient(pair.Dial(address, operator, grpc.WithAuthority(name)))
		pair.Await("a call under the new CA "+route, func() error {
			_, err := admin.GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
			return err
		})
	}
	replicaAssertUndisturbed(t, subscribers, pair.Static, pair.Marker())
	for i, after := range pair.AwaitSubscribers(3) {
		assert.Equal(t, before[i].GetConnectedAt().AsTime(), after.GetConnectedAt().AsTime())
	}
}

func TestTLSStandbySendsNoTokenToALeaderItCannotVerify(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, replicaOptions)
	chain, key, err := cert.GenerateSelfSignedCertKey(in.Name+"."+in.Namespace+".svc.cluster.local", nil, nil)
	require.NoError(t, err)
	chainFile, keyFile := authFile(t, in, string(chain)), authFile(t, in, string(key))
	leader := in.AwaitLeader(in.Serve("--tls-cert-file="+chainFile, "--tls-key-file="+keyFile, "--tls-ca-file="+chainFile))
	standby := in.AdminAt(in.Serve().Address)

	in.Await("the standby to say why it does not forward", func() error {
		_, err := standby.GetSummary(t.Context(), &nsregistryv1.GetSummaryRequest{})
		require.Equal(t, codes.Unavailable, status.Code(err), err)
		if strings.Contains(err.Error(), "unknown authority") {
			return nil
		}
		return err
	})
	assert.Zero(t, leader.Metric("grpc_server_started_total"))
}

func TestTLSRefusesPlaintextAndOldVersions(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	in.Serve()
	roots, err := cert.NewPool(in.CAFile)
	require.NoError(t, err)
	handshake := func(version uint16) error {
		config := &tls.Config{RootCAs: roots, MinVersion: version, MaxVersion: version, NextProtos: []string{"h2"}}
		conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", in.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	}

	assert.NoError(t, handshake(tls.VersionTLS13))
	assert.NoError(t, handshake(tls.VersionTLS12))
	assert.ErrorContains(t, handshake(tls.VersionTLS11), "protocol version")
	plaintext := in.Dial(in.Address, "", grpc.WithTransportCredentials(insecure.NewCredentials()))
	assert.Equal(t, codes.Unavailable, status.Code(plaintext.Invoke(t.Context(), healthv1.Health_Check_FullMethodName, &healthv1.HealthCheckRequest{}, &healthv1.HealthCheckResponse{})))
}
