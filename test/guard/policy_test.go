package guard_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/audit"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestFieldsStayInTheTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	runCases(t, `{fission: {version: "1.27"}, components: {mcp: {enabled: true}}, tenantGuard: {routes: {pathPrefix: /}}}`, slices.Concat(fieldCases(), anyRouteCases))
}

func TestTheFieldsOfNextStayInTheTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	runCases(t, `{fission: {version: next}, components: {mcp: {enabled: true}}}`, nextCases())
}

func TestTheDefaultsOnTheOldestFissionWithKafka(t *testing.T) {
	cluster.SkipIfShort(t)
	runCases(t, `components: {kafka: {enabled: true}}`, defaultCases)
}

func TestRoutesByPath(t *testing.T) {
	cluster.SkipIfShort(t)
	runCases(t, `tenantGuard: {routes: {pathPrefix: "/${namespace}"}, ingress: `+ingressValues+`}`, slices.Concat(pathCases, ingressCases))
}

func TestRoutesByHost(t *testing.T) {
	cluster.SkipIfShort(t)
	runCases(t, `tenantGuard: {routes: {host: "${namespace}.example.com"}, ingress: {enabled: true}}`, hostCases)
}

// runCases creates each object under warn, audits them, and tries each again under enforce.
func runCases(t *testing.T, values string, cases []guardCase) {
	t.Helper()
	in := plane.Install(t, rig.Options{Values: values})
	in.Upgrade("tenantGuard: {mode: warn}")
	tenant, w := in.Tenant("a"), newWriter(t)

	var stored []*unstructured.Unstructured
	warned := map[string][]string{}
	for _, c := range cases {
		created, err := w.create(object(t, tenant, c.kind, c.spec))
		require.NoError(t, err)
		var fields []string
		for _, warning := range w.warnings {
			field, _, _ := strings.Cut(warning, ": ")
			fields = append(fields, field)
			warned[created.GetName()] = append(warned[created.GetName()], warning)
		}
		assert.Equal(t, c.refused, fields, "%s %s: %q", c.kind, c.spec, w.warnings)
		stored = append(stored, created)
	}

	audited := map[string][]string{}
	for _, f := range findings(t, in, audit.CheckGuard, tenant) {
		audited[f.Name] = append(audited[f.Name], f.Field+": "+f.Message)
	}
	assert.Equal(t, warned, audited, "the policies and audit must agree, to the word")

	in.Upgrade("tenantGuard: {mode: enforce}")
	for i, c := range cases {
		_, err := w.create(object(t, tenant, c.kind, c.spec))
		if c.refused == nil {
			assert.NoError(t, err, c.spec)
			continue
		}
		assert.True(t, apierrors.IsForbidden(err), "%s: %v", c.spec, err)
		assert.ErrorContains(t, err, c.refused[0]+": ", c.spec)

		old := stored[i]
		require.NoError(t, unstructured.SetNestedField(old.Object, "true", "metadata", "labels", "edited"))
		require.NoError(t, unstructured.SetNestedField(old.Object, "changed", "spec", "another"))
		_, err = w.update(old)
		assert.NoError(t, err, "an object that already breaks a rule can be updated: %s", c.spec)
		assert.NoError(t, w.resource(old).Delete(t.Context(), old.GetName(), metav1.DeleteOptions{}))
	}
}

