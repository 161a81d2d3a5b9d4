package chart_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// serve runs the binary with all the arguments, variables, config and
// certificate that the chart renders, until one tenant is active.
func serve(t *testing.T, values string) (in *rig.Install, registry *rig.Registry, tenant string) {
	t.Helper()
	in = plane.Install(t, rig.Options{Values: values, TLS: true, LeaderElect: true})
	registry = in.Serve()
	in.SubscribeAll()
	tenant = in.Tenant("a")
	in.AwaitActive(tenant)
	return in, registry, tenant
}

func quotasIn(t *testing.T, namespace string) []corev1.ResourceQuota {
	t.Helper()
	list, err := plane.Client.CoreV1().ResourceQuotas(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return list.Items
}

func policiesIn(t *testing.T, namespace string) []networkingv1.NetworkPolicy {
	t.Helper()
	list, err := plane.Client.NetworkingV1().NetworkPolicies(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return list.Items
}

func TestRenderedRegistryServesAndRemovesATenant(t *testing.T) {
	t.Parallel()
	in, registry, tenant := serve(t, everyComponent)
	in.AwaitCondition(tenant, "Active")
	assert.True(t, allowed(t, in.ComponentAccount("executor"), "create deployments.apps "+tenant))
	assert.True(t, allowed(t, in.ComponentAccount("timer"), "get timetriggers.fission.io "+tenant))
	assert.False(t, allowed(t, in.ComponentAccount("router"), "get secrets "+tenant))
	assert.Empty(t, quotasIn(t, tenant))
	assert.Empty(t, policiesIn(t, tenant))

	container := podOf(t, in.Manifest).Spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		_, err := registry.Get(probe.HTTPGet.Path)
		assert.NoError(t, err)
	}

	in.Unlabel(tenant)
	in.AwaitRemoved(tenant)
	assert.Empty(t, in.Objects(tenant))
}

func TestStandardQuotaSwitch(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	in, _, tenant := serve(t, "standardQuota: {enabled: true, overrides: {QUOTA_PODS: 50}}")
	quotas := quotasIn(t, tenant)
	require.Len(t, quotas, 1)
	hard := map[corev1.ResourceName]string{}
	for name, quantity := range quotas[0].Spec.Hard {
		hard[name] = quantity.String()
	}
	assert.Equal(t, map[corev1.ResourceName]string{
		"count/functions.fission.io": "20", "count/packages.fission.io": "40", "count/httptriggers.fission.io": "20",
		"pods": "50", "requests.cpu": "1", "limits.cpu": "12", "requests.memory": "2Gi", "limits.memory": "24Gi",
		"secrets": "100", "configmaps": "100",
	}, hard)
	assert.Empty(t, policiesIn(t, tenant))

	in.AwaitActive(in.Static)
	assert.Empty(t, quotasIn(t, in.Static))
}

func TestTenantIsolationSwitch(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	in, _, tenant := serve(t, "tenantIsolation: {enabled: true}")
	policies := policiesIn(t, tenant)
	require.Len(t, policies, 1)
	assert.Equal(t, networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{
			{PodSelector: &metav1.LabelSelector{}},
			{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: in.FissionNamespace}}},
		}}},
	}, policies[0].Spec)
	assert.Empty(t, quotasIn(t, tenant))
}

func TestSwitchingTheLastProfileOffPrunesItsObjects(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	in, registry, tenant := serve(t, "{standardQuota: {enabled: true}, tenantIsolation: {enabled: true}}")
	require.Len(t, quotasIn(t, tenant), 1)
	require.Len(t, policiesIn(t, tenant), 1)

	in.Upgrade("{standardQuota: {enabled: false}, tenantIsolation: {enabled: false}}")
	require.NoError(t, registry.Stop())
	registry.Restart()
	in.Await("the profile's objects to go", func() error {
		if left := len(quotasIn(t, tenant)) + len(policiesIn(t, tenant)); left > 0 {
			return fmt.Errorf("%d are left", left)
		}
		return nil
	})
}

func TestPolicyAdmitsWhatPodNamespacesNeed(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	functions, builds := createNamespace(t, "functions", nil), createNamespace(t, "builds", nil)
	in, _, _ := serve(t, fmt.Sprintf("{staticNamespaces: [default], functionNamespace: %s, builderNamespace: %s}", functions, builds))
	in.AwaitActive("default")
	assert.True(t, allowed(t, cluster.Account{Namespace: functions, Name: "fission-fetcher"}, "get packages.fission.io default"))
	assert.True(t, allowed(t, cluster.Account{Namespace: builds, Name: "fission-builder"}, "get packages.fission.io default"))
	assert.True(t, allowed(t, in.ComponentAccount("executor"), "create deployments.apps "+functions))
}

// No kubelet runs here, so the tests above substitute paths and ports. This checks the originals.
func TestArgumentsMatchTheMountsAndPorts(t *testing.T) {
	t.Parallel()
	objects := render(t)
	pod := podOf(t, objects)
	container := pod.Spec.Containers[0]

	var offered []string
	for _, mount := range container.VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			switch {
			case volume.Name != mount.Name:
			case volume.Secret != nil:
				for key := range get[corev1.Secret](t, objects, "Secret", volume.Secret.SecretName).Data {
					offered = append(offered, path.Join(mount.MountPath, key))
				}
			case volume.ConfigMap != nil:
				for key := range get[corev1.ConfigMap](t, objects, "ConfigMap", volume.ConfigMap.Name).Data {
					offered = append(offered, path.Join(mount.MountPath, key))
				}
			}
		}
	}
	service := get[corev1.Service](t, objects, "Service", "nsregistry")
	assert.True(t, labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)))
	for _, servicePort := range service.Spec.Ports {
		for _, port := range container.Ports {
			if port.Name == servicePort.TargetPort.StrVal {
				offered = append(offered, fmt.Sprintf(":%d", port.ContainerPort))
			}
		}
	}

	var used []string
	for _, arg := range container.Args {
		if _, value, _ := strings.Cut(arg, "="); strings.HasPrefix(value, "/") || strings.HasPrefix(value, ":") {
			used = append(used, value)
		}
	}
	assert.ElementsMatch(t, offered, used)
}
