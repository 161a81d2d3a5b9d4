package sidecar

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// brief is how long a test gives something that must not happen. On a slow
// machine that makes it weaker, and never fails it.
const brief = time.Second

func TestAFissionTenantComesWithItsObjectsAndOutlastsThem(t *testing.T) {
	in, _, router := running(t, "router")
	tenant, bystander := in.Unlabelled("a"), in.Unlabelled("bystander")
	create(t, "HTTPTrigger", bystander, tenant)

	in.Label(tenant)
	in.AwaitActive(tenant)
	assert.True(t, router.knows(tenant))
	router.awaitServing("HTTPTrigger", tenant, true)
	assert.False(t, router.knows(bystander))

	unlabelled := time.Now()
	in.Unlabel(tenant)
	router.awaitServing("HTTPTrigger", tenant, false) // It ignores a deletion outside its tenants.
	router.awaitKnows(tenant, false)
	assert.GreaterOrEqual(t, time.Since(unlabelled), 5*time.Second)
	in.AwaitRemoved(tenant)
}

func TestATenantThatReturnsWhileItLingersIsServedAgain(t *testing.T) {
	in, _, timer := running(t, "timer")
	tenant, later := in.Tenant("a"), in.Tenant("later")
	create(t, "TimeTrigger", tenant)
	in.AwaitActive(tenant, later)
	timer.awaitServing("TimeTrigger", tenant, true)

	in.Unlabel(tenant)
	timer.awaitServing("TimeTrigger", tenant, false)
	in.Label(tenant)
	timer.awaitServing("TimeTrigger", tenant, true)

	in.Unlabel(later)
	timer.awaitKnows(later, false) // By now the first removal's time is up too.
	assert.True(t, timer.knows(tenant))
	in.AwaitActive(tenant)
}

func TestTheMadeUpNamespaceHoldsEveryTenantOnceTheExecutorKnowsThem(t *testing.T) {
	in, sidecar, executor := running(t, "executor")
	a, b := in.Tenant("a"), in.Tenant("b")
	create(t, "Environment", a, b, in.Unlabelled("bystander"))
	in.AwaitActive(a, b)

	// The successor starts at once, so the sidecar never leaves the registry.
	successor := newComponent(t, sidecar, "executor")
	releaseEnvironments, releaseFunctions := successor.block("Environment", b), successor.block("Function", b)
	executor.stop()
	successor.run()
	await(t, "the successor to watch", func() bool {
		return successor.manager.GetClient().Get(t.Context(), client.ObjectKey{Name: b}, object("FissionTenant")) == nil
	})

	ctx, cancel := context.WithTimeout(t.Context(), brief)
	defer cancel()
	_, err := list(ctx, sidecar, "Environment", rules.AllTenants)
	require.ErrorIs(t, err, context.DeadlineExceeded, "adopting now would drop the keys of "+b)

	releaseEnvironments()
	releaseFunctions()
	adopted, err := list(t.Context(), sidecar, "Environment", rules.AllTenants)
	require.NoError(t, err)
	assert.Equal(t, []string{a, b}, adopted)
	assert.True(t, successor.knows(a) && successor.knows(b))
}

