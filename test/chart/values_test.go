package chart_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func podOf(t *testing.T, objects cluster.Objects) corev1.PodTemplateSpec {
	t.Helper()
	return get[appsv1.Deployment](t, objects, "Deployment", "").Spec.Template
}

// loadConfig reads the rendered file and environment as the registry does.
func loadConfig(t *testing.T, objects cluster.Objects) config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(get[corev1.ConfigMap](t, objects, "ConfigMap", "nsregistry").Data["config.yaml"]), 0o600))
	env := map[string]string{}
	for _, variable := range podOf(t, objects).Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	loaded, err := config.Load(path, func(name string) string { return env[name] })
	require.NoError(t, err)
	return loaded
}

func TestDefaultValuesAreTheRegistrysDefaults(t *testing.T) {
	t.Parallel()
	assert.Equal(t, config.Default(), loadConfig(t, render(t)))
}

func TestEveryRoleThatTheRegistryBindsIsRendered(t *testing.T) {
	t.Parallel()
	objects := render(t, everyComponent, `
components:
  buildermgr: {enabled: false}
  kafka: null
  indexer:
    serviceAccount: indexer
    extraRules: [{apiGroups: [fission.io], resources: [functions], verbs: [list]}]
`)
	roles := config.DefaultInstall().RoleNames(loadConfig(t, objects))
	assert.Contains(t, roles, "nsregistry-indexer")
	assert.NotContains(t, roles, "nsregistry-buildermgr")
	assert.NotContains(t, roles, "nsregistry-kafka")
	for _, role := range roles {
		assert.NotEmpty(t, get[rbacv1.ClusterRole](t, objects, "ClusterRole", role).Rules, role)
	}
	var bindable []string
	for _, rule := range get[rbacv1.ClusterRole](t, objects, "ClusterRole", "nsregistry").Rules {
		bindable = append(bindable, rule.ResourceNames...)
	}
	assert.ElementsMatch(t, roles, bindable)
}

func TestIsolationCoversEveryProfile(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	const (
		isolation = "tenantIsolation: {enabled: true}"
		large     = "profiles: [{name: large, selector: tier=large, quota: {pods: 100, requests.memory: 20000000000}}]"
	)
	for name, values := range map[string][]string{
		"alone":                   {isolation},
		"with the standard quota": {isolation, large, "standardQuota: {enabled: true}"},
		"with a profile for some": {isolation, large},
		"with a profile for all":  {isolation, "profiles: [{name: all, quota: standard}]"},
	} {
		t.Run(name, func(t *testing.T) {
			loaded := loadConfig(t, render(t, values...))
			for _, tier := range []string{"small", "large"} {
				profile := loaded.ProfileFor("team-a", map[string]string{"fission.io/managed": "true", "tier": tier})
				require.NotNil(t, profile, tier)
				assert.Len(t, profile.NetworkPolicies, 1, tier)
			}
		})
	}
}

func TestChangedConfigRestartsThePods(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	before := podOf(t, render(t))
	assert.Equal(t, before, podOf(t, render(t)))
	assert.NotEqual(t, before, podOf(t, render(t, "selector: team")))
}

