package doctor_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestChartGrantsExactlyWhatDoctorChecks(t *testing.T) {
	for name, values := range map[string]string{
		"defaults":        "{}",
		"more components": "{components: {timer: {enabled: true}, keda: {enabled: true}}, standardQuota: {enabled: true}}",
		"keys":            `fission: {version: "1.27", internalAuth: {secretName: master}}`,
		"the master":      `fission: {version: "1.23", internalAuth: {copyMaster: true}}`,
		"injection":       `{fission: {version: "1.27"}, injection: {enabled: true}}`,
		"a console":       "ensureNamespace: {prefix: user-}",
		"templates and copies": `
profiles:
  - name: a
    copies: [{kind: Secret, name: pull}, {kind: ConfigMap, name: ca}]
    objects:
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: edit}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: own}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}}
      - {apiVersion: example.com/v1, kind: Policy, metadata: {name: a}}
      - {apiVersion: example.com/v1, kind: Gateway, metadata: {name: a}}
      - {apiVersion: v1, kind: Endpoints, metadata: {name: a}}
`,
	} {
		t.Run(name, func(t *testing.T) {
			install := config.Install{Name: "reg", Namespace: "ops", FissionNamespace: "fission"}
			manifest, err := cluster.Render(t.Context(), cluster.Chart{Release: install.Name, Namespace: install.Namespace, Values: []string{values}})
			require.NoError(t, err)
			var configMap corev1.ConfigMap
			require.NoError(t, manifest.Get("ConfigMap", install.Name, &configMap))
			cfg, err := config.Parse("config.yaml", []byte(configMap.Data["config.yaml"]), os.Getenv)
			require.NoError(t, err)

			needs := doctor.Needs(cfg, install)
			if manifest.Get("MutatingWebhookConfiguration", "", &metav1.PartialObjectMetadata{}) == nil {
				needs = append(needs, doctor.WebhookNeeds(install)...)
			}
			var needed []string
			for _, need := range needs {
				needed = append(needed, describe(need.Permission, need.Namespace))
			}
			for _, role := range install.RoleNames(cfg) {
				assert.NoError(t, manifest.Get("ClusterRole", role, &rbacv1.ClusterRole{}))
				// Not for serving, but for doctor itself when it runs as the registry.
				needed = append(needed, describe(kube.Permission{Verb: "get", Group: rbacv1.GroupName, Resource: "clusterroles", Name: role}, ""))
			}
			granted := grantedTo(t, manifest, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: install.Namespace, Name: install.Name})
			slices.Sort(needed)
			slices.Sort(granted)
			assert.Equal(t, strings.Join(slices.Compact(needed), "\n"), strings.Join(slices.Compact(granted), "\n"))
		})
	}
}

func describe(permission kube.Permission, namespace string) string {
	return fmt.Sprintf("%s in %s", permission, cmp.Or(namespace, "all namespaces"))
}

// grantedTo follows each binding of the subject, and spells out its role's rules.
func grantedTo(t *testing.T, manifest cluster.Objects, subject rbacv1.Subject) []string {
	t.Helper()
	var granted []string
	for _, object := range manifest {
		if !strings.HasSuffix(object.GetKind(), "RoleBinding") {
			continue
		}
		// The namespaced types have all the fields that matter in the cluster-wide ones.
		var (
			binding rbacv1.RoleBinding
			role    rbacv1.Role
		)
		require.NoError(t, cluster.Objects{object}.Get(object.GetKind(), "", &binding))
		if !slices.Contains(binding.Subjects, subject) {
			continue
		}
		require.NoError(t, manifest.Get(binding.RoleRef.Kind, binding.RoleRef.Name, &role))
		for _, rule := range role.Rules {
			require.Empty(t, rule.NonResourceURLs)
			for _, permission := range expand(rule) {
				granted = append(granted, describe(permission, binding.Namespace))
			}
		}
	}
	return granted
}

func expand(rule rbacv1.PolicyRule) []kube.Permission {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	var permissions []kube.Permission
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, name := range names {
				for _, verb := range rule.Verbs {
					permissions = append(permissions, kube.Permission{Verb: verb, Group: group, Resource: resource, Name: name})
				}
			}
		}
	}
	return permissions
}
