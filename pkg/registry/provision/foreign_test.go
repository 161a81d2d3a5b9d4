package provision_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const (
	handMadeFetcher = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: fission-fetcher}, imagePullSecrets: [{name: pull}]}`
	handMadeBinding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: nsregistry-router}, roleRef: {kind: ClusterRole, name: view}}`
)

func TestForeignAccountIsUsedAndNeverTouched(t *testing.T) {
	tenant := newNamespace(t)
	create(t, tenant, handMadeFetcher)
	before := contents(t, tenant)

	assert.Len(t, start(t, setup{}).provision(tenant), 6)
	restarted := start(t, setup{})
	assert.Empty(t, restarted.provision(tenant))
	assert.Len(t, restarted.revoke(tenant), 6)

	assert.Equal(t, before, contents(t, tenant))
	assert.NotContains(t, restarted.Inventory(), tenant)
}

func TestDeletingAForeignAccountIsDrift(t *testing.T) {
	tenant, bystander := newNamespace(t), newNamespace(t)
	create(t, tenant, handMadeFetcher)
	create(t, bystander, handMadeFetcher)
	p := start(t, setup{})
	p.provision(tenant)

	remove(t, account(bystander, fission.FetcherAccount))
	remove(t, account(tenant, fission.FetcherAccount))
	p.awaitDrift(tenant)

	assert.False(t, p.takeDrift(bystander), "it is no tenant")
	assert.Equal(t, []string{"POST serviceaccounts"}, p.provision(tenant))
}

func TestForeignBindingFailsThePartAndRetriesWriteNothing(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	create(t, tenant, handMadeBinding)
	router := binding(tenant, "nsregistry-router")
	before := read[rbacv1.RoleBinding](t, router)

	first := p.attempt(tenant)

	require.EqualError(t, first.AccessErr, router.String()+" exists and is not this registry's; delete it, or hand it over with: "+
		"kubectl label --overwrite -n "+tenant+" rolebinding nsregistry-router "+
		"app.kubernetes.io/instance=nsregistry app.kubernetes.io/managed-by=nsregistry nsregistry.fission.io/tenant="+tenant)
	assert.Equal(t, []string{"buildermgr", "executor"}, first.Bound)
	restarted := start(t, setup{})
	for _, again := range []*running{p, restarted} {
		again.wire.takeWrites()
		assert.EqualError(t, again.attempt(tenant).AccessErr, first.AccessErr.Error())
		assert.Empty(t, again.wire.takeWrites())
	}
	assert.Equal(t, before, read[rbacv1.RoleBinding](t, router))

	edit(t, router, `{"metadata": {"labels": {"app.kubernetes.io/instance": "nsregistry", "app.kubernetes.io/managed-by": "nsregistry", "nsregistry.fission.io/tenant": "`+tenant+`"}}}`)
	p.provision(tenant)
	assert.Equal(t, allComponents, p.Objects(tenant).Bound)
}

func TestOurObjectStaysOursWhenAToolChangesItsLabels(t *testing.T) {
	p := start(t, setup{})
	for _, labels := range []string{
		`{"` + config.LabelManagedBy + `": "Helm"}`, `{"` + config.LabelInstance + `": "an-application"}`, `{"` + config.LabelTenant + `": "another"}`, `null`,
	} {
		tenant := newNamespace(t)
		p.provision(tenant)
		router, relabel := binding(tenant, "nsregistry-router"), `{"metadata": {"labels": `+labels+`}}`
		before := read[rbacv1.RoleBinding](t, router)

		edit(t, router, relabel)
		p.awaitDrift(tenant)
		assert.Equal(t, []string{"PATCH rolebindings/nsregistry-router"}, p.provision(tenant), labels)
		after := read[rbacv1.RoleBinding](t, router)
		assert.Equal(t, before.UID, after.UID)
		assert.Equal(t, before.Labels, after.Labels)

		for name := range contents(t, tenant) {
			if name, ok := strings.CutPrefix(name, "RoleBinding "+tenant+"/"); ok {
				edit(t, binding(tenant, name), relabel)
			}
		}
		restarted := start(t, setup{})
		assert.Contains(t, restarted.Inventory(), tenant)
		restarted.revoke(tenant)
		assert.Empty(t, contents(t, tenant), labels)
	}
}

func TestAnAccountThatHelmTookOverIsNoLongerOurs(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	fetcher := account(tenant, fission.FetcherAccount)
	edit(t, fetcher, `{"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "fission"}}}`)
	p.awaitDrift(tenant)

	assert.Empty(t, p.provision(tenant))
	p.revoke(tenant)
	assert.Equal(t, []string{fetcher.String()}, slices.Collect(maps.Keys(contents(t, tenant))))
}

func TestStaleCacheDeletesNothingOfOthers(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	p.wire.stall()
	router, fetcher := binding(tenant, "nsregistry-router"), account(tenant, fission.FetcherAccount)
	remove(t, router)
	remove(t, fetcher)
	create(t, tenant, handMadeFetcher)
	create(t, tenant, handMadeBinding)

	p.revoke(tenant)

	assert.ElementsMatch(t, []string{router.String(), fetcher.String()}, slices.Collect(maps.Keys(contents(t, tenant))))
}

func TestStaleCacheChangesNothingOfOthers(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	router := binding(tenant, "nsregistry-router")
	edit(t, router, `{"subjects": null}`)
	p.awaitDrift(tenant)
	p.wire.stall()
	remove(t, router)
	create(t, tenant, handMadeBinding)

	assert.ErrorContains(t, p.attempt(tenant).AccessErr, "is not this registry's")

	assert.Empty(t, read[rbacv1.RoleBinding](t, router).Subjects)
}

func TestCopyInAnotherNamespaceIsNotOurs(t *testing.T) {
	tenant, restored := newNamespace(t), newNamespace(t)
	_, err := admin.Client.CoreV1().ServiceAccounts(restored).Create(t.Context(), &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Name: fission.FetcherAccount, Labels: config.DefaultInstall().Labels(tenant)},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	p := start(t, setup{})

	assert.NotContains(t, p.Inventory(), tenant)
	assert.NotContains(t, p.Inventory(), restored)
	assert.Empty(t, p.revoke(tenant))
}

func TestFinalizerOnOurObjectBlocksNothing(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	router := binding(tenant, "nsregistry-router")
	edit(t, router, `{"metadata": {"finalizers": ["example.com/hold"]}}`)

	p.revoke(tenant)
	assert.Empty(t, read[rbacv1.RoleBinding](t, router).Subjects, "it grants nothing while it is held")
	restarted := start(t, setup{})
	assert.NotContains(t, restarted.Inventory(), tenant)
	assert.Empty(t, restarted.revoke(tenant))

	p.provision(tenant)
	assert.Len(t, read[rbacv1.RoleBinding](t, router).Subjects, 1)
	edit(t, router, `{"metadata": {"finalizers": null}}`)
	await(t, "the binding to be missed", func() bool { return !slices.Contains(p.Objects(tenant).Bound, "router") })
	assert.Equal(t, []string{"POST rolebindings"}, p.provision(tenant))
}
