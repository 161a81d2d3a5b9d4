package chart_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestComponentsMayBlockTheirOwnersDeletion(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	require.NoError(t, plane.InstallFissionKinds(t.Context()))
	in, _, tenant := serve(t, everyComponent)
	create := func(component, ownerKind string) error {
		config, err := plane.ConfigFor(t.Context(), in.ComponentAccount(component))
		require.NoError(t, err)
		deployment := get[appsv1.Deployment](t, in.Manifest, "Deployment", in.Name)
		deployment.ObjectMeta = metav1.ObjectMeta{Name: "workload", OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "fission.io/v1", Kind: ownerKind, Name: "owner", UID: "1", BlockOwnerDeletion: new(true)},
		}}
		_, err = kubernetes.NewForConfigOrDie(config).AppsV1().Deployments(tenant).Create(t.Context(), deployment, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	// The API server looks for new kinds only twice a minute.
	in.Await("an Environment to be accepted as an owner", func() error { return create("executor", "Environment") })
	assert.NoError(t, create("executor", "Function"))
	assert.NoError(t, create("buildermgr", "Environment"))
	assert.NoError(t, create("keda", "MessageQueueTrigger"))
	assert.ErrorContains(t, create("buildermgr", "Package"), "cannot set blockOwnerDeletion", "the plugin is off, so the test shows nothing")
}

// fissionAccounts is what Fission's chart renders in its default namespace.
const fissionAccounts = `
{{- range list "fission-fetcher" "fission-builder" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ . }}, namespace: {{ $.Values.defaultNamespace }}}
{{- end }}
`

func TestChartsInstallInEitherOrder(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	for _, fissionFirst := range []bool{false, true} {
		in := plane.Install(t, rig.Options{})
		installFission := func() {
			result := helm(t, "install", "fission", smallChart(t, fissionAccounts), "-n", in.FissionNamespace, "--set=defaultNamespace="+in.Static)
			require.Zero(t, result.Code, result.Stderr)
		}
		if fissionFirst {
			installFission()
		}
		in.Serve()
		in.AwaitRecord(in.Static, "to be provisioned", func(*rig.Record) bool {
			return allowed(t, in.ComponentAccount("router"), "get functions.fission.io "+in.Static)
		})
		if !fissionFirst {
			installFission()
		}
		in.SubscribeAll()
		in.AwaitActive(in.Static)
		assert.True(t, allowed(t, cluster.Account{Namespace: in.Static, Name: "fission-fetcher"}, "get packages.fission.io "+in.Static))
	}
}

// fissionBinding is named, as in Fission's chart, after the release.
const fissionBinding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}-executor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-executor}
`

func TestSubchartBesideFissionServes(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	namespace, static, parent := createNamespace(t, "fission", nil), createNamespace(t, "static", nil), parentChart(t, fissionBinding, chartDir)
	values := []string{"-n", namespace, "--set", plainSubchart, "--set", fmt.Sprintf(
		"nsregistry.fissionNamespace=%s,nsregistry.selector=%[1]s,nsregistry.conditionType=%[1]s,nsregistry.staticNamespaces={%s}", namespace, static)}
	result := helm(t, append([]string{"install", "fission", parent}, values...)...)
	require.Zero(t, result.Code, result.Stderr)
	// Fission's chart has this binding in each static namespace.
	apply(t, static, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: fission-executor}, roleRef: {kind: Role, name: fission-executor}}`)
	require.NoError(t, plane.AwaitRBAC(t.Context()))

	const name = "fission-nsregistry"
	pod := podOf(t, template(t, append([]string{"fission", parent}, values...)...)).Spec
	require.Contains(t, pod.Containers[0].Args, "--name="+name)
	kubeconfig, err := plane.KubeconfigFor(t.Context(), cluster.Account{Namespace: namespace, Name: pod.ServiceAccountName})
	require.NoError(t, err)
	configMap, err := plane.Client.CoreV1().ConfigMaps(namespace).Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	config, err := plane.Group.WriteFile("config.yaml", []byte(configMap.Data["config.yaml"]))
	require.NoError(t, err)
	address, err := proc.FreeAddress()
	require.NoError(t, err)
	registry, err := plane.Group.Start(proc.Command{
		Name: name, Path: rig.Binary(t, rig.RegistryProgram), Env: []string{"FISSION_RESOURCE_NAMESPACES=" + static},
		Args: []string{
			"serve", "--insecure", "--listen=" + address, "--http-listen=127.0.0.1:0", "--kubeconfig=" + kubeconfig, "--config=" + config,
			"--name=" + name, "--namespace=" + namespace, "--fission-namespace=" + namespace, "--condition-type=" + namespace,
		},
	})
	require.NoError(t, err)
	defer registry.Kill()
	for _, component := range rig.Required() {
		subscriber, err := client.New(client.Config{Component: component, Address: address, Insecure: true})
		require.NoError(t, err)
		accept := func(context.Context, client.Namespace) error { return nil }
		require.NoError(t, subscriber.Handle("", client.Handler{Add: accept, Remove: accept}))
		go func() { _ = subscriber.Run(t.Context()) }()
	}
	await(t, "the static tenant to be active", func() bool {
		tenant, err := plane.Client.CoreV1().Namespaces().Get(t.Context(), static, metav1.GetOptions{})
		return err == nil && len(tenant.Status.Conditions) == 1 && tenant.Status.Conditions[0].Status == corev1.ConditionTrue
	})
	assert.True(t, allowed(t, cluster.Account{Namespace: namespace, Name: "fission-executor"}, "create deployments.apps "+static))
}

