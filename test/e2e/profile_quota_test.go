package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// quotaAwaitCounted waits until the quota controller has counted every resource
// of the tenant's quota, which is when admission starts to enforce it.
func quotaAwaitCounted(t *testing.T, in *rig.Install, tenant string) (quota *corev1.ResourceQuota) {
	t.Helper()
	in.NeedControllers()
	in.Await("the quota of "+tenant+" to be counted", func() (err error) {
		quota, err = in.Cluster.Client.CoreV1().ResourceQuotas(tenant).Get(t.Context(), in.Name, metav1.GetOptions{})
		if err == nil && len(quota.Status.Used) < len(quota.Spec.Hard) {
			return fmt.Errorf("it has counted only %v", quota.Status.Used)
		}
		return err
	})
	return quota
}

func TestAPodWithoutResourcesIsAdmittedUnderAMemoryQuota(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: "profiles: [{name: all, quota: {requests.memory: 64Mi, limits.memory: 256Mi}}]"})
	a := in.Marker()
	quotaAwaitCounted(t, in, a)

	var pod *corev1.Pod
	// Admission learns of the quota and the account from caches.
	in.Await("a function's pod to be admitted", func() (err error) {
		pod, err = in.Cluster.Client.CoreV1().Pods(a).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "function"},
			Spec: corev1.PodSpec{
				ServiceAccountName: fission.FetcherAccount,
				Containers:         []corev1.Container{{Name: "runtime", Image: "runtime"}, {Name: "fetcher", Image: "fetcher"}},
			},
		}, metav1.CreateOptions{})
		return err
	})

	for _, container := range pod.Spec.Containers {
		assert.Equal(t, "32Mi", container.Resources.Requests.Memory().String())
		assert.Equal(t, "128Mi", container.Resources.Limits.Memory().String(), "the usual 512Mi would not fit")
	}
}

func TestTheStandardQuotaRefusesATwentyFirstFunction(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: "standardQuota: {enabled: true, overrides: {QUOTA_PODS: 7}}"})
	a := in.Marker()
	assert.Equal(t, "7", quotaAwaitCounted(t, in, a).Spec.Hard.Pods().String())
	client, err := dynamic.NewForConfig(in.Cluster.Config)
	require.NoError(t, err)
	create := func(number int, options metav1.CreateOptions) error {
		var function unstructured.Unstructured
		function.SetAPIVersion("fission.io/v1")
		function.SetKind("Function")
		function.SetName(fmt.Sprintf("function-%d", number))
		_, err := client.Resource(cluster.FissionResource("Function")).Namespace(a).Create(t.Context(), &function, options)
		return err
	}

	for number := range 20 {
		in.Await("a Function within the quota", func() error { return create(number, metav1.CreateOptions{}) })
	}
	in.Await("admission to see the quota used up", func() error {
		if create(20, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}) == nil {
			return errors.New("it would admit another")
		}
		return nil
	})

	assert.ErrorContains(t, create(20, metav1.CreateOptions{}), "exceeded quota: "+in.Name+", requested: count/functions.fission.io=1, used: count/functions.fission.io=20")
}