func TestTwoReleasesShareNoObject(t *testing.T) {
	t.Parallel()
	values := []string{everyComponent, everyMonitor, everyFeature, "injection: {enabled: true}", "clusterWideWatch: {enabled: true}"}
	second, err := cluster.Render(t.Context(), cluster.Chart{Release: "second", Values: values})
	require.NoError(t, err)
	seen := map[[3]string]bool{}
	for _, object := range append(render(t, values...), second...) {
		key := [3]string{object.GetKind(), object.GetNamespace(), object.GetName()}
		assert.False(t, seen[key], key)
		seen[key] = true
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	annotated := func(apiVersion, kind, annotation string) string {
		return "profiles: [{name: a, objects: [{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: x, annotations: {" + annotation + "}}}]}]"
	}
	object := func(version, kind, rest string) string {
		return "profiles: [{name: a, objects: [{apiVersion: " + version + ", kind: " + kind + ", metadata: {name: a}, " + rest + "}]}]"
	}
	for values, cause := range map[string]string{
		"replicas: 3":                                        "replicas",
		"replicaCount: two":                                  "replicaCount",
		`selector: " "`:                                      "selector",
		"staticNamespaces: [Team_A]":                         "staticNamespaces",
		"staticNamespaces: []":                               "staticNamespaces",
		"functionNamespace: a' || true":                      "functionNamespace",
		"removal: {grace: 30}":                               "grace",
		"removal: {strategy: never}":                         "track-only",
		"components: {ruoter: {enabled: false}}":             "ruoter",
		"components: {router: {podNamespace: other}}":        "podNamespace",
		"components: {viewer: {serviceAccount: a}}":          "components.viewer: that name is reserved",
		"profiles: [{name: a, qouta: {pods: 1}}]":            "qouta",
		"profiles: [{name: a, quota: {limits.memory: 2GB}}]": "limits.memory",
		"standardQuota: {overrides: {QUOTA_POD: 1}}":         "QUOTA_PODS",
		"tls: {mode: none}":                                  "certManager",
		"tls: {mode: secret}":                                "needs tls.secretName",
		"tls: {mode: secret, secretName: mine}":              "--set-file tls.ca",
		"tls: {secretName: mine}":                            "only with tls.mode=secret",
		"tls: {mode: certManager}":                           "needs tls.certManager.issuerRef.name",

		`selector: "tier in (a"`:                      "is not a label selector",
		`selector: "a=b,"`:                            "is not a label selector",
		`fission: {version: "1.28"}`:                  "use one of 1.22, 1.23, 1.24, 1.25, 1.26, 1.27",
		"fission: {version: latest}":                  "use one of 1.22",
		`fission: {version: ""}`:                      "say which Fission you run, as with --set fission.version=1.27: it is one of 1.22",
		"tenantGuard: {ingress: {tlsSecrets: [a]}}":   "only with tenantGuard.ingress.enabled=true",
		"injection: {enabled: true, mode: sidecar}":   "injection.mode=sidecar needs Fission 1.27",
		"fission: {internalAuth: {copyMaster: true}}": "only for Fission from 1.23 and before 1.27",
		"ensureNamespace: {labels: {tier: [a]}}":      "only with ensureNamespace.prefix",
		`ensureNamespace: {prefix: "a') || ('"}`:      "prefix",
		"leaderElection: {lease: 1s}":                 "lease",

		object("v1", "Secret", ""):                                "list a source Secret under copies",
		object("v1", "SECRET", ""):                                "list a source Secret under copies",
		object("v1", "Pod", ""):                                   "runs pods",
		object("rbac.authorization.k8s.io/v1", "ClusterRole", ""): "is cluster-scoped",
		object("v1", `"*"`, ""):                                   "kind",

		object("v1", "Service", "status: {}"): "objects[0].status: belongs to the object's controller",
		"profiles: [{name: a, objects: [{apiVersion: v1, kind: Service, metadata: {name: x, namespace: b}}]}]": "objects[0].metadata.namespace: a template's",

		annotated("v1", "ConfigMap", "nsregistry.fission.io/prune: false"):                               "must be text: put it in quotes",
		annotated("v1", "ConfigMap", "nsregistry.fission.io/purne: 'false'"):                             "those are nsregistry.fission.io/prune and",
		annotated("v1", "ConfigMap", "nsregistry.fission.io/sync: never"):                                `annotations[nsregistry.fission.io/sync]: must be "once"`,
		annotated("rbac.authorization.k8s.io/v1", "RoleBinding", "nsregistry.fission.io/sync: once"):     "a RoleBinding is never kept",
		annotated("rbac.authorization.k8s.io/v1", "RoleBinding", "nsregistry.fission.io/prune: 'false'"): "a RoleBinding is never kept",

		object("rbac.authorization.k8s.io/v1", "RoleBinding", `roleRef: {kind: ClusterRole, name: "${labels.role}"}`): "bind roles only by name",

		object("v1", "ConfigMap", `data: {a: "${team}"}`):                                          "objects[0]: ${team} is not a variable",
		"profiles: [{name: a, copies: [{kind: Secret, name: a, as: B}]}]":                          "copies/0/as",
		"profiles: [{name: a, copies: [{kind: Secret, name: a, keys: [a/b]}]}]":                    "copies/0/keys/0",
		"profiles: [{name: a, copies: [{kind: Secret, name: a}, {kind: Secret, name: b, as: a}]}]": "copies[1]: the registry already makes Secret/a",
		"profiles: [{name: a, copies: [{kind: Secret, name: fission-internal-auth, as: a}]}]":      "Fission's own keys",
		"profiles: [{name: a, selector: tier, namespaceLabels: {tier: a}}]":                        "namespaceLabels[tier]: a selector or a variable reads",
		"profiles: [{name: a, namespaceLabels: {a: not valid}}]":                                   "is not a label's value",
		"profiles: [{name: a, namespaceAnnotations: {nsregistry.fission.io/a: b}}]":                "this key is reserved",

		"profiles: [{name: a, copies: [{kind: Secret, name: nsregistry-tls}]}]":                    "the registry's private key",
		"extraEnv: [{name: FISSION_RESOURCE_NAMESPACES, value: a}]":                                "set the value staticNamespaces",
		"{standardQuota: {enabled: true}, profiles: [{name: all, quota: {pods: 1}}]}":              `profile "all" has no selector`,
		"{standardQuota: {enabled: true}, profiles: [{name: standard, selector: a=b}]}":            `two are named "standard"`,
		"components: {buildermgr: null, executor: null, router: null}":                             "enable at least one",
		"{fissionNamespace: other, tls: {mode: certManager, certManager: {issuerRef: {name: a}}}}": "use a ClusterIssuer",
	} {
		_, err := cluster.Render(t.Context(), cluster.Chart{Values: []string{values}})
		assert.ErrorContains(t, err, cause, values)
	}

	_, err := cluster.Render(t.Context(), cluster.Chart{Release: "2nd"})
	assert.ErrorContains(t, err, "start it with a letter")
}
