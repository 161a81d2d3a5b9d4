package e2e

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// authCall sends any method an empty request, and returns what comes of it.
func authCall(t *testing.T, conn *grpc.ClientConn, method string) error {
	t.Helper()
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, method)
	require.NoError(t, err)
	require.NoError(t, stream.SendMsg(&emptypb.Empty{}))
	return stream.RecvMsg(&emptypb.Empty{})
}

func authFile(t *testing.T, in *rig.Install, secret string) string {
	t.Helper()
	file, err := in.Cluster.Group.WriteFile("secret", []byte(secret))
	require.NoError(t, err)
	return file
}

// authExpected is the code for each kind of call. OK stands for any outcome
// that is the handler's own.
type authExpected struct{ reflect, read, act, subscribe codes.Code }

func authCheck(t *testing.T, in *rig.Install, address, tokenFile string, want authExpected) {
	t.Helper()
	conn := in.Dial(address, tokenFile)
	for method, code := range map[string]codes.Code{
		healthv1.Health_Check_FullMethodName:                              codes.OK,
		healthv1.Health_Watch_FullMethodName:                              codes.OK,
		reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName: want.reflect,
		nsregistryv1.AdminService_GetSummary_FullMethodName:               want.read,
		nsregistryv1.AdminService_GetSettings_FullMethodName:              want.read,
		nsregistryv1.AdminService_GetNamespace_FullMethodName:             want.read,
		nsregistryv1.AdminService_ListNamespaces_FullMethodName:           want.read,
		nsregistryv1.AdminService_ListSubscribers_FullMethodName:          want.read,
		nsregistryv1.AdminService_WatchNamespaces_FullMethodName:          want.read,
		nsregistryv1.AdminService_Resync_FullMethodName:                   want.act,
		nsregistryv1.AdminService_ApproveRemovals_FullMethodName:          want.act,
	} {
		err := authCall(t, conn, method)
		got := status.Code(err)
		if got == codes.InvalidArgument {
			got = codes.OK
		}
		assert.Equal(t, code, got, "%s: %v", method, err)
	}
	stream := replicaStream(t, in, address, tokenFile, "router")
	_, err := stream.Recv()
	assert.Equal(t, want.subscribe, status.Code(err), "Subscribe as router: %v", err)
}

func TestAuthGivesEachCallerItsDue(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	in, router := pair.Install, pair.ComponentAccount("router")
	tenant := in.Tenant("a")
	token := func(audiences ...string) string {
		token, err := in.Cluster.Token(t.Context(), router, audiences...)
		require.NoError(t, err)
		return authFile(t, in, token)
	}
	revoked := newAuthBoundToken(t, in, router, "revoked")
	revoked.revoke(t)

	const ok, denied, unknown = codes.OK, codes.PermissionDenied, codes.Unauthenticated
	nobody, outsider := authExpected{unknown, unknown, unknown, unknown}, authExpected{ok, denied, denied, denied}
	for name, caller := range map[string]struct {
		tokenFile string
		want      authExpected
	}{
		"no token":                        {"", nobody},
		"not a token":                     {authFile(t, in, "junk"), nobody},
		"a revoked token":                 {revoked.file, nobody},
		"a token for the API server":      {token(), nobody},
		"a token for another audience":    {token("vault"), nobody},
		"a tenant's account":              {in.TokenFile(cluster.Account{Namespace: tenant, Name: "function"}), outsider},
		"a tenant's fission-router":       {in.TokenFile(cluster.Account{Namespace: tenant, Name: router.Name}), outsider},
		"the executor posing as a router": {in.TokenFile(in.ComponentAccount("executor")), outsider},
		"the registry's own account":      {in.TokenFile(in.Account), outsider},
		"the router":                      {in.TokenFile(router), authExpected{ok, denied, denied, ok}},
		"a viewer":                        {in.TokenFile(in.AdminAccount("viewer")), authExpected{ok, ok, denied, denied}},
		"an operator":                     {in.TokenFile(in.AdminAccount("operator")), authExpected{ok, ok, ok, denied}},
	} {
		for route, address := range pair.routes() {
			t.Run(name+" "+route, func(t *testing.T) { authCheck(t, in, address, caller.tokenFile, caller.want) })
		}
	}
}

func TestAuthRefusalsNameTheFix(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	timer, viewer := pair.TokenFile(pair.ComponentAccount("timer")), pair.TokenFile(pair.AdminAccount("viewer"))
	for _, address := range pair.routes() {
		_, err := replicaStream(t, pair.Install, address, timer, "timer").Recv()
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
		assert.ErrorContains(t, err, "buildermgr, executor, router")

		_, err = replicaStream(t, pair.Install, address, timer, "router").Recv()
		assert.ErrorContains(t, err, "only "+pair.ComponentAccount("router").User())

		err = authCall(t, pair.Dial(address, timer), nsregistryv1.RegistryService_Subscribe_FullMethodName)
		assert.ErrorContains(t, err, "must carry a hello")

		err = authCall(t, pair.Dial(address, viewer), nsregistryv1.AdminService_Resync_FullMethodName)
		assert.ErrorContains(t, err, "lacks update on namespaces.nsregistry.fission.io")

		err = authCall(t, pair.Dial(address, ""), nsregistryv1.AdminService_GetSummary_FullMethodName)
		assert.ErrorContains(t, err, `audience "nsregistry"`)
	}
}

func TestAuthBoundsTheReviewsOfUnverifiedTokens(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	registry := in.Serve()
	in.Summary()
	anonymous := nsregistryv1.NewAdminServiceClient(in.Dial(in.Address, ""))

	began := time.Now()
	var (
		callers sync.WaitGroup
		limited atomic.Int32
	)
	for i := range 300 {
		callers.Go(func() {
			ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", fmt.Sprint("Bearer not-a-token-", i))
			if _, err := anonymous.GetSummary(ctx, &nsregistryv1.GetSummaryRequest{}); status.Code(err) == codes.ResourceExhausted {
				limited.Add(1)
			} else {
				assert.Equal(t, codes.Unauthenticated, status.Code(err), err)
			}
		})
	}
	callers.Wait()
	assert.Positive(t, limited.Load())

	// A known caller is not held back, even where that takes a further review.
	_, err := in.Admin.ListNamespaces(t.Context(), &nsregistryv1.ListNamespacesRequest{})
	assert.NoError(t, err)
	reviews, err := in.Cluster.Audit(cluster.AuditQuery{User: in.Account.User(), Resource: "tokenreviews", Since: began})
	require.NoError(t, err)
	assert.LessOrEqual(t, float64(len(reviews)), 52+10*time.Since(began).Seconds())
	assert.NotContains(t, registry.Log(), "not-a-token")
}

func TestAuthWithoutTheRightToReviewAdmitsNobody(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	registry := in.Serve()
	operator := in.TokenFile(in.AdminAccount("operator"))
	require.NoError(t, in.Cluster.Client.RbacV1().ClusterRoleBindings().Delete(t.Context(), in.Name, metav1.DeleteOptions{}))
	require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))

	err := authCall(t, in.Dial(in.Address, operator), nsregistryv1.AdminService_GetSummary_FullMethodName)

	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorContains(t, err, "lacks create on tokenreviews")
	assert.Contains(t, registry.Log(), "grant the registry's account create on tokenreviews")
}
