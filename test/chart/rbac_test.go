package chart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

const everyComponent = `components:
  canaryconfig: {enabled: true}
  kafka: {enabled: true}
  keda: {enabled: true}
  kubewatcher: {enabled: true}
  timer: {enabled: true}
`

// allowed asks the API server about "VERB RESOURCE[.GROUP] [NAMESPACE/NAME]".
func allowed(t *testing.T, who cluster.Account, request string) bool {
	t.Helper()
	words := append(strings.Fields(request), "")
	resource := schema.ParseGroupResource(words[1])
	action := authorizationv1.ResourceAttributes{Verb: words[0], Group: resource.Group, Resource: resource.Resource}
	action.Namespace, action.Name, _ = strings.Cut(words[2], "/")
	ok, err := plane.Allowed(t.Context(), who.User(), action)
	require.NoError(t, err)
	return ok
}

func TestRegistryHasLeastPrivilege(t *testing.T) {
	t.Parallel()
	c := confine(t)
	const roles = "clusterroles.rbac.authorization.k8s.io"
	for request, want := range map[string]bool{
		"bind " + roles + " a/" + c.RoleName("executor"):  true,
		"bind " + roles + " a/" + c.RoleName("timer"):     false,
		"bind " + roles + " a/" + c.RoleName("operator"):  false,
		"bind " + roles + " a/" + c.Name:                  false,
		"bind " + roles + " a/admin":                      false,
		"escalate " + roles + " /" + c.RoleName("router"): false,

		"create clusterrolebindings.rbac.authorization.k8s.io": false,
		"get secrets registry":                                 false,
		"list secrets":                                         false,
		"patch namespaces":                                     false,
		"delete namespaces":                                    false,
		"create events default":                                true,
		"create events kube-system":                            false,

		"update leases.coordination.k8s.io registry/" + c.Name:    true,
		"update leases.coordination.k8s.io registry/other":        false,
		"update leases.coordination.k8s.io kube-system/" + c.Name: false,

		// With no profile configured, to prune the last one.
		"list resourcequotas":                        true,
		"delete limitranges a":                       true,
		"delete networkpolicies.networking.k8s.io a": true,
	} {
		assert.Equal(t, want, allowed(t, cluster.Account{Namespace: c.Namespace, Name: c.Name}, request), request)
	}
}

func TestByDefaultFissionReadsOnlyItsOwnKindsAndEndpointSlicesClusterWide(t *testing.T) {
	t.Parallel()
	objects := render(t, everyComponent, `fission: {version: "1.27"}`)
	want := []string{"nsregistry", "nsregistry-cli-viewer", "nsregistry-cli-operator", "nsregistry-storagesvc"}
	for _, component := range []string{"buildermgr", "canaryconfig", "executor", "kafka", "keda", "kubewatcher", "router", "timer"} {
		name := "nsregistry-" + component + "-watch"
		want = append(want, name)
		var others []string
		rules := get[rbacv1.ClusterRole](t, objects, "ClusterRole", name).Rules
		require.NotEmpty(t, rules, component)
		for _, rule := range rules {
			assert.Equal(t, []string{"list", "watch"}, rule.Verbs, component)
			if !slices.Equal(rule.APIGroups, []string{"fission.io"}) {
				others = append(others, rule.Resources...)
			}
		}
		assert.Equal(t, map[string][]string{"router": {"endpointslices"}}[component], others, component)
	}
	var bindings []string
	for _, object := range objects {
		if object.GetKind() == "ClusterRoleBinding" {
			bindings = append(bindings, object.GetName())
		}
	}
	assert.ElementsMatch(t, want, bindings)
	assert.Equal(t,
		[]rbacv1.PolicyRule{{APIGroups: []string{"fission.io"}, Resources: []string{"packages"}, Verbs: []string{"list"}}},
		get[rbacv1.ClusterRole](t, objects, "ClusterRole", "nsregistry-storagesvc").Rules)
	assert.Equal(t, []rbacv1.Subject{account("fission", "fission-storagesvc")},
		get[rbacv1.ClusterRoleBinding](t, objects, "ClusterRoleBinding", "nsregistry-storagesvc").Subjects)
}

func TestClusterWideWatchNeverCoversSecretsOrConfigMaps(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	fission := unique("fission")
	confine(t, everyComponent, fmt.Sprintf(`
fissionNamespace: %s
clusterWideWatch: {enabled: true}
components:
  router:
    extraRules: [{apiGroups: ["", fission.io], resources: ["*", secrets], verbs: [list, watch]}]
`, fission))

	for component, kind := range map[string]string{
		"buildermgr": "packages.fission.io", "executor": "deployments.apps", "router": "httptriggers.fission.io",
		"canaryconfig": "canaryconfigs.fission.io", "kafka": "messagequeuetriggers.fission.io",
		"keda": "messagequeuetriggers.fission.io", "kubewatcher": "jobs.batch", "timer": "timetriggers.fission.io",
	} {
		who := cluster.Account{Namespace: fission, Name: "fission-" + component}
		for _, verb := range []string{"list", "watch"} {
			assert.True(t, allowed(t, who, verb+" "+kind), "%s: %s %s", component, verb, kind)
			assert.False(t, allowed(t, who, verb+" secrets"), component)
			assert.False(t, allowed(t, who, verb+" configmaps"), component)
		}
		assert.False(t, allowed(t, who, "delete "+kind), component)
	}
}

func TestViewerReadsAndOperatorActs(t *testing.T) {
	t.Parallel()
	objects := render(t)
	for role, verbs := range map[string][]string{
		"nsregistry-viewer":   {"get", "list", "watch"},
		"nsregistry-operator": {"get", "list", "watch", "update"},
	} {
		want := []rbacv1.PolicyRule{{APIGroups: []string{"nsregistry.fission.io"}, Resources: []string{"namespaces"}, Verbs: verbs}}
		assert.Equal(t, want, get[rbacv1.ClusterRole](t, objects, "ClusterRole", role).Rules)
	}
}
