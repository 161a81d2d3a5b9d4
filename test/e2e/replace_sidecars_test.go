package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const routerDeployment = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: fission-router}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: router}
spec:
  selector: {matchLabels: {svc: router}}
  template:
    metadata: {labels: {svc: router}}
    spec: {serviceAccountName: fission-router, containers: [{name: router, image: fission-bundle}]}
`

// routerPod has a finalizer, so that the test can see in what state it was deleted.
const routerPod = `
apiVersion: v1
kind: Pod
metadata: {name: router-%[1]s, labels: {svc: router, pod-template-hash: abc}, finalizers: [example.com/wait]}
spec:
  serviceAccountName: fission-router
  initContainers: [{name: nsregistry, image: "nsregistry:%[1]s"}]
  containers: [{name: router, image: fission-bundle}]
`

// The test plays the ReplicaSet and the kubelet. test/fission counts the calls that real routers lose.
func TestAnOldRouterServesUntilItsSuccessorIsReady(t *testing.T) {
	cluster.SkipIfShort(t)
	in := dedicated(t, cluster.Options{NoAudit: true, NoControllers: true}).
		Install(t, rig.Options{Values: `{fission: {version: "1.27"}, injection: {enabled: true}, image: {tag: v2}}`})
	client, ctx := in.Cluster.Client, t.Context()
	pods := client.CoreV1().Pods(in.FissionNamespace)
	require.NoError(t, client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, in.Name, metav1.DeleteOptions{}))
	apply := func(manifest string) {
		objects, err := cluster.Parse([]byte(manifest))
		require.NoError(t, err)
		in.Await("the API server to forget the webhook", func() error { return in.Cluster.Apply(ctx, in.FissionNamespace, objects) })
	}
	markReady := func(name string) {
		_, err := pods.Patch(ctx, name, types.MergePatchType, []byte(`{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`), metav1.PatchOptions{}, "status")
		require.NoError(t, err)
	}
	run := func(code int) (rig.Result, *corev1.Pod) {
		result := cliRunner{t: t}.exits(code, slices.Concat([]string{"replace-sidecars", "--timeout=1s", "--kubeconfig=" + in.Cluster.Kubeconfig}, in.Flags())...)
		old, err := pods.Get(ctx, "router-v1", metav1.GetOptions{})
		require.NoError(t, err)
		return result, old
	}
	deployExecutor(t, in, "1.27.0", in.Static, "static")
	apply(routerDeployment)
	_, err := client.AppsV1().Deployments(in.FissionNamespace).
		Patch(ctx, "router", types.MergePatchType, []byte(`{"status": {"observedGeneration": 100}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	apply(fmt.Sprintf(routerPod, "v1"))
	markReady("router-v1")

	_, old := run(1)
	assert.Equal(t, map[string]string{"svc": "router", "pod-template-hash": "retiring"}, old.Labels)
	require.Len(t, old.OwnerReferences, 1)
	assert.Equal(t, "Deployment", old.OwnerReferences[0].Kind)

	apply(fmt.Sprintf(routerPod, "v2"))
	result, old := run(1)
	assert.Contains(t, result.Stderr, "Wait for the routers to be ready")
	assert.Equal(t, "router", old.Labels["svc"])
	assert.Nil(t, old.DeletionTimestamp)

	markReady("router-v2")
	_, old = run(0)
	assert.Equal(t, "retiring", old.Labels["svc"])
	assert.NotNil(t, old.DeletionTimestamp)
}