func TestAnUpdateCannotReachFurther(t *testing.T) {
	cluster.SkipIfShort(t)
	in := plane.Install(t, rig.Options{Values: `tenantGuard: {mode: enforce, exempt: legacy}`})
	tenant, w := in.Unlabelled("a", rig.Labels{"legacy": "yes"}), newWriter(t)
	const privileged, ingress = "securityContext: {privileged: true}", ownRoute + "createingress: true, ingressconfig: "
	updates := []struct {
		kind, before, after string
		admitted            bool
	}{
		{"Function", "{}", "{secrets: [{name: a, namespace: x}]}", false},
		{"Function", "{secrets: [{name: a, namespace: x}]}", "{secrets: [{name: b, namespace: x}]}", false},
		{"Function", "{secrets: [{name: a, namespace: x}]}", "{secrets: [{name: a, namespace: z}]}", false},
		{"Function", "{secrets: [{name: a, namespace: x}]}", "{secrets: [{name: own}, {name: a, namespace: x}]}", true},
		{"Function", "{package: {packageref: {name: a, namespace: x}}}", "{package: {packageref: {name: a, namespace: x, resourceversion: v}}}", true},
		{"Function", "{podspec: {hostPID: true}}", "{podspec: {hostPID: true, hostIPC: true}}", false},
		{"Function", "{podspec: {containers: [{name: a, " + privileged + "}]}}", "{podspec: {containers: [{name: a, image: new, " + privileged + "}]}}", true},
		{"Function", "{podspec: {containers: [{name: a, " + privileged + "}]}}", "{podspec: {containers: [{name: b, " + privileged + "}]}}", false},
		{"KubernetesWatchTrigger", "{namespace: x}", `{namespace: ""}`, false},
		{"HTTPTrigger", "{relativeurl: /x}", "{relativeurl: /z}", false},
		{"HTTPTrigger", "{relativeurl: /x}", "{prefix: /x}", false},
		{"HTTPTrigger", "{relativeurl: /x, host: a}", "{relativeurl: /x}", false},
		{"HTTPTrigger", "{relativeurl: /x}", "{relativeurl: /x, createingress: true}", false},
		{"HTTPTrigger", "{relativeurl: /x}", "{relativeurl: /$NS/x}", true},
		{"HTTPTrigger", "{" + ingress + "{annotations: {a: b}, tls: c}}", "{method: POST, " + ingress + "{annotations: {a: b}, tls: c}}", true},
		{"HTTPTrigger", "{" + ingress + "{annotations: {a: b}}}", "{" + ingress + "{annotations: {a: c}}}", false},
		{"HTTPTrigger", "{" + ingress + "{tls: c}}", "{" + ingress + "{tls: d}}", false},
		{"MessageQueueTrigger", "{topic: x}", "{topic: x, errorTopic: x}", false},
		{"MessageQueueTrigger", "{topic: x, mqtkind: keda}", "{topic: x, mqtkind: fission}", false},
	}
	var stored []*unstructured.Unstructured
	for _, u := range updates {
		created, err := w.create(object(t, tenant, u.kind, u.before))
		require.NoError(t, err)
		stored = append(stored, created)
	}
	in.SetLabel(tenant, "legacy", "")
	awaitGuarded(t, w, tenant, true)

	for i, u := range updates {
		stored[i].Object["spec"] = object(t, tenant, u.kind, u.after).Object["spec"]
		_, err := w.update(stored[i])
		assert.Equal(t, u.admitted, err == nil, "%s to %s: %v", u.before, u.after, err)
	}
}

// awaitGuarded waits, because admission reads Namespaces from a cache.
func awaitGuarded(t *testing.T, w *writer, namespace string, want bool) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := w.create(object(t, namespace, "Package", "{environment: {namespace: other}}"))
		assert.Equal(c, want, apierrors.IsForbidden(err), "%s: %v", namespace, err)
		assert.Equal(c, want, err != nil)
	}, cluster.Patience, cluster.Patience/1000)
}

func TestAllButStaticAndExemptNamespacesAreGuarded(t *testing.T) {
	cluster.SkipIfShort(t)
	in, w := plane.Install(t, rig.Options{Values: `tenantGuard: {mode: enforce, exempt: "$NAME in (a,b),!legacy"}`}), newWriter(t)
	for namespace, guarded := range map[string]bool{
		in.Tenant("tenant"):     true,
		in.Unlabelled("future"): true,
		in.Static:               false,
		in.Unlabelled("exempt", rig.Labels{in.Name: "a"}):                  false,
		in.Unlabelled("legacy", rig.Labels{in.Name: "a", "legacy": "yes"}): true,
	} {
		awaitGuarded(t, w, namespace, guarded)
		if !guarded {
			assert.Empty(t, findings(t, in, audit.CheckGuard, namespace))
		}
	}
}

func TestTheChartEnforcesByDefaultAndRefusesBadSettings(t *testing.T) {
	objects, err := cluster.Render(t.Context(), cluster.Chart{})
	require.NoError(t, err)
	var actions []string
	for _, o := range objects {
		if found, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "validationActions"); strings.Contains(o.GetName(), "-guard-") {
			actions = append(actions, found...)
		}
	}
	assert.Equal(t, slices.Repeat([]string{"Deny"}, 9), actions)

	// Flux's substitution leaves the last of each.
	for _, settings := range []string{
		`routes: {pathPrefix: /fn/}`, `routes: {pathPrefix: "/{x}/${namespace}/"}`, `routes: {pathPrefix: //}`,
		`routes: {host: "*.${namespace}.example.com"}`, `routes: {host: .example.com}`,
		`topicPrefix: "${namespace}-"`, `topicPrefix: .`,
	} {
		_, err := cluster.Render(t.Context(), cluster.Chart{Values: []string{"tenantGuard: {" + settings + "}"}})
		assert.ErrorContains(t, err, "${namespace} once", settings)
		assert.ErrorContains(t, err, "write $${namespace}", settings)
	}
}
