package sidecar

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestARestartLosesNothingAndCarriesOutWhatItMissed(t *testing.T) {
	cluster.SkipIfShort(t)
	in, sidecar, executor := running(t, "executor", noTimeouts)
	stays, leaves := in.Tenant("stays"), in.Tenant("leaves")
	create(t, "Function", stays, leaves)
	createPool(t, stays, leaves)
	in.AwaitActive(stays, leaves)
	executor.awaitServing("Function", stays, true)
	executor.awaitServing("Function", leaves, true)
	before := in.Condition(stays)

	sidecar.Kill()
	in.Unlabel(leaves)
	in.AwaitPhase(leaves, rig.Deregistering)
	comes := in.Tenant("comes")
	create(t, "Function", comes)
	sidecar.Restart() // The component goes on with the kubeconfig that it read before.

	in.AwaitRemoved(leaves)
	assert.False(t, executor.serving("Function", leaves))
	assert.Empty(t, pools(t, leaves))
	executor.awaitKnows(leaves, false)
	in.AwaitActive(comes)
	executor.awaitServing("Function", comes, true)

	assert.Zero(t, executor.lost(stays))
	assert.Len(t, pools(t, stays), 1)
	assert.Equal(t, before, in.Condition(stays))
	assert.Equal(t, sidecar.Pod, in.AwaitSubscribers(1)[0].GetInstance())
}

// An informer lists again if a watch ends within a second and without an event, and
// Fission then takes every tenant on afresh. A streamed list's own events do not count.
func TestAWatchOfFissionTenantsHasAnEventAfterItsStreamedList(t *testing.T) {
	in, sidecar, _ := running(t, "executor")
	in.AwaitActive(in.Static)
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()

	events, err := dynamic.NewForConfigOrDie(sidecar.Config()).Resource(fission.FissionTenants).Watch(ctx, metav1.ListOptions{
		SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, AllowWatchBookmarks: true,
	})
	require.NoError(t, err)
	defer events.Stop()

	for _, want := range []watch.EventType{watch.Added, watch.Bookmark, watch.Bookmark} {
		assert.Equal(t, want, (<-events.ResultChan()).Type)
	}
}

// An informer that does not stream its list calls its handlers before it watches.
func TestAListInATenantCountsThoughItOvertakesTheWatchOfFissionTenants(t *testing.T) {
	in := install(t, "router")
	in.Serve()
	api, ctx := dynamic.NewForConfigOrDie(in.StartSidecar("router").Config()), t.Context()
	functions, err := api.Resource(fission.Functions).Watch(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	defer functions.Stop()
	tenants, err := api.Resource(fission.FissionTenants).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	require.Len(t, tenants.Items, 1)

	listed := make(chan error, 1)
	go func() {
		_, err := api.Resource(fission.Functions).Namespace(in.Static).List(ctx, metav1.ListOptions{})
		listed <- err
	}()
	_, err = api.Resource(fission.Functions).List(ctx, metav1.ListOptions{}) // It gives that list a head start.
	require.NoError(t, err)
	events, err := api.Resource(fission.FissionTenants).Watch(ctx, metav1.ListOptions{ResourceVersion: tenants.GetResourceVersion()})
	require.NoError(t, err)
	defer events.Stop()

	require.NoError(t, <-listed)
	in.AwaitActive(in.Static)
}

func TestARemovalThatEndedWithoutTheSidecarStillReachesTheComponent(t *testing.T) {
	cluster.SkipIfShort(t)
	in, sidecar, timer := running(t, "timer", "removal: {timeout: 1s}")
	tenant := in.Tenant("a")
	create(t, "TimeTrigger", tenant)
	timer.awaitServing("TimeTrigger", tenant, true)

	sidecar.Kill()
	in.Unlabel(tenant)
	in.AwaitRemoved(tenant)
	sidecar.Restart()

	timer.awaitServing("TimeTrigger", tenant, false)
	timer.awaitKnows(tenant, false)
	assert.Zero(t, timer.lost(in.Static))
}

func TestARestartOfBothWaitsForNoOldWatch(t *testing.T) {
	cluster.SkipIfShort(t)
	in, sidecar, executor := running(t, "executor", noTimeouts)
	_, err := executor.manager.GetCache().GetInformer(t.Context(), &appsv1.Deployment{}) // as a cached read would
	require.NoError(t, err)

	sidecar.Kill()
	executor.stop()
	sidecar.Start()
	await(t, "the sidecar to listen", func() bool { return isStale(t, sidecar) })
	executor = start(t, sidecar, "executor")
	assert.True(t, executor.knows(in.Marker()))
}

func TestARestartedSidecarFailsItsProbeUntilTheCachesAreCurrent(t *testing.T) {
	in := install(t, "router", noTimeouts)
	registry := in.Serve()
	sidecar := in.StartSidecar("router")
	router, other := start(t, sidecar, "router"), start(t, in.StartSidecar("router"), "router")
	other.awaitKnows(in.Static, true)
	router.awaitKnows(in.Static, true)
	in.AwaitActive(in.Static)

	sidecar.Kill()
	tenant := in.Unlabelled("a")
	create(t, "Function", tenant)
	in.Label(tenant)
	in.AwaitActive(tenant)
	registry.Kill()
	sidecar.Start()
	await(t, "the probe to fail", func() bool { return isStale(t, sidecar) })

	registry.Restart()
	sidecar.AwaitReady()
	assert.True(t, router.knows(tenant))
}

// isStale reports whether the sidecar answers its probe, and fails it.
func isStale(t *testing.T, sidecar *rig.Sidecar) bool {
	t.Helper()
	err := proxy.Probe(t.Context(), sidecar.Kubeconfig)
	return err != nil && strings.Contains(err.Error(), "caches are stale: the component has not watched")
}

func TestLosingTheRegistryTakesNothingAway(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, "router")
	registry := in.Serve()
	router := start(t, in.StartSidecar("router"), "router")
	tenant := in.Tenant("a")
	in.AwaitActive(tenant)

	registry.Kill()
	create(t, "Function", tenant)
	router.awaitServing("Function", tenant, true)
	registry.Restart()
	assert.True(t, router.knows(in.Marker()))
	assert.Zero(t, router.lost(tenant))
}

// createPool makes a Deployment that is marked as the executor marks its own.
func createPool(t *testing.T, namespaces ...string) {
	t.Helper()
	labels := map[string]string{"executorType": "poolmgr"}
	for _, namespace := range namespaces {
		_, err := shared.Client.AppsV1().Deployments(namespace).Create(t.Context(), &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "pool", Labels: labels, Annotations: map[string]string{"executorInstanceId": "old"}},
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "runtime", Image: "runtime"}}},
				},
			},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
}

func pools(t *testing.T, namespace string) []appsv1.Deployment {
	t.Helper()
	deployments, err := shared.Client.AppsV1().Deployments(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return deployments.Items
}
