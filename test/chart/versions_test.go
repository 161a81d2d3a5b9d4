package chart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// tenantRights returns each "ROLE VERB RESOURCE" of the roles that are bound in tenants.
func tenantRights(t *testing.T, objects cluster.Objects) []string {
	t.Helper()
	var rights []string
	for _, role := range config.DefaultInstall().RoleNames(loadConfig(t, objects)) {
		for _, rule := range get[rbacv1.ClusterRole](t, objects, "ClusterRole", role).Rules {
			for _, resource := range rule.Resources {
				rights = append(rights, may(role[len("nsregistry-"):], resource, rule.Verbs...)...)
			}
		}
	}
	slices.Sort(rights)
	return slices.Compact(rights)
}

func may(role, resource string, verbs ...string) (rights []string) {
	for _, verb := range verbs {
		rights = append(rights, role+" "+verb+" "+resource)
	}
	return rights
}

func TestEachFissionVersionAddsOnlyWhatItUses(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	status := func(role, kind string) []string { return may(role, kind+"/status", "get", "patch", "update") }
	added := map[int][]string{
		24: slices.Concat(
			status("buildermgr", "functions"), status("executor", "functions"), status("router", "httptriggers"), status("timer", "timetriggers"),
			status("kafka", "messagequeuetriggers"), status("keda", "messagequeuetriggers"), status("kubewatcher", "kuberneteswatchtriggers")),
		25: slices.Concat(
			status("buildermgr", "packages"), status("canaryconfig", "canaryconfigs"),
			may("executor", "functions", "update")),
		26: slices.Concat(
			may("router", "endpointslices", "get", "list", "watch"), may("fetcher", "serviceaccounts", "get")),
	}
	want := tenantRights(t, render(t, everyComponent))
	for minor := 22; minor <= 27; minor++ {
		want = append(want, added[minor]...)
		assert.ElementsMatch(t, want, tenantRights(t, render(t, everyComponent, fmt.Sprintf("fission: {version: 1.%d}", minor))), "1.%d", minor)
	}
}

func TestNextAddsToTheLastRelease(t *testing.T) {
	t.Parallel()
	const next, last = "fission: {version: next}", `fission: {version: "1.27"}`
	reads := func(role string) []string {
		return slices.Concat(may(role, "functionaliases", "get", "list", "watch"), may(role, "functionversions", "get", "list", "watch"))
	}
	before, after := render(t, everyComponent, last), render(t, everyComponent, next)
	assert.ElementsMatch(t, tenantRights(t, after), slices.Concat(
		tenantRights(t, before), reads("buildermgr"), reads("executor"), reads("router"),
		may("buildermgr", "functionversions", "create", "delete"), may("buildermgr", "functionaliases", "update"),
		may("buildermgr", "functionaliases/status", "get", "patch", "update"), may("buildermgr", "packages", "create"), may("buildermgr", "deployments", "update"),
		may("canaryconfig", "functionaliases", "get", "update"), may("canaryconfig", "functionversions", "get"),
	))

	kinds := func(objects cluster.Objects) []string {
		return get[rbacv1.ClusterRole](t, objects, "ClusterRole", "nsregistry-developer").Rules[0].Resources
	}
	assert.Equal(t, append(kinds(before), "functionversions", "functionaliases", "workflows", "workflowruns"), kinds(after))
	for name, kind := range map[string]string{"nsregistry-fission-webhook": "ClusterRoleBinding", "nsregistry-guard-functionversions": "ValidatingAdmissionPolicy"} {
		matches := func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name }
		assert.False(t, slices.ContainsFunc(before, matches), name)
		assert.True(t, slices.ContainsFunc(after, matches), name)
	}
}

func TestOnlyThoseWhoUseSecretsMayReadThem(t *testing.T) {
	t.Parallel()
	rights := tenantRights(t, render(t, everyComponent, `fission: {version: "1.27"}`))
	assert.ElementsMatch(t,
		slices.Concat(may("executor", "secrets", "get", "list", "watch"), may("keda", "secrets", "get"), may("fetcher", "secrets", "get"), may("builder", "secrets", "get")),
		slices.DeleteFunc(rights, func(right string) bool { return !strings.HasSuffix(right, " secrets") }))
}

func TestTenantSecretFollowsTheVersion(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	for values, want := range map[string]config.TenantSecret{
		`{version: "1.24"}`: config.TenantSecretNone,
		`{version: "1.24", internalAuth: {copyMaster: true}}`: config.TenantSecretMaster,
		`{version: next}`:    config.TenantSecretKeys,
		`{version: v1.27.0}`: config.TenantSecretKeys,
		`{version: "1.27", internalAuth: {enabled: false}}`: config.TenantSecretNone,
	} {
		assert.Equal(t, want, loadConfig(t, render(t, "fission: "+values)).InternalAuth.TenantSecret, values)
	}
}

func TestRightsOutsideTenantsOnFission127(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	fission := unique("fission")
	c := confine(t, everyComponent, `{fission: {version: "1.27"}, clusterWideWatch: {enabled: true}}`, "fissionNamespace: "+fission)
	const leases = "leases.coordination.k8s.io"
	for _, tc := range []struct {
		component, request string
		want               bool
	}{
		{"executor", "create " + leases + " " + fission, true},
		{"executor", "update " + leases + " " + fission + "/fission-executor", true},
		{"keda", "update " + leases + " " + fission + "/fission-mqt-keda-scaler", true},
		{"executor", "update " + leases + " " + fission + "/fission-timer", false},
		{"executor", "create " + leases + " " + c.Namespace, false},
		{"router", "create " + leases + " " + fission, false},
		{"executor", "watch events", true},
		{"executor", "watch replicasets.apps", true},
		{"executor", "watch secrets", false},
		{"router", "watch endpointslices.discovery.k8s.io", true},
		{"kubewatcher", "watch events", false},
	} {
		assert.Equal(t, tc.want, allowed(t, cluster.Account{Namespace: fission, Name: "fission-" + tc.component}, tc.request), "%+v", tc)
	}
}

func TestRouterReachesTheFunctionNamespaceFromFission126(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	for version, want := range map[string][]string{"1.25": {"default"}, "1.26": {"default", "pods"}, "next": {"default", "pods"}} {
		loaded := loadConfig(t, render(t, "functionNamespace: pods", "fission: {version: "+version+"}"))
		require.Equal(t, want, loaded.AccessNamespaces("default", "router"), version)
	}
}
