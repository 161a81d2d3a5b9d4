package provision_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// podsElsewhere returns the second install's setup, and empties its namespaces afterwards.
func podsElsewhere(t *testing.T) setup {
	t.Helper()
	s := setup{install: secondInstall, env: map[string]string{"FISSION_FUNCTION_NAMESPACE": functionsIn, "FISSION_BUILDER_NAMESPACE": buildersIn}}
	require.NoError(t, admin.EnsureNamespace(t.Context(), functionsIn))
	require.NoError(t, admin.EnsureNamespace(t.Context(), buildersIn))
	t.Cleanup(func() {
		for _, namespace := range []string{"default", functionsIn, buildersIn} {
			assert.NoError(t, empty(afterTest(t), namespace))
		}
	})
	return s
}

// tenantsOf maps each of the second install's objects to its tenant label.
func tenantsOf(t *testing.T) map[string]string {
	t.Helper()
	tenants := map[string]string{}
	for name, object := range contents(t, "default", functionsIn, buildersIn) {
		if tenant := object.GetLabels()[config.LabelTenant]; tenant != "" {
			tenants[name] = tenant
		}
	}
	return tenants
}

func sharedUIDs(t *testing.T) map[string]types.UID {
	t.Helper()
	all := map[string]types.UID{}
	for name, object := range contents(t, functionsIn) {
		all[name] = object.GetUID()
	}
	return all
}

var objectsOf = map[string][]string{
	"default": {
		"RoleBinding default/second-fetcher", "RoleBinding default/second-builder",
		"RoleBinding default/second-buildermgr", "RoleBinding default/second-executor", "RoleBinding default/second-router",
		"ServiceAccount functions/fission-fetcher", "RoleBinding functions/second-fetcher", "RoleBinding functions/second-executor",
		"ServiceAccount builders/fission-builder", "RoleBinding builders/second-builder", "RoleBinding builders/second-buildermgr",
	},
	functionsIn: {
		"ServiceAccount functions/fission-fetcher", "ServiceAccount functions/fission-builder",
		"RoleBinding functions/second-fetcher", "RoleBinding functions/second-builder",
		"RoleBinding functions/second-buildermgr", "RoleBinding functions/second-executor", "RoleBinding functions/second-router",
	},
}

func TestDefaultsAccountsLandWhereItsPodsRun(t *testing.T) {
	p := start(t, podsElsewhere(t))

	p.provision("default")

	assert.ElementsMatch(t, objectsOf["default"], slices.Collect(maps.Keys(tenantsOf(t))))
	for _, namespace := range []string{"default", functionsIn} {
		assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: functionsIn, Name: fission.FetcherAccount}},
			read[rbacv1.RoleBinding](t, binding(namespace, "second-fetcher")).Subjects)
	}
	assert.NotContains(t, p.Inventory(), functionsIn)

	remove(t, binding(functionsIn, "second-executor"))
	p.awaitDrift("default")
	assert.Equal(t, []string{"buildermgr", "router"}, p.Objects("default").Bound)
}

func TestSharedPodNamespaceKeepsWhatEitherTenantNeeds(t *testing.T) {
	cluster.SkipIfShort(t)
	orders := [][2]string{{"default", functionsIn}, {functionsIn, "default"}}
	for _, arrival := range orders {
		for _, departure := range orders {
			leaves, stays := departure[0], departure[1]
			t.Run(arrival[0]+" comes first and "+leaves+" leaves first", func(t *testing.T) {
				s := podsElsewhere(t)
				p := start(t, s)
				p.provision(arrival[0])
				p.provision(arrival[1])
				before := sharedUIDs(t)

				p = start(t, s)
				assert.Empty(t, p.provision(arrival[0]))
				assert.Empty(t, p.provision(arrival[1]))
				p.revoke(leaves)

				left := tenantsOf(t)
				assert.ElementsMatch(t, objectsOf[stays], slices.Collect(maps.Keys(left)))
				assert.Subset(t, before, sharedUIDs(t), "nothing was deleted and made again")
				p = start(t, s)
				assert.NotContains(t, p.Inventory(), leaves)
				assert.Equal(t, allComponents, p.Inventory()[stays].Bound)
				assert.Empty(t, p.provision(stays))
				p.revoke(stays)
				assert.Empty(t, tenantsOf(t))
			})
		}
	}
}

func TestDeletingASharedObjectIsDriftForBothTenants(t *testing.T) {
	p := start(t, podsElsewhere(t))
	p.provision("default")
	p.provision(functionsIn)

	remove(t, account(functionsIn, fission.FetcherAccount))

	p.awaitDrift("default")
	p.awaitDrift(functionsIn)
}

func TestFormerPodNamespacesArePruned(t *testing.T) {
	s := podsElsewhere(t)
	start(t, s).provision("default")

	delete(s.env, "FISSION_BUILDER_NAMESPACE")
	start(t, s).provision("default")

	assert.Empty(t, contents(t, buildersIn))
	assert.Equal(t, "default", read[rbacv1.RoleBinding](t, binding("default", "second-builder")).Subjects[0].Namespace)
	assert.Contains(t, tenantsOf(t), "ServiceAccount default/fission-builder")
}

func TestMissingPodNamespaceIsAFailureOfDefault(t *testing.T) {
	s := podsElsewhere(t)
	s.env["FISSION_FUNCTION_NAMESPACE"] = "absent"

	result := start(t, s).attempt("default")

	assert.ErrorContains(t, result.AccessErr, `namespaces "absent" not found`)
	assert.False(t, result.Terminating)
}

func TestAccountPassesToTheInstallThatStillNeedsIt(t *testing.T) {
	tenant := newNamespace(t)
	start(t, setup{}).provision(tenant)
	second := start(t, setup{install: secondInstall})
	assert.Len(t, second.provision(tenant), 5)
	fetcher := account(tenant, fission.FetcherAccount)
	before := read[corev1.ServiceAccount](t, fetcher)

	first := start(t, setup{})
	first.revoke(tenant)

	after := read[corev1.ServiceAccount](t, fetcher)
	assert.Equal(t, before.UID, after.UID)
	assert.Equal(t, secondInstall, after.Labels[config.LabelInstance])
	assert.False(t, first.Objects(tenant).Any)
	second = start(t, setup{install: secondInstall})
	assert.Empty(t, second.provision(tenant))
	second.revoke(tenant)
	assert.Empty(t, contents(t, tenant))
}
