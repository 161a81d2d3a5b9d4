package injection_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	// The API server calls webhooks in the order of their configurations' names.
	beforeOurs, afterOurs = "a-", "z-"

	putsProxyFirst = `
- {op: add, path: /spec/containers/0, value: {name: proxy, image: proxy, securityContext:
    {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}}
`
	namesProxyAsDefault = `
- {op: add, path: /metadata/annotations, value: {kubectl.kubernetes.io/default-container: proxy}}
`
	replacesLists = `
- {op: add, path: /spec/containers/0/env, value: [{name: THEIRS, value: kept}]}
- {op: add, path: /spec/containers/0/volumeMounts, value: []}
- {op: add, path: /spec/initContainers, value: []}
`
	changesImageAndUser = `
- {op: replace, path: /spec/initContainers/0/image, value: mirror.example.com/nsregistry}
- {op: add, path: /spec/initContainers/0/env, value: [{name: THEIRS, value: kept}]}
- {op: add, path: /spec/containers/0/securityContext/runAsUser, value: 7}
`
)

// addWebhook has another mutating webhook apply a JSON patch, given as YAML, to the
// pods with the labels that it returns.
func (in install) addWebhook(t *testing.T, name, patch string) (selected map[string]string) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(patch + "- {op: add, path: /metadata/labels/patched, value: 'true'}"))
	require.NoError(t, err)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if assert.NoError(t, json.NewDecoder(r.Body).Decode(&review)) {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, Patch: encoded, PatchType: new(admissionv1.PatchTypeJSONPatch),
			}
			assert.NoError(t, json.NewEncoder(w).Encode(review))
		}
	}))
	t.Cleanup(server.Close)

	selected = map[string]string{"webhook": name}
	configurations := in.Cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	_, err = configurations.Create(t.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "other.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: selected},
		}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, configurations.Delete(context.WithoutCancel(t.Context()), name, metav1.DeleteOptions{}))
	})
	return selected
}

// admittedBeside returns a router's pod as it leaves both our webhook and another.
func (in install) admittedBeside(t *testing.T, name, patch string) (created *corev1.Pod) {
	t.Helper()
	pod := podAs(t, "fission-router")
	pod.Labels = in.addWebhook(t, name, patch)
	in.Await("both webhooks to admit the pod", func() (err error) {
		if created, err = in.create(in.FissionNamespace, pod); err == nil && created.Labels["patched"] == "" {
			return errors.New("the other webhook is not in force")
		}
		return err
	})
	return created
}

func hasEnv(container corev1.Container, name string) bool {
	return slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name })
}

func TestTheComponentIsInjectedWhateverOtherWebhooksDo(t *testing.T) {
	in := newInstall(t, newPlane(t), sidecarValues)
	in.Serve(in.listen)

	for name, patch := range map[string]string{
		beforeOurs + "proxy":         putsProxyFirst,
		beforeOurs + "default-proxy": putsProxyFirst + namesProxyAsDefault,
		afterOurs + "proxy":          putsProxyFirst,
		afterOurs + "default-proxy":  putsProxyFirst + namesProxyAsDefault,
		afterOurs + "lists":          replacesLists,
	} {
		t.Run(name, func(t *testing.T) {
			pod := in.admittedBeside(t, name, patch).Spec
			require.Len(t, pod.InitContainers, 1)
			for _, container := range pod.Containers {
				mounted := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == "nsregistry-sidecar" })
				assert.Equal(t, container.Name == "component", hasEnv(container, "KUBECONFIG"), container.Name)
				assert.Equal(t, container.Name == "component", mounted, container.Name)
			}
		})
	}

	t.Run("a later webhook's changes to the sidecar stay", func(t *testing.T) {
		sidecar := in.admittedBeside(t, afterOurs+"mirror", changesImageAndUser).Spec.InitContainers[0]
		assert.Equal(t, "mirror.example.com/nsregistry", sidecar.Image)
		assert.True(t, hasEnv(sidecar, "THEIRS"))
		assert.True(t, hasEnv(sidecar, "NSREGISTRY_ADDRESS"))
		assert.Equal(t, new(int64(7)), sidecar.SecurityContext.RunAsUser)
	})
}
