package provision_test

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

var allComponents = []string{"buildermgr", "executor", "router"}

func TestNewTenantCostsSevenCreatesAndNoRead(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.wire.takeReads()

	result := p.attempt(tenant)

	require.NoError(t, result.AccessErr)
	assert.ElementsMatch(t, slices.Concat(slices.Repeat([]string{"POST serviceaccounts"}, 2), slices.Repeat([]string{"POST rolebindings"}, 5)), p.wire.takeWrites())
	assert.Zero(t, p.wire.takeReads())
	assert.Equal(t, allComponents, result.Bound)
	assert.Empty(t, result.Profile)
	made := contents(t, tenant)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(made)), result.Written)
	for _, object := range made {
		assert.Equal(t, map[string]string{
			"app.kubernetes.io/managed-by": "nsregistry", "app.kubernetes.io/instance": "nsregistry", "nsregistry.fission.io/tenant": tenant,
		}, object.GetLabels())
	}
	for holder, namespace := range map[string]string{"fetcher": tenant, "builder": tenant, "buildermgr": "fission", "executor": "fission", "router": "fission"} {
		got := read[rbacv1.RoleBinding](t, binding(tenant, "nsregistry-"+holder))
		assert.Equal(t, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "nsregistry-" + holder}, got.RoleRef)
		assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "fission-" + holder}}, got.Subjects)
	}
}

func TestRestartMakesNoRequest(t *testing.T) {
	tenant := newNamespace(t)
	start(t, setup{}).provision(tenant)

	restarted := start(t, setup{})
	restarted.wire.takeReads()

	assert.Equal(t, lifecycle.Objects{Any: true, Bound: allComponents}, restarted.Inventory()[tenant])
	assert.Empty(t, restarted.provision(tenant))
	assert.Zero(t, restarted.wire.takeReads())
	restarted.catchUp()
	assert.False(t, restarted.takeDrift(tenant), "the first list is no drift")
}

func TestRevokeLeavesNothing(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)

	assert.Len(t, p.revoke(tenant), 7)

	assert.Len(t, p.deletionsLogged(), 7)
	assert.Empty(t, contents(t, tenant))
	assert.Zero(t, p.Objects(tenant))
	assert.NotContains(t, p.Inventory(), tenant)
	assert.Empty(t, p.revoke(tenant))
}

func TestDeletedObjectsAreDriftAndReturn(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)

	remove(t, account(tenant, fission.FetcherAccount))
	p.awaitDrift(tenant)
	remove(t, binding(tenant, "nsregistry-router"))
	p.awaitDrift(tenant)

	assert.Equal(t, []string{"buildermgr", "executor"}, p.Objects(tenant).Bound)
	assert.ElementsMatch(t, []string{"POST serviceaccounts", "POST rolebindings"}, p.provision(tenant))
	assert.Equal(t, allComponents, p.Objects(tenant).Bound)
}

func TestRepairTouchesOnlyOurFields(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	router := binding(tenant, "nsregistry-router")

	edit(t, router, `{"metadata": {"labels": {"team": "blue"}, "annotations": {"note": "kept"}}, "subjects": [{"kind": "User", "name": "someone"}]}`)
	p.awaitDrift(tenant)

	assert.Equal(t, []string{"PATCH rolebindings/nsregistry-router"}, p.provision(tenant))
	got := read[rbacv1.RoleBinding](t, router)
	assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "fission", Name: "fission-router"}}, got.Subjects)
	assert.Equal(t, "blue", got.Labels["team"])
	assert.Equal(t, "kept", got.Annotations["note"])
}

func TestOthersFieldsAreNoDrift(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	fetcher := account(tenant, fission.FetcherAccount)

	edit(t, fetcher, `{"metadata": {"labels": {"team": "blue"}}, "secrets": [{"name": "token"}]}`)
	p.catchUp()

	assert.False(t, p.takeDrift(tenant))
	assert.Empty(t, p.provision(tenant))
	assert.Len(t, read[corev1.ServiceAccount](t, fetcher).Secrets, 1)
}

func TestBindingToAnotherRoleIsReplaced(t *testing.T) {
	tenant := newNamespace(t)
	_, err := admin.Client.RbacV1().RoleBindings(tenant).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "nsregistry-router", Labels: config.DefaultInstall().Labels(tenant)},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "fission", Name: "fission-router"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	p := start(t, setup{})
	assert.Empty(t, p.Objects(tenant).Bound)

	assert.Contains(t, p.provision(tenant), "DELETE rolebindings/nsregistry-router")

	assert.Equal(t, "nsregistry-router", read[rbacv1.RoleBinding](t, binding(tenant, "nsregistry-router")).RoleRef.Name)
}

func TestComponentDroppedFromTheConfigIsPruned(t *testing.T) {
	tenant := newNamespace(t)
	start(t, setup{}).provision(tenant)

	restarted := start(t, setup{file: "components: [{name: executor}, {name: buildermgr}]"})

	assert.Equal(t, []string{"DELETE rolebindings/nsregistry-router"}, restarted.provision(tenant))
}

func TestHangingRequestsHoldUpNoOtherTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	const hanging = 24
	p, healthy := start(t, setup{}), newNamespace(t)
	release := make(chan struct{})
	p.wire.intercept(func(string) error {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return nil
	}, nil)
	var tenants sync.WaitGroup
	for range hanging {
		tenant := newNamespace(t)
		tenants.Go(func() { assert.NoError(t, p.attempt(tenant).AccessErr) })
	}
	await(t, "every create to hang", func() (all bool) {
		p.wire.locked(func() { all = p.wire.inFlight == 7*hanging })
		return all
	})
	p.wire.intercept(nil, nil)

	assert.Len(t, p.provision(healthy), 7)

	close(release)
	tenants.Wait()
}
