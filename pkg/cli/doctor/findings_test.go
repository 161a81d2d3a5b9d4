package doctor_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// component stands in for one Deployment of Fission's chart, and its pod.
type component struct {
	name, image, chart string
	// env is NAME=VALUE; a value that starts with @ names a Secret.
	env     []string
	sidecar bool
	// sidecarTag is the registry's own unless it is set.
	sidecarTag string
	// misinjected puts a proxy first in the pod, and gives it the component's KUBECONFIG.
	misinjected bool
}

func (c component) create(t *testing.T, plane *cluster.Cluster, namespace string) {
	t.Helper()
	container := corev1.Container{Name: c.name, Image: c.image, Command: []string{"/fission-bundle"}}
	for _, entry := range c.env {
		var variable corev1.EnvVar
		variable.Name, variable.Value, _ = strings.Cut(entry, "=")
		if secret, ok := strings.CutPrefix(variable.Value, "@"); ok {
			ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: "secret"}
			variable.Value, variable.ValueFrom = "", &corev1.EnvVarSource{SecretKeyRef: ref}
		}
		container.Env = append(container.Env, variable)
	}
	meta := metav1.ObjectMeta{Name: c.name, Labels: map[string]string{"svc": c.name, "chart": c.chart}}
	spec := corev1.PodSpec{ServiceAccountName: "fission-" + c.name, Containers: []corev1.Container{container}}
	require.NoError(t, plane.EnsureAccount(t.Context(), cluster.Account{Namespace: namespace, Name: spec.ServiceAccountName}))
	_, err := plane.Client.AppsV1().Deployments(namespace).Create(t.Context(), &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	if c.sidecar {
		spec.InitContainers = []corev1.Container{{Name: "nsregistry", Image: "mirror.example.com:5000/nsregistry:" + cmp.Or(c.sidecarTag, "v2")}}
		if c.misinjected {
			spec.Containers = []corev1.Container{{Name: "proxy", Image: "proxy"}, container}
		}
		spec.Containers[0].Env = append(spec.Containers[0].Env, corev1.EnvVar{Name: "KUBECONFIG", Value: "/kubeconfig"})
	}
	_, err = plane.Client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	require.NoError(t, err)
}

// examine installs the chart beside the components, in a namespace of their own.
func examine(t *testing.T, plane *cluster.Cluster, name, values string, components ...component) doctor.Report {
	t.Helper()
	// The pods come first, as no webhook answers here.
	for _, c := range components {
		c.create(t, plane, name)
	}
	objects, err := cluster.Render(t.Context(), cluster.Chart{Release: name, Namespace: name, Values: []string{"fissionNamespace: " + name, "image: {tag: v2}", values}})
	require.NoError(t, err)
	require.NoError(t, plane.Apply(t.Context(), name, objects))
	require.NoError(t, plane.AwaitRBAC(t.Context()))
	admin, err := (&cli.Kubeconfig{File: plane.Kubeconfig}).Load()
	require.NoError(t, err)
	deployed, err := admin.Find(t.Context(), remote.Target{Name: name})
	require.NoError(t, err)
	report, err := doctor.Examine(t.Context(), admin.Client, doctor.Options{Install: deployed.Install, Deployed: deployed})
	require.NoError(t, err)
	return report
}

