package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/scope"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// scopeModes runs a test with a watch for each tenant, and with one for all.
func scopeModes(t *testing.T, test func(t *testing.T, in *rig.Install, clusterWide bool)) {
	t.Helper()
	t.Parallel()
	for _, clusterWide := range []bool{false, true} {
		t.Run(fmt.Sprint("clusterWide=", clusterWide), func(t *testing.T) {
			in := install(t, rig.Options{})
			in.Serve()
			test(t, in, clusterWide)
		})
	}
}

func scopeCreateFunction(t *testing.T, in *rig.Install, namespace string) {
	t.Helper()
	resource := cluster.FissionResource("Function")
	function := &unstructured.Unstructured{}
	function.SetGroupVersionKind(resource.GroupVersion().WithKind("Function"))
	function.SetName("hello")
	in.Await("a Function to be accepted", func() error {
		_, err := dynamic.NewForConfigOrDie(in.Cluster.Config).Resource(resource).Namespace(namespace).Create(t.Context(), function, metav1.CreateOptions{})
		return err
	})
}

// scopeStartRouter starts a client and a scoped informer of Functions together.
func scopeStartRouter(t *testing.T, in *rig.Install, clusterWide bool) (store cache.Store, stop func()) {
	t.Helper()
	config, err := in.Cluster.ConfigFor(t.Context(), in.ComponentAccount("router"))
	require.NoError(t, err)
	quiet := slog.New(slog.DiscardHandler)
	registry, err := client.New(client.Config{Component: "router", Address: in.Address, Insecure: true, Logger: quiet})
	require.NoError(t, err)
	config, err = scope.Wrap(config, registry, scope.Options{ClusterWideWatch: clusterWide, Logger: quiet})
	require.NoError(t, err)
	factory := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), 0)
	informer := factory.ForResource(cluster.FissionResource("Function")).Informer()

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, registry.Run(ctx)) })
	running.Go(func() { informer.RunWithContext(ctx) })
	t.Cleanup(running.Wait)
	return informer.GetStore(), func() {
		cancel()
		running.Wait()
	}
}

func TestScopeNeverMissesAnObjectMadeAsItsTenantArrives(t *testing.T) {
	cluster.SkipIfShort(t)
	scopeModes(t, func(t *testing.T, in *rig.Install, clusterWide bool) {
		for i := range 100 {
			name := in.Unlabelled(fmt.Sprint("n", i))
			var racing sync.WaitGroup
			racing.Go(func() { scopeCreateFunction(t, in, name) })
			racing.Go(func() { in.Label(name) })
			store, stop := scopeStartRouter(t, in, clusterWide)
			racing.Wait()

			in.Await("the informer to have the Function of "+name, func() error {
				if _, found, _ := store.GetByKey(name + "/hello"); !found {
					return errors.New("it has not")
				}
				return nil
			})
			stop()
			// Each round would otherwise list all the tenants before it.
			require.NoError(t, in.Cluster.Client.CoreV1().Namespaces().Delete(t.Context(), name, metav1.DeleteOptions{}))
		}
	})
}

func TestScopeShowsATenantsObjectsArrivingAndLeaving(t *testing.T) {
	scopeModes(t, func(t *testing.T, in *rig.Install, clusterWide bool) {
		in.Subscribe("buildermgr")
		in.Subscribe("executor")
		a, unserved := in.Unlabelled("a"), in.Unlabelled("unserved")
		scopeCreateFunction(t, in, unserved)
		scopeCreateFunction(t, in, a)
		router := in.StartComponent("router", "--watch=functions.v1.fission.io", fmt.Sprint("--cluster-wide-watch=", clusterWide))
		router.AwaitReady()

		in.Label(a)
		in.AwaitActive(a)
		router.AwaitEvent("object-added", a)
		in.Unlabel(a)
		in.AwaitRemoved(a)
		router.AwaitEvent("object-deleted", a)

		for _, event := range rig.Events(router.Process) {
			assert.NotEqual(t, unserved, event.Namespace)
		}
		watches, err := in.Cluster.Audit(cluster.AuditQuery{User: in.ComponentAccount("router").User(), Verbs: []string{"watch"}, Namespace: a})
		require.NoError(t, err)
		assert.Equal(t, clusterWide, len(watches) == 0, "watches of the tenant's own: %v", watches)
	})
}

// The router acknowledges before its informer has listed anything, so this also
// shows an acknowledgement being taken back.
func TestScopeFailsATenantThatItCannotListAndHeals(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	in.Subscribe("executor")
	a := in.Tenant("a")
	_, err := in.Cluster.Client.CoreV1().ConfigMaps(a).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "one"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	router := in.StartComponent("router", "--list=", "--watch=configmaps.v1")

	record := in.AwaitPhase(a, rig.Failed)
	assert.Contains(t, record.GetParts()["router"].GetLastError(), `cannot list resource "configmaps" in API group "" in the namespace "`+a+`"`)

	in.Upgrade(`components: {router: {extraRules: [{apiGroups: [""], resources: [configmaps], verbs: [list, watch]}]}}`)
	in.AwaitActive(a)
	router.AwaitEvent("object-added", a)
}
