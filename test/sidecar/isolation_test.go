package sidecar

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// inEachTrouble runs a test for each code that a tenant's requests can fail with.
// With zero, they hang.
func inEachTrouble(t *testing.T, test func(t *testing.T, code int)) {
	t.Helper()
	t.Parallel()
	for name, code := range map[string]int{"hanging": 0, "forbidden": http.StatusForbidden, "failing": http.StatusInternalServerError} {
		t.Run(name, func(t *testing.T) { test(t, code) })
	}
}

// withFaults starts a registry, and a sidecar whose requests the test can spoil.
func withFaults(t *testing.T, name string) (*rig.Install, *rig.Sidecar, *rig.KubeProxy) {
	t.Helper()
	in := install(t, name, noTimeouts)
	in.Serve()
	faults, sidecar := in.NewKubeProxyFor(in.ComponentAccount(name)), in.NewSidecar(name)
	sidecar.Upstream = faults.Kubeconfig
	sidecar.Start()
	sidecar.AwaitReady()
	return in, sidecar, faults
}

func requestsIn(namespace string) func(*http.Request) bool {
	return func(req *http.Request) bool { return strings.Contains(req.URL.Path, "/namespaces/"+namespace+"/") }
}

func TestATenantInTroubleLosesNothingAtARestartOfTheSidecar(t *testing.T) {
	inEachTrouble(t, func(t *testing.T, code int) {
		in, sidecar, faults := withFaults(t, "executor")
		executor := start(t, sidecar, "executor")
		troubled, healthy := in.Tenant("troubled"), in.Tenant("healthy")
		in.AwaitActive(troubled, healthy)
		executor.watch(&appsv1.Deployment{})
		create(t, "Environment", troubled, healthy)
		createPool(t, troubled)
		executor.awaitServing("Environment", troubled, true)
		await(t, "the pool", func() bool { return executor.pools(troubled) == 1 })

		trouble := faults.Fail(requestsIn(troubled), code)
		sidecar.Restart()
		createPool(t, healthy)
		await(t, "the healthy tenant's pool", func() bool { return executor.pools(healthy) == 1 })
		in.Marker()
		assert.Zero(t, executor.lost(troubled))
		assert.Equal(t, 1, executor.pools(troubled))
		if code != 0 {
			in.AwaitPhase(troubled, rig.Failed)
		}

		require.NoError(t, shared.Client.AppsV1().Deployments(troubled).Delete(t.Context(), "pool", metav1.DeleteOptions{}))
		trouble.Release()
		await(t, "the deletion that was missed", func() bool { return executor.pools(troubled) == 0 })
		in.AwaitActive(troubled)
		assert.Equal(t, 1, executor.offered("Environment", troubled))
	})
}

func TestANewExecutorSeesNothingOfATenantUntilItCanReadIt(t *testing.T) {
	inEachTrouble(t, func(t *testing.T, code int) {
		in, sidecar, faults := withFaults(t, "executor")
		old := start(t, sidecar, "executor")
		troubled, healthy := in.Tenant("troubled"), in.Tenant("healthy")
		create(t, "Function", troubled, healthy)
		createPool(t, troubled, healthy)
		in.AwaitActive(troubled, healthy)
		old.stop()
		in.AwaitSubscribers(0)

		trouble := faults.Fail(requestsIn(troubled), code)
		executor := newComponent(t, sidecar, "executor")
		executor.watch(&appsv1.Deployment{})
		executor.run()
		executor.awaitServing("Function", healthy, true)
		in.Marker()
		assert.False(t, executor.knows(troubled))
		assert.Zero(t, executor.pools(troubled))
		adopted, err := list(t.Context(), sidecar, "Function", rules.AllTenants)
		require.NoError(t, err)
		assert.Equal(t, []string{healthy}, adopted)
		workloads, err := kubernetes.NewForConfigOrDie(sidecar.Config()).AppsV1().Deployments(troubled).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Empty(t, workloads.Items)
		get := func() error {
			_, err := dynamic.NewForConfigOrDie(sidecar.Config()).Resource(cluster.FissionResource("Function")).
				Namespace(troubled).Get(t.Context(), "one", metav1.GetOptions{})
			return err
		}
		assert.True(t, apierrors.IsServiceUnavailable(get()), "it would adopt the Function without the tenant's keys")

		trouble.Release()
		executor.awaitServing("Function", troubled, true)
		await(t, "the pool", func() bool { return executor.pools(troubled) == 1 })
		assert.NoError(t, get())
	})
}

func TestTheExecutorAdoptsNoPoolBeforeItKnowsTheTenant(t *testing.T) {
	in, sidecar, faults := withFaults(t, "executor")
	executor := start(t, sidecar, "executor")
	in.AwaitActive(in.Static)
	executor.watch(&appsv1.Deployment{})
	tenant := in.Unlabelled("a")
	create(t, "Environment", tenant)
	slow := faults.Hold(func(req *http.Request) bool { return requestsIn(tenant)(req) && req.URL.Query().Has("watch") })
	in.Label(tenant)
	in.Await("the Environment", func() error {
		return executor.manager.GetCache().Get(t.Context(), client.ObjectKey{Namespace: tenant, Name: "one"}, object("Environment"))
	})

	get := func() error {
		_, err := kubernetes.NewForConfigOrDie(sidecar.Config()).AppsV1().Deployments(tenant).Get(t.Context(), "poolmgr-one", metav1.GetOptions{})
		return err
	}
	assert.True(t, apierrors.IsServiceUnavailable(get()))
	slow.Release()
	in.AwaitActive(tenant)
	assert.True(t, apierrors.IsNotFound(get()))
}

// One handler of the component lists in each new tenant in turn.
func TestATenantThatHangsHoldsUpNoNewcomer(t *testing.T) {
	in, sidecar, faults := withFaults(t, "router")
	router := start(t, sidecar, "router")
	in.AwaitActive(in.Static)
	hold := faults.Hold(requestsIn(in.NameOf("hangs")))
	hangs := in.Tenant("hangs")
	hold.AwaitRequest()

	assert.True(t, router.knows(in.Marker()))
	assert.Equal(t, rig.Registering, in.Record(hangs).GetPhase())
	hold.Release()
	in.AwaitActive(hangs)
}

func TestAnyProgramsListIsWholeAfterARestartOfTheSidecar(t *testing.T) {
	cluster.SkipIfShort(t)
	in, sidecar, faults := withFaults(t, ownProgram)
	program := start(t, sidecar, ownProgram)
	await(t, "its caches", func() bool { return program.manager.GetCache().WaitForCacheSync(t.Context()) })
	program.watch(&corev1.ConfigMap{})
	given := in.Marker()
	configMap, err := shared.Client.CoreV1().ConfigMaps(given).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "one"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	in.Await("the ConfigMap", func() error {
		return program.manager.GetCache().Get(t.Context(), client.ObjectKeyFromObject(configMap), new(corev1.ConfigMap))
	})
	faults.Fail(requestsIn(in.NameOf("never-given")), http.StatusForbidden)
	in.AwaitPhase(in.Tenant("never-given"), rig.Failed)

	trouble := faults.Fail(requestsIn(given), http.StatusForbidden)
	sidecar.Kill()
	sidecar.Start()
	trouble.AwaitRequest()
	assert.Never(t, func() bool { return program.lost(given) > 0 || !isStale(t, sidecar) }, 3*brief, brief/10)

	trouble.Release()
	sidecar.AwaitReady()
	assert.Zero(t, program.lost(given))
}
