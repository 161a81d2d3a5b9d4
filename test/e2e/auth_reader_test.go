package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// ownReader returns the token file of an account that is bound to the viewer's role in one tenant.
func ownReader(t *testing.T, in *rig.Install, tenant string) string {
	t.Helper()
	account := cluster.Account{Namespace: tenant, Name: "reader"}
	_, err := in.Cluster.Client.RbacV1().RoleBindings(tenant).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: account.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: in.Name + "-viewer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: tenant, Name: account.Name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
	return in.TokenFile(account)
}

func TestATenantsReaderLearnsNothingOfAnotherTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	pair := startReplicaPair(install(t, replicaOptions))
	in := pair.Install
	in.SubscribeAll()
	own, other := in.Tenant("own"), in.Tenant("other")
	in.AwaitActive(own, other)
	token := ownReader(t, in, own)
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()

	for route, address := range pair.routes() {
		conn := in.Dial(address, token)
		admin := nsregistryv1.NewAdminServiceClient(conn)
		get := func(name string) (*nsregistryv1.GetNamespaceResponse, error) {
			return admin.GetNamespace(ctx, &nsregistryv1.GetNamespaceRequest{Name: name})
		}
		watch := func(name string) (*nsregistryv1.WatchNamespacesResponse, error) {
			stream, err := admin.WatchNamespaces(ctx, &nsregistryv1.WatchNamespacesRequest{Name: name})
			require.NoError(t, err)
			return stream.Recv()
		}

		got, err := get(own)
		require.NoError(t, err, route)
		assert.Equal(t, rig.Active, got.GetNamespace().GetPhase())
		watched, err := watch(own)
		require.NoError(t, err, route)
		require.Len(t, watched.GetNamespaces(), 1)
		assert.Equal(t, own, watched.GetNamespaces()[0].GetName())

		_, getRefusal := get(other)
		_, watchRefusal := watch(other)
		requireStatus(t, getRefusal, codes.PermissionDenied)
		requireStatus(t, watchRefusal, codes.PermissionDenied)
		assert.Equal(t, rpcerror.AccessDenied, rpcerror.ReasonOf(getRefusal))
		for _, name := range []string{in.NameOf("absent"), in.Static, in.Namespace, "Not a name", ""} {
			_, err = get(name)
			assert.EqualError(t, err, getRefusal.Error(), "%s: %q", route, name)
			_, err = watch(name)
			assert.EqualError(t, err, watchRefusal.Error(), "%s: %q", route, name)
		}
		for _, method := range nsregistryv1.AdminService_ServiceDesc.Methods {
			requireStatus(t, authCall(t, conn, "/"+nsregistryv1.AdminService_ServiceDesc.ServiceName+"/"+method.MethodName), codes.PermissionDenied)
		}
	}
	assert.Contains(t, cliRunner{t, in.ClientEnv(in.Address, token)}.ok("wait", own), own+" is active")
}

func TestAReadersWatchEndsWithItsRoleBinding(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{TLS: true})
	own := in.Tenant("own")
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	watch, err := nsregistryv1.NewAdminServiceClient(in.Dial(in.Address, ownReader(t, in, own))).
		WatchNamespaces(ctx, &nsregistryv1.WatchNamespacesRequest{Name: own})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)

	require.NoError(t, in.Cluster.Client.RbacV1().RoleBindings(own).Delete(ctx, "reader", metav1.DeleteOptions{}))
	requireStatus(t, readUntilEnd(watch), codes.PermissionDenied)
}
