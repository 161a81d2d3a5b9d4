package chart_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestUninstallIsRefusedWhileAPodFollowsTheRegistry(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	r := newRelease(t)
	const follower = `
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  initContainers: [{name: nsregistry, image: nsregistry, env: [{name: NSREGISTRY_ADDRESS, value: "%s.%s.svc:9090"}]}]
  containers: [{name: router, image: fission}]
`
	apply(t, r.fissionNamespace, fmt.Sprintf(follower, "ours", r.name, r.namespace))
	apply(t, r.fissionNamespace, fmt.Sprintf(follower, "anothers", "other", r.namespace))
	hook := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{"name": r.name, "status": "uninstalling"}}}
	awaitRefusal := func(want bool) {
		await(t, "the policy to see the pods", func() bool {
			_, err := plane.Client.CoreV1().ConfigMaps(r.namespace).Create(t.Context(), hook, metav1.CreateOptions{DryRun: dryRun})
			return want == apierrors.IsForbidden(err)
		})
	}

	r.helm(t, "install")
	awaitRefusal(true)
	refusal := helm(t, "uninstall", r.name, "--namespace", r.namespace)
	assert.NotZero(t, refusal.Code)
	assert.Contains(t, refusal.Stderr, "nsregistry eject")
	// Helm upgrades no release that it has marked as being uninstalled.
	r.helm(t, "upgrade")
	r.helm(t, "uninstall", "--no-hooks")

	r.helm(t, "install")
	awaitRefusal(true)
	require.NoError(t, plane.Client.CoreV1().Pods(r.fissionNamespace).Delete(t.Context(), "ours", metav1.DeleteOptions{}))
	awaitRefusal(false)
	r.helm(t, "uninstall")
}

func TestRegistryHasAPriorityClass(t *testing.T) {
	objects := render(t)
	class := get[schedulingv1.PriorityClass](t, objects, "PriorityClass", "")
	assert.Equal(t, class.Name, get[appsv1.Deployment](t, objects, "Deployment", "").Spec.Template.Spec.PriorityClassName)

	objects = render(t, "priorityClassName: mine")
	assert.Error(t, objects.Get("PriorityClass", "", class))
	assert.Equal(t, "mine", get[appsv1.Deployment](t, objects, "Deployment", "").Spec.Template.Spec.PriorityClassName)
}