func TestAComponentsOwnListsComeFromItsWatches(t *testing.T) {
	in, sidecar, _ := running(t, "executor")
	tenant, bystander := in.Unlabelled("a"), in.Unlabelled("bystander")
	create(t, "Environment", tenant, bystander)
	createPool(t, bystander)
	in.Label(tenant)
	in.AwaitActive(tenant)
	lists := func() int {
		requests, err := shared.Audit(cluster.AuditQuery{User: in.ComponentAccount("executor").User(), Verbs: []string{"list"}})
		require.NoError(t, err)
		return len(requests)
	}
	before := lists()

	for namespace, want := range map[string][]string{tenant: {tenant}, rules.AllTenants: {tenant}, bystander: {}} {
		seen, err := list(t.Context(), sidecar, "Environment", namespace)
		require.NoError(t, err)
		assert.Equal(t, want, seen, namespace)
	}
	for _, namespace := range []string{rules.AllTenants, bystander} {
		workloads, err := kubernetes.NewForConfigOrDie(sidecar.Config()).AppsV1().Deployments(namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Empty(t, workloads.Items, namespace)
	}
	assert.Equal(t, before, lists())
}

func TestAForbiddenListIsAnError(t *testing.T) {
	in, sidecar, _ := running(t, "router")
	api := kubernetes.NewForConfigOrDie(sidecar.Config()).CoreV1()
	for _, namespace := range []string{in.Static, metav1.NamespaceAll} {
		_, err := api.Secrets(namespace).List(t.Context(), metav1.ListOptions{})
		assert.True(t, apierrors.IsForbidden(err), "in %q: %v", namespace, err)
	}
}

func TestTheExecutorSeesNoContentOfASecret(t *testing.T) {
	in, sidecar, executor := running(t, "executor")
	executor.watch(&corev1.Secret{})
	createFunctionWithSecret(t, in.Static)
	const content = "tenants-own-password"
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "one", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: content}},
		StringData: map[string]string{"password": content},
	}
	secret, err := shared.Client.CoreV1().Secrets(in.Static).Create(t.Context(), secret, metav1.CreateOptions{})
	require.NoError(t, err)

	var cached corev1.Secret
	in.Await("the Secret", func() error {
		return executor.manager.GetCache().Get(t.Context(), client.ObjectKeyFromObject(secret), &cached)
	})
	assert.Equal(t, metav1.ObjectMeta{Namespace: in.Static, Name: "one", UID: secret.UID, ResourceVersion: secret.ResourceVersion}, cached.ObjectMeta)
	assert.Empty(t, cached.Data)

	saved, err := filepath.Glob(sidecar.Kubeconfig + ".state/objects/*/*")
	require.NoError(t, err)
	require.NotEmpty(t, saved)
	for _, file := range saved {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotContains(t, string(text), content)
		assert.NotContains(t, string(text), `"data"`)
	}
}

func TestStorageSeesEveryPackageOrAnError(t *testing.T) {
	in := install(t, "router") // No registry runs: the pruner does not depend on one.
	served, removed := in.Tenant("served"), in.Unlabelled("removed")
	create(t, "Package", served, removed)
	sidecar := in.StartSidecar(fission.StorageService)

	seen, err := list(t.Context(), sidecar, "Package", in.Static)
	require.NoError(t, err)
	assert.Subset(t, seen, []string{served, removed})

	require.NoError(t, shared.Client.RbacV1().ClusterRoleBindings().Delete(t.Context(), in.Name+"-storagesvc", metav1.DeleteOptions{}))
	in.Await("the list to be refused, and not empty", func() error {
		seen, err := list(t.Context(), sidecar, "Package", in.Static)
		if apierrors.IsForbidden(err) {
			return nil
		}
		require.NotEmpty(t, seen, "%v", err)
		return errors.New("it is still allowed")
	})
}

func TestTheAckWaitsUntilEachControllerHasListed(t *testing.T) {
	in := install(t, "router")
	in.Serve()
	router := newComponent(t, in.StartSidecar("router"), "router")
	later := in.NameOf("later")
	releaseInitial, releaseLater := router.block("HTTPTrigger", in.Static), router.block("HTTPTrigger", later)
	_, err := router.manager.GetCache().GetInformer(t.Context(), object("HTTPTrigger")) // before either controller starts
	require.NoError(t, err)
	router.run()
	awaitsRelease := func(tenant string, release func()) {
		router.awaitKnows(tenant, true) // by its Function controller
		assert.Never(t, func() bool { return in.Record(tenant).GetPhase() == rig.Active }, brief, brief/10)
		release()
		in.AwaitActive(tenant)
	}

	awaitsRelease(in.Static, releaseInitial)
	awaitsRelease(in.Tenant("later"), releaseLater)
}

func TestItIsAReplicaOnlyWhileTheComponentWatches(t *testing.T) {
	in := install(t, "router")
	in.Serve()
	sidecar := in.StartSidecar("router")
	_, err := kubernetes.NewForConfigOrDie(sidecar.Config()).Discovery().ServerVersion()
	require.NoError(t, err)
	assert.Never(t, func() bool { return len(subscribers(t, in)) > 0 }, brief, brief/10)

	router := start(t, sidecar, "router")
	assert.Equal(t, sidecar.Pod, in.AwaitSubscribers(1)[0].GetInstance())
	in.AwaitActive(in.Static)

	router.stop()
	tenant := in.Tenant("a")
	in.AwaitSubscribers(0)
	assert.NotEqual(t, rig.Active, in.AwaitRecord(tenant, "to be discovered", func(*rig.Record) bool { return true }).GetPhase())

	router = start(t, sidecar, "router")
	in.AwaitActive(tenant)
	assert.True(t, router.knows(tenant))
}
