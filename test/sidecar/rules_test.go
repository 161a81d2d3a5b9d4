package sidecar

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/fission"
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
	cluster.SkipIfShort(t)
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
	cluster.SkipIfShort(t)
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
	_, err := list(ctx, sidecar, "Environment", fission.AllTenants)
	require.ErrorIs(t, err, context.DeadlineExceeded, "adopting now would drop the keys of "+b)

	releaseEnvironments()
	releaseFunctions()
	adopted, err := list(t.Context(), sidecar, "Environment", fission.AllTenants)
	require.NoError(t, err)
	assert.Equal(t, []string{a, b}, adopted)
	assert.True(t, successor.knows(a) && successor.knows(b))
}

func TestAForbiddenListInATenantIsEmpty(t *testing.T) {
	cluster.SkipIfShort(t)
	in, sidecar, _ := running(t, "router")
	tenant, bystander := in.Tenant("a"), in.Unlabelled("bystander")
	in.AwaitActive(tenant)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "one"}}
	_, err := shared.Client.CoreV1().Secrets(tenant).Create(t.Context(), secret, metav1.CreateOptions{})
	require.NoError(t, err)
	api := kubernetes.NewForConfigOrDie(sidecar.Config()).CoreV1()

	secrets, err := api.Secrets(tenant).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, secrets.Items)
	names, err := metadata.NewForConfigOrDie(sidecar.Config()).Resource(corev1.SchemeGroupVersion.WithResource("secrets")).
		Namespace(tenant).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, names.Items)

	_, err = api.Secrets(tenant).Get(t.Context(), "one", metav1.GetOptions{})
	assert.True(t, apierrors.IsForbidden(err), "a get: %v", err)
	_, err = api.Secrets(bystander).List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "a list in no tenant: %v", err)
}

func TestAForbiddenListIsNoAck(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, timer := running(t, "timer")
	var role rbacv1.ClusterRole
	require.NoError(t, in.Manifest.Get("ClusterRole", in.Name+"-timer", &role))
	setRules := func(rules []rbacv1.PolicyRule) {
		changed := role.DeepCopy()
		changed.Rules = rules
		_, err := shared.Client.RbacV1().ClusterRoles().Update(t.Context(), changed, metav1.UpdateOptions{})
		require.NoError(t, err)
		require.NoError(t, shared.AwaitRBAC(t.Context()))
	}

	setRules(nil)
	tenant := in.Unlabelled("a")
	create(t, "TimeTrigger", tenant)
	in.Label(tenant)
	assert.Contains(t, in.AwaitPhase(tenant, rig.Failed).String(), "forbidden")

	setRules(role.Rules)
	in.AwaitActive(tenant)
	timer.awaitServing("TimeTrigger", tenant, true)
}

func TestTheRouterMayWatchAllEndpointSlices(t *testing.T) {
	cluster.SkipIfShort(t)
	_, sidecar, _ := running(t, "router")
	slices := func(verb, namespace string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{Verb: verb, Group: "discovery.k8s.io", Resource: "endpointslices", Namespace: namespace}
	}
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		config := sidecar.Config()
		config.ContentType = contentType
		allowed := func(asked authorizationv1.ResourceAttributes) bool {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}}
			review, err := kubernetes.NewForConfigOrDie(config).AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
			require.NoError(t, err)
			return review.Status.Allowed
		}
		assert.True(t, allowed(slices("list", "")))
		assert.True(t, allowed(slices("watch", "")))
		assert.False(t, allowed(slices("delete", "")))
		assert.False(t, allowed(slices("list", "kube-system")))
		assert.False(t, allowed(authorizationv1.ResourceAttributes{Verb: "list", Resource: "secrets"}))
	}
}

func TestStorageSeesEveryPackageOrAnError(t *testing.T) {
	cluster.SkipIfShort(t)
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
	cluster.SkipIfShort(t)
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
	cluster.SkipIfShort(t)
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
	assert.NotEqual(t, rig.Active, in.Record(tenant).GetPhase())

	router = start(t, sidecar, "router")
	in.AwaitActive(tenant)
	assert.True(t, router.knows(tenant))
}
