package injection_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func render(t *testing.T, values ...string) (cluster.Objects, admissionv1.MutatingWebhookConfiguration, corev1.Container) {
	t.Helper()
	objects, err := cluster.Render(t.Context(), cluster.Chart{Values: append([]string{sidecarValues}, values...)})
	require.NoError(t, err)
	var webhook admissionv1.MutatingWebhookConfiguration
	require.NoError(t, objects.Get("MutatingWebhookConfiguration", "nsregistry", &webhook))
	var deployment appsv1.Deployment
	require.NoError(t, objects.Get("Deployment", "nsregistry", &deployment))
	return objects, webhook, deployment.Spec.Template.Spec.Containers[0]
}

func TestInjectionCanBeTurnedOff(t *testing.T) {
	objects, err := cluster.Render(t.Context(), cluster.Chart{Values: []string{"injection: {enabled: false}"}})
	require.NoError(t, err)
	assert.Error(t, objects.Get("MutatingWebhookConfiguration", "", new(admissionv1.MutatingWebhookConfiguration)))
}

func TestWebhookAndPodsGetTheCAOfEachTLSMode(t *testing.T) {
	cluster.SkipIfShort(t)
	const ca = `"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"`
	const certManager = "tls: {mode: certManager, certManager: {issuerRef: {name: issuer}}}"
	for name, values := range map[string][]string{
		"generated":               nil,
		"secret":                  {"tls: {mode: secret, secretName: own, ca: " + ca + "}"},
		"certManager with its CA": {certManager, "tls: {ca: " + ca + "}"},
	} {
		objects, webhook, registry := render(t, values...)
		var forPods corev1.ConfigMap
		require.NoError(t, objects.Get("ConfigMap", "nsregistry-ca", &forPods), name)
		assert.Contains(t, forPods.Data["ca.crt"], "BEGIN CERTIFICATE", name)
		assert.Equal(t, forPods.Data["ca.crt"], string(webhook.Webhooks[0].ClientConfig.CABundle), name)
		assert.Equal(t, map[string]string{"admissions.enforcer/disabled": "true"}, webhook.Annotations, "AKS must not edit it")
		assert.Contains(t, registry.Args, "--inject-ca-kind=configMap", name)
	}

	objects, webhook, registry := render(t, certManager)
	assert.Empty(t, webhook.Webhooks[0].ClientConfig.CABundle)
	assert.Equal(t, "fission/nsregistry", webhook.Annotations["cert-manager.io/inject-ca-from"])
	assert.NoError(t, objects.Get("Certificate", "nsregistry", new(unstructured.Unstructured)))
	assert.Contains(t, registry.Args, "--inject-ca-kind=secret")
}

func TestNetworkPolicyAdmitsTheAPIServerToTheWebhook(t *testing.T) {
	objects, _, registry := render(t)
	assert.Contains(t, registry.Args, "--webhook-listen=:9443")
	var policy networkingv1.NetworkPolicy
	require.NoError(t, objects.Get("NetworkPolicy", "nsregistry", &policy))
	assert.Contains(t, policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{
		Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(9443)), Protocol: new(corev1.ProtocolTCP)}},
	})
}

func TestRegistryCannotBeMadeToWaitForItsOwnWebhook(t *testing.T) {
	_, err := cluster.Render(t.Context(), cluster.Chart{Values: []string{sidecarValues, "storagesvc: {serviceAccount: nsregistry}"}})
	assert.ErrorContains(t, err, "would wait for their own webhook")
}
