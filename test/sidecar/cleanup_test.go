package sidecar

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// The executor deletes each listed workload that bears the ID of an earlier instance.
func TestTheExecutorsCleanupFindsOnlyOrphans(t *testing.T) {
	in, sidecar, executor := running(t, "executor")
	tenant, uids := in.Marker(), map[string]string{}
	for _, kind := range []string{"Function", "Environment"} {
		create(t, kind, tenant)
		owner, err := dynamic.NewForConfigOrDie(shared.Config).Resource(cluster.FissionResource(kind)).Namespace(tenant).Get(t.Context(), "one", metav1.GetOptions{})
		require.NoError(t, err)
		uids[kind] = string(owner.GetUID())
		executor.awaitServing(kind, tenant, true)
	}
	ofFunction := func(namespace, uid, executorType string) map[string]string {
		return map[string]string{"executorType": executorType, "functionNamespace": namespace, "functionUid": uid, "managed": "false"}
	}
	ofPool := func(uid string) map[string]string {
		return map[string]string{"executorType": "poolmgr", "environmentNamespace": tenant, "environmentUid": uid, "managed": "true"}
	}
	cases := map[string]struct {
		labels          map[string]string
		unready, orphan bool
	}{
		"warm":                {labels: ofFunction(tenant, uids["Function"], "poolmgr")},
		"starting-in-pool":    {labels: ofPool(uids["Environment"]), unready: true},
		"owner-unknown":       {labels: ofFunction("elsewhere", "gone", "poolmgr")},
		"function-gone":       {labels: ofFunction(tenant, "gone", "poolmgr"), orphan: true},
		"environment-gone":    {labels: ofPool("gone"), orphan: true},
		"other-executor-type": {labels: ofFunction(tenant, uids["Function"], "newdeploy"), orphan: true},
		"specialized-unready": {labels: ofFunction(tenant, uids["Function"], "poolmgr"), unready: true, orphan: true},
	}
	pods := shared.Client.CoreV1().Pods(tenant)
	for name, c := range cases {
		pod, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: c.labels, Annotations: map[string]string{"executorInstanceId": "old", "svcHost": "kept"}},
			Spec:       corev1.PodSpec{ServiceAccountName: "fission-fetcher", Containers: []corev1.Container{{Name: "runtime", Image: "runtime"}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "runtime", Ready: !c.unready}}
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
		require.NoError(t, err)
	}

	listed, err := kubernetes.NewForConfigOrDie(sidecar.Config()).CoreV1().Pods(tenant).List(t.Context(), metav1.ListOptions{LabelSelector: "executorType"})
	require.NoError(t, err)
	require.Len(t, listed.Items, len(cases))
	for _, pod := range listed.Items {
		want := map[string]string{"svcHost": "kept"}
		if cases[pod.Name].orphan {
			want["executorInstanceId"] = "old"
		}
		assert.Equal(t, want, pod.Annotations, pod.Name)
		assert.Len(t, pod.Spec.Containers, 1)
	}
}