func TestOverridesNameEveryObject(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	for values, want := range map[string]string{
		"nameOverride: tenants":                        "platform-tenants",
		"nameOverride: form":                           "platform",
		"{nameOverride: a, fullnameOverride: tenants}": "tenants",
	} {
		all := []string{everyComponent, everyMonitor, everyFeature, "{injection: {enabled: true}, tls: {mode: certManager, certManager: {issuerRef: {name: a}}}}"}
		named, err := cluster.Render(t.Context(), cluster.Chart{Release: want, Values: all})
		require.NoError(t, err)
		overridden, err := cluster.Render(t.Context(), cluster.Chart{Release: "platform", Values: append(all, values)})
		require.NoError(t, err)
		assert.Equal(t, named, overridden, values)
	}
}

func TestLeaseDoesNotQueueWithTheRegistrysWrites(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	c := confine(t)
	apply(t, "", fmt.Sprintf(`
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: %[2]s-small}
spec:
  priorityLevelConfiguration: {name: catch-all}
  matchingPrecedence: 500
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: %[1]s, name: %[2]s}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
`, c.Namespace, c.Name))
	config, err := plane.ConfigFor(t.Context(), cluster.Account{Namespace: c.Namespace, Name: c.Name})
	require.NoError(t, err)
	registry, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	goesTo := func(level, path string) bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+path, nil)
		require.NoError(t, err)
		response, err := registry.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		wanted, err := plane.Client.FlowcontrolV1().PriorityLevelConfigurations().Get(t.Context(), level, metav1.GetOptions{})
		require.NoError(t, err)
		return response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID) == string(wanted.UID)
	}
	await(t, "the small level to apply", func() bool { return goesTo("catch-all", "api/v1/namespaces/default") })
	assert.True(t, goesTo("leader-election", "apis/coordination.k8s.io/v1/namespaces/"+c.Namespace+"/leases/"+c.Name))
}

func TestPoliciesHaveNoTypeCheckWarning(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	path, err := cluster.Tool("kube-controller-manager")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	checker, err := plane.Group.Start(proc.Command{Name: "type-checker", Path: path, Args: []string{
		"--kubeconfig=" + plane.Kubeconfig, "--controllers=validatingadmissionpolicy-status-controller", "--secure-port=0", "--leader-elect=false",
	}})
	require.NoError(t, err)
	defer checker.Kill()

	c := confine(t, everyFeature, "{functionNamespace: default, selector: 'a>1,b notin (c),!d'}")
	var policies []admissionv1.ValidatingAdmissionPolicy
	await(t, "the policies to be type-checked", func() bool {
		list, err := plane.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().List(t.Context(), metav1.ListOptions{
			LabelSelector: "app.kubernetes.io/instance=" + c.Name,
		})
		require.NoError(t, err)
		policies = list.Items
		return !slices.ContainsFunc(policies, func(p admissionv1.ValidatingAdmissionPolicy) bool { return p.Status.ObservedGeneration == 0 })
	})
	require.NotEmpty(t, policies)
	for _, policy := range policies {
		assert.Empty(t, policy.Status.TypeChecking.ExpressionWarnings, policy.Name)
	}
}

func TestServiceMonitorSurvivesArgoCDsInstanceLabel(t *testing.T) {
	t.Parallel()
	objects := render(t, everyMonitor)
	service := get[corev1.Service](t, objects, "Service", "nsregistry")
	service.Labels["app.kubernetes.io/instance"] = "application"
	var monitor struct{ Selector metav1.LabelSelector }
	require.NoError(t, json.Unmarshal(specOf(t, objects, "ServiceMonitor"), &monitor))
	require.NotEmpty(t, monitor.Selector.MatchLabels)
	assert.Subset(t, service.Labels, monitor.Selector.MatchLabels)
}
