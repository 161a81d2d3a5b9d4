package provision_test

import (
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRefusalToBindNamesThePermission(t *testing.T) {
	create(t, "", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: nsregistry-unbindable},
  rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}`)
	t.Cleanup(func() {
		assert.NoError(t, admin.Client.RbacV1().ClusterRoles().Delete(afterTest(t), "nsregistry-unbindable", metav1.DeleteOptions{}))
	})
	require.NoError(t, admin.AwaitRBAC(t.Context()))

	for component, words := range map[string]string{"unbindable": "is attempting to grant RBAC permissions", "roleless": "create the ClusterRole"} {
		t.Run(component, func(t *testing.T) {
			p, tenant := start(t, setup{file: "components: [{name: router}, {name: " + component + "}]"}), newNamespace(t)

			result := p.attempt(tenant)

			assert.ErrorContains(t, result.AccessErr, "cannot create RoleBinding "+tenant+"/nsregistry-"+component)
			assert.ErrorContains(t, result.AccessErr, words)
			require.ErrorContains(t, result.AccessErr, `grant the registry's account bind on clusterroles.rbac.authorization.k8s.io "nsregistry-`+component+`"`)
			assert.Equal(t, []string{"router"}, result.Bound)
			assert.False(t, result.Terminating)
			assert.EqualError(t, p.attempt(tenant).AccessErr, result.AccessErr.Error())
		})
	}
}

func TestNetworkFaultReadsTheSameEachTime(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	var port atomic.Int32
	p.wire.intercept(func(string) error {
		from := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port.Add(1))}
		return &net.OpError{Op: "read", Net: "tcp", Source: from, Err: os.NewSyscallError("read", syscall.ECONNRESET)}
	}, nil)

	first := p.attempt(tenant).AccessErr

	require.ErrorContains(t, first, "connection reset by peer")
	assert.EqualError(t, p.attempt(tenant).AccessErr, first.Error())
}

func TestNamespaceThatIsGoingOrGoneIsReportedAsSuch(t *testing.T) {
	p, going := start(t, setup{}), newNamespace(t)
	require.NoError(t, admin.Client.CoreV1().Namespaces().Delete(t.Context(), going, metav1.DeleteOptions{}))
	await(t, "admission to see the deletion", func() bool {
		p.revoke(going)
		return p.attempt(going).Terminating
	})

	assert.True(t, p.attempt("never-made").Terminating)
	p.revoke(going)
	p.revoke("never-made")
}