func TestFindings(t *testing.T) {
	cluster.SkipIfShort(t)
	plane := cluster.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	const (
		stock    = "fission: {version: '1.27'}\ninjection: {enabled: true}"
		adopt    = "ADOPT_EXISTING_RESOURCES=true"
		master   = "FISSION_INTERNAL_AUTH_SECRET=@fission-internal-auth"
		embedded = "NSREGISTRY_ADDRESS=nsregistry:9090"
	)
	executor := func(tag string, env ...string) component {
		return component{name: "executor", image: "example.com:5000/fission-bundle:" + tag, env: env, sidecar: tag == "v1.27.0"}
	}
	onMain := []component{executor("v1.27.0", adopt, master, "CLUSTER_DOMAIN=cluster.local"), {name: "router", image: "bundle:v1.27.0", sidecar: true}}
	onMain[0].chart = "fission-all-1.27.0"
	// Each finding is "RESULT TOPIC: a part of its problem or fix".
	for i, tc := range []struct {
		name, values string
		components   []component
		findings     []string
	}{
		{"stock Fission as the docs say", stock, []component{executor("v1.27.0", adopt, master, "FISSION_TENANCY_MODE=static")}, nil},
		{
			"pods from before the webhook", stock,
			[]component{executor("v1.27.0", adopt, master), {name: "router", image: "bundle:v1.27.0"}, {name: "storagesvc", image: "bundle:v1.27.0"}},
			[]string{"wrong injection: rollout restart deployment/router", "wrong injection: deletes the tenants' archives"},
		},
		{
			"a storagesvc that nothing injects", "{}", []component{executor("v1.22.0", embedded), {name: "storagesvc", image: "bundle:v1.22.0"}},
			[]string{"wrong injection: archivePruner.enabled=false", "warning functionRoute: On Fission 1.22"},
		},
		{
			"a sidecar from before an upgrade", stock,
			[]component{executor("v1.27.0", adopt, master), {name: "router", image: "bundle:v1.27.0", sidecar: true, sidecarTag: "v1"}},
			[]string{"warning oldSidecars: another version: router"},
		},
		{
			"a list of namespaces beside the registry", stock, []component{executor("v1.27.0", adopt, master, "FISSION_RESOURCE_NAMESPACES=default,a")},
			[]string{"warning values: the master in a,"},
		},
		{
			"a pod whose proxy was taken for the component", stock,
			[]component{{name: "router", image: "bundle:v1.27.0", sidecar: true, misinjected: true}},
			[]string{"wrong injection: has no KUBECONFIG"},
		},
		{
			"Fission's other values", stock,
			[]component{
				executor("v1.27.0", "FISSION_INTERNAL_AUTH_SECRET=@other", "FINALIZER_ENABLED=true", "SERVICEACCOUNT_CHECK_ENABLED=true",
					"FISSION_TENANCY_MODE=dynamic", "LEADER_ELECTION_ENABLED=true", "FISSION_FUNCTION_NAMESPACE=pods", "FISSION_DEFAULT_NAMESPACE=main"),
				{name: "timer", image: "bundle:v1.27.0"},
			},
			[]string{
				"warning values: components.timer.enabled=true", "wrong values: adoptExistingResources=true", "wrong values: finalizerEnabled=false",
				"warning values: serviceAccountCheck.enabled=false", "wrong values: tenancy.mode=static", "warning values: maxSurge=0",
				`wrong values: functionNamespace is "pods"`, "warning values: staticNamespaces", "wrong internalAuth: secretName=other",
			},
		},
		{
			"KEDA as Fission's chart runs it", stock, []component{executor("v1.27.0", adopt, master), {name: "keda", image: "bundle:v1.27.0"}},
			[]string{"warning internalAuth: mqt_keda.enabled=false"},
		},
		{
			"KEDA offered to tenants", stock + "\ncomponents: {keda: {enabled: true}}",
			[]component{executor("v1.27.0", adopt, master), {name: "keda", image: "bundle:v1.27.0", sidecar: true}},
			[]string{"wrong internalAuth: answers every message with 401"},
		},
		{
			"internalAuth off in Fission alone", stock, []component{executor("v1.27.0", adopt)},
			[]string{"wrong internalAuth: internalAuth.enabled=false", "warning functionRoute: internal port"},
		},
		{
			"1.22 by its chart's label", "{}", []component{{name: "executor", image: "patched:latest", chart: "fission-all-1.22.0", env: []string{embedded}}},
			[]string{"warning functionRoute: On Fission 1.22"},
		},
		{
			"a newer Fission than declared", "{}", []component{executor("v1.25.0-patched", master)},
			[]string{"wrong version: fission.version=1.25", "warning injection: injection.enabled=true", "wrong internalAuth: copyMaster=true"},
		},
		{"Fission's main branch", strings.Replace(stock, "1.27", "next", 1), onMain, nil},
		{"Fission's main branch with the rights of the last release", stock, onMain, []string{"wrong version: fission.version=next"}},
		{
			"an unknown Fission", `fission: {version: "1.27"}`, []component{executor("v1.28.0", master, embedded)},
			[]string{"wrong version: from 1.22 to 1.27"},
		},
		{
			"copyMaster", `fission: {version: "1.24", internalAuth: {copyMaster: true}}`, []component{executor("latest", master, embedded)},
			[]string{"warning version: it is 1.24", "warning copyMaster: sign as any part"},
		},
		{
			"no Fission and no policy", "admissionPolicy: {enabled: false}", nil,
			[]string{"warning fission: Install Fission", "warning functionRoute: /fission-function/", "warning admissionPolicy: admissionPolicy.enabled=true"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := examine(t, plane, fmt.Sprint("case-", i), tc.values, tc.components...)
			report.Findings = slices.DeleteFunc(report.Findings, func(f doctor.Finding) bool { return f.Topic == doctor.TopicIsolation })
			require.Len(t, report.Findings, len(tc.findings))
			for j, finding := range report.Findings {
				kind, text, _ := strings.Cut(tc.findings[j], ": ")
				assert.Equal(t, kind, fmt.Sprint(finding.Result, " ", finding.Topic))
				assert.Contains(t, finding.Problem+finding.Fix, text)
			}
		})
	}
}

func TestIsolationIsGreenOnlyIfNothingIsLoosened(t *testing.T) {
	cluster.SkipIfShort(t)
	plane := cluster.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	executor := component{name: "executor", image: "bundle:v1.27.0", sidecar: true, env: []string{"ADOPT_EXISTING_RESOURCES=true", "FISSION_INTERNAL_AUTH_SECRET=@fission-internal-auth"}}
	installs := 0
	check := func(values, opens string) {
		t.Helper()
		installs++
		report := examine(t, plane, fmt.Sprint("case-", installs), `{fission: {version: "1.27"}, injection: {enabled: true}, tenantIsolation: {functions: true}, `+values+"}", executor)
		if opens == "" {
			assert.Equal(t, doctor.OK, report.Isolation, report.Findings)
			return
		}
		assert.Equal(t, doctor.Warning, report.Isolation, values)
		require.Len(t, report.Findings, 1, values)
		assert.Contains(t, report.Findings[0].Problem, opens)
	}
	check("", "")
	check("tenantGuard: {mode: warn}", "refuses nothing")
	check("tenantGuard: {routes: {pathPrefix: /}}", "Tenants own no routes")
	check(`tenantGuard: {topicPrefix: ""}`, "shared Kafka account")
	check("tenantGuard: {exempt: legacy}", "match legacy")
	check("tenantGuard: {ingress: {enabled: true, annotations: [rewrite-target]}}", "rewrite-target")
	check("tenantIsolation: {functions: false}", "No NetworkPolicy covers")

	for _, plugin := range []struct{ name, opens string }{{"kube-flannel-ds", "does not enforce NetworkPolicies"}, {"calico-node", ""}} {
		daemonSet, err := cluster.Parse(fmt.Appendf(nil, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: none}]}}}}`, plugin.name))
		require.NoError(t, err)
		require.NoError(t, plane.Apply(t.Context(), "kube-system", daemonSet))
		check("", plugin.opens)
	}
}
