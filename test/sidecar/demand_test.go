package sidecar

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func (c *component) watchAllThatTheExecutorDoes() {
	for _, kind := range []client.Object{
		&corev1.Pod{}, &corev1.Service{}, &corev1.Event{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &corev1.Secret{}, &corev1.ConfigMap{},
	} {
		c.watch(kind)
	}
}

// watchedIn returns, sorted, the resources that the executor's account has watched in a namespace.
func watchedIn(t *testing.T, in *rig.Install, namespace string) (resources []string) {
	t.Helper()
	watches, err := shared.Audit(cluster.AuditQuery{User: in.ComponentAccount("executor").User(), Verbs: []string{"watch"}, Namespace: namespace})
	require.NoError(t, err)
	for _, request := range watches {
		if request.Code == http.StatusOK {
			resources = append(resources, request.Resource)
		}
	}
	slices.Sort(resources)
	return slices.Compact(resources)
}

func createFunctionWithSecret(t *testing.T, namespace string) {
	t.Helper()
	function := object("Function")
	function.SetName("one")
	function.Object["spec"] = map[string][]map[string]string{"secrets": {{"namespace": namespace, "name": "one"}}}
	_, err := dynamic.NewForConfigOrDie(shared.Config).Resource(cluster.FissionResource("Function")).Namespace(namespace).
		Create(t.Context(), function, metav1.CreateOptions{})
	require.NoError(t, err)
}

func TestATenantIsWatchedOnlyForWhatItsObjectsNeed(t *testing.T) {
	in, _, executor := running(t, "executor")
	executor.watchAllThatTheExecutorDoes()
	tenant := in.Marker()
	assert.Empty(t, watchedIn(t, in, tenant))

	since := time.Now()
	_, err := in.Admin.Resync(t.Context(), &nsregistryv1.ResyncRequest{})
	require.NoError(t, err)
	in.Marker()
	requests, err := shared.Audit(cluster.AuditQuery{User: in.ComponentAccount("executor").User(), Namespace: tenant, Since: since})
	require.NoError(t, err)
	assert.Empty(t, requests, "a resync of an empty tenant")

	awaitWatched := func(want ...string) {
		await(t, "watches of "+strings.Join(want, ", "), func() bool { return slices.Equal(want, watchedIn(t, in, tenant)) })
	}
	create(t, "Environment", tenant)
	awaitWatched("deployments", "events", "pods", "replicasets", "services")
	createFunctionWithSecret(t, tenant)
	awaitWatched("deployments", "events", "pods", "replicasets", "secrets", "services")
}

func TestATenantsFirstObjectWaitsForItsWorkloadsAndHoldsUpNoOther(t *testing.T) {
	in, sidecar, faults := withFaults(t, "executor")
	executor := start(t, sidecar, "executor")
	slow, healthy := in.Marker(), in.Marker()
	executor.watch(&appsv1.Deployment{})
	createPool(t, slow)

	hold := faults.Hold(requestsIn(slow))
	create(t, "Environment", slow)
	create(t, "Function", slow)
	hold.AwaitRequest()
	create(t, "Environment", healthy)
	executor.awaitServing("Environment", healthy, true)
	assert.False(t, executor.serving("Environment", slow))
	assert.False(t, executor.serving("Function", slow))

	hold.Release()
	executor.awaitServing("Environment", slow, true)
	executor.awaitServing("Function", slow, true)
	await(t, "the pool", func() bool { return executor.pools(slow) == 1 })
}

func TestATenantFailsIfItsFirstObjectFindsItUnreadable(t *testing.T) {
	in, sidecar, faults := withFaults(t, "executor")
	executor := start(t, sidecar, "executor")
	tenant := in.Marker()
	executor.watch(&appsv1.Deployment{})

	trouble := faults.Fail(requestsIn(tenant), http.StatusForbidden)
	create(t, "Function", tenant)
	in.AwaitPhase(tenant, rig.Failed)
	trouble.Release()
	in.AwaitActive(tenant)
	executor.awaitServing("Function", tenant, true)
}

func TestWorkloadsAreWatchedForAMinuteAfterTheLastObjectAcrossARestart(t *testing.T) {
	cluster.SkipIfShort(t)
	in, sidecar, executor := running(t, "executor", noTimeouts)
	emptied, busy := in.Marker(), in.Marker()
	executor.watch(&appsv1.Deployment{})
	create(t, "Environment", emptied, busy)
	createPool(t, emptied, busy)
	await(t, "the pools", func() bool { return executor.pools(emptied) == 1 && executor.pools(busy) == 1 })

	sidecar.Kill()
	require.NoError(t, dynamic.NewForConfigOrDie(shared.Config).Resource(cluster.FissionResource("Environment")).Namespace(emptied).
		Delete(t.Context(), "one", metav1.DeleteOptions{}))
	sidecar.Restart()
	in.Marker()
	executor.awaitServing("Environment", emptied, false)
	assert.Equal(t, 1, executor.pools(emptied), "the executor cleans up from its cache")

	await(t, "the watch to end", func() bool { return executor.pools(emptied) == 0 })
	assert.Zero(t, executor.lost(busy))
	create(t, "Environment", emptied)
	await(t, "the watch to start again", func() bool { return executor.pools(emptied) == 1 })
}
