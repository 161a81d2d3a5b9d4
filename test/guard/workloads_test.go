package guard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestOnlyFissionSaysWhereAFunctionsCallsGo(t *testing.T) {
	in := plane.Install(t, rig.Options{Values: "tenantGuard: {mode: enforce}"})
	tenant := in.Tenant("a")
	config := rest.CopyConfig(plane.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "executor", Groups: []string{"system:masters", "system:serviceaccounts:" + in.FissionNamespace}}
	executor, others := kubernetes.NewForConfigOrDie(config).CoreV1(), plane.Client.CoreV1()

	t.Run("by a pod", func(t *testing.T) {
		const refusal = "svcHost: tells Fission where"
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: rig.Labels{"functionUid": "own"}, Annotations: map[string]string{"svcHost": "10.0.0.1:8888"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "none"}}},
		}
		_, err := others.Pods(tenant).Create(t.Context(), pod, metav1.CreateOptions{})
		require.ErrorContains(t, err, refusal)
		_, err = executor.Pods(tenant).Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
		patch := func(metadata string) error {
			_, err := others.Pods(tenant).Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"metadata":`+metadata+`}`), metav1.PatchOptions{})
			return err
		}
		assert.ErrorContains(t, patch(`{"annotations":{"svcHost":"10.0.0.2:8888"}}`), refusal)
		assert.ErrorContains(t, patch(`{"labels":{"functionUid":"other"}}`), refusal)
		assert.ErrorContains(t, patch(`{"labels":{"functionNamespace":"other"}}`), refusal)
		assert.NoError(t, patch(`{"labels":{"team":"a"}}`))
		require.NoError(t, patch(`{"labels":{"functionUid":null},"annotations":{"svcHost":null}}`))
		require.NoError(t, patch(`{"annotations":{"svcHost":"10.0.0.2:8888"}}`))
		assert.ErrorContains(t, patch(`{"labels":{"functionUid":"own"}}`), refusal, "in two steps")
	})

	t.Run("by a Service", func(t *testing.T) {
		create := func(name string, spec corev1.ServiceSpec) error {
			_, err := others.Services(tenant).Create(t.Context(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
			return err
		}
		elsewhere := corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "function.other.svc.cluster.local"}
		for _, name := range []string{"newdeploy-f-a-0a1b-0123456789ab", "container-f-a-0a1b-0123456789ab", "istio-f-" + tenant} {
			assert.ErrorContains(t, create(name, elsewhere), "ExternalName another name", name)
			assert.NoError(t, create(name, corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}), name)
		}
		assert.NoError(t, create("container-registry", elsewhere))
	})
}
