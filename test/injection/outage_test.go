package injection_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// checkRetriesRefused plays the ReplicaSets' controller. test/fission measures the real one.
func checkRetriesRefused(t *testing.T, in install) {
	t.Helper()
	_, refusal := in.create(in.FissionNamespace, podAs(t, "fission-router"))
	require.Error(t, refusal)
	sets, labels := in.Cluster.Client.AppsV1().ReplicaSets(in.FissionNamespace), map[string]string{"svc": "router"}
	versions := map[string]string{}
	for name, message := range map[string]string{"refused": refusal.Error(), "over-quota": "exceeded quota"} {
		set, err := sets.Create(t.Context(), &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podAs(t, "fission-router").Spec},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		set.Status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Message: message, LastTransitionTime: metav1.NewTime(time.Unix(1, 0)),
		}}
		set, err = sets.UpdateStatus(t.Context(), set, metav1.UpdateOptions{})
		require.NoError(t, err)
		versions[name] = set.ResourceVersion
	}
	touched := func(name string) bool {
		set, err := sets.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		return set.ResourceVersion != versions[name]
	}

	in.Serve(in.listen)
	in.Await("a write to the refused ReplicaSet", func() error {
		if !touched("refused") {
			return errors.New("there was none")
		}
		return nil
	})
	assert.False(t, touched("over-quota"))

	config, err := in.Cluster.ConfigFor(t.Context(), in.Account)
	require.NoError(t, err)
	_, err = kubernetes.NewForConfigOrDie(config).AppsV1().ReplicaSets(in.FissionNamespace).
		Patch(t.Context(), "over-quota", types.MergePatchType, []byte(`{"metadata": {"labels": {"svc": "other"}}}`), metav1.PatchOptions{}, "status")
	assert.ErrorContains(t, err, "nothing of a ReplicaSet but its status")
}

func checkProbePassesWhileNotReady(t *testing.T, in install) {
	t.Helper()
	var deployment appsv1.Deployment
	require.NoError(t, in.Manifest.Get("Deployment", in.Name, &deployment))
	registry := in.NewRegistry(in.listen)
	registry.Start()
	in.Await("the pod's readiness probe to pass", func() error {
		_, err := registry.Get(deployment.Spec.Template.Spec.Containers[0].ReadinessProbe.HTTPGet.Path)
		return err
	})
	_, err := registry.Get("/readyz")
	assert.Error(t, err)
}
