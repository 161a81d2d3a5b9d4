package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestPromiseOnlyOurs(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{Values: `profiles: [{name: small, quota: {pods: "5"}}]`})
	a, kube := in.Unlabelled("a"), in.Cluster.Client
	binding := foreignBinding(t, in, a, "developers")
	quota, err := kube.CoreV1().ResourceQuotas(a).Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "theirs"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("9")}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	in.Label(a)
	in.AwaitActive(a)
	require.Contains(t, in.Objects(a), "resourcequotas "+a+"/"+in.Name)

	namespace, err := kube.CoreV1().Namespaces().Get(t.Context(), a, metav1.GetOptions{})
	require.NoError(t, err)
	require.Empty(t, namespace.Finalizers)
	require.Equal(t, []corev1.FinalizerName{corev1.FinalizerKubernetes}, namespace.Spec.Finalizers)

	registry.Restart()
	in.Unlabel(a)
	in.AwaitRemoved(a)

	bindings, err := kube.RbacV1().RoleBindings(a).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Equal(t, []rbacv1.RoleBinding{*binding}, bindings.Items)
	quotas, err := kube.CoreV1().ResourceQuotas(a).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, quotas.Items, 1)
	require.Equal(t, quota.UID, quotas.Items[0].UID)
	// The admission policy would have refused these, but none was even tried.
	for _, write := range in.Writes(time.Time{}) {
		require.NotContains(t, []string{binding.Name, quota.Name}, write.Name, write)
	}
}

func TestAStoppedRegistryBlocksNoDeletion(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	a := in.Marker()
	registry.Kill()

	in.Delete(a)

	registry.Restart()
	for _, s := range subscribers.All() {
		s.AwaitDropped(a)
	}
}

func TestAHandMadeAccountIsUsedAndSurvives(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	a := in.Unlabelled("a")
	accounts := in.Cluster.Client.CoreV1().ServiceAccounts(a)
	handMade, err := accounts.Create(t.Context(), &corev1.ServiceAccount{
		ObjectMeta:       metav1.ObjectMeta{Name: "fission-fetcher"},
		ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry-login"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	in.Label(a)
	in.AwaitActive(a)
	require.NoError(t, in.Cluster.AwaitRBAC(t.Context()))
	allowed, err := mayUse(t.Context(), in, cluster.Account{Namespace: a, Name: handMade.Name}, a, "packages")
	require.NoError(t, err)
	require.True(t, allowed)
	in.Unlabel(a)
	in.AwaitRemoved(a)

	after, err := accounts.Get(t.Context(), handMade.Name, metav1.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, handMade, after)
}

func TestTwoInstallsShareATenant(t *testing.T) {
	cluster.SkipIfShort(t)
	first, _, _ := running(t, rig.Options{})
	second := shared(t).Install(t, rig.Options{})
	second.Serve()
	subscribers := second.SubscribeAll()
	a := first.Marker()
	second.Label(a)
	second.AwaitActive(a)

	first.Unlabel(a)
	first.AwaitRemoved(a)

	awaitAccessObjects(second, a)
	second.AwaitActive(a)
	require.NotContains(t, subscribers.Router.Ops(a), rig.Remove)
}
