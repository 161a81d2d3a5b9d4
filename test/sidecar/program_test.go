package sidecar

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestAnyProgramFollowsTheRegistryWithOneWatch(t *testing.T) {
	in := install(t, ownProgram)
	in.Serve()
	api := kubernetes.NewForConfigOrDie(in.StartSidecar(ownProgram).Config()).CoreV1()
	_, err := api.ConfigMaps("").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Never(t, func() bool { return in.Record(in.Static).GetPhase() == rig.Active }, brief, brief/10, "a list is no ack")
	events, err := api.ConfigMaps("").Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer events.Stop()

	tenant := in.Marker()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "one"}}
	_, err = api.ConfigMaps(tenant).Create(t.Context(), configMap, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "ADDED "+tenant, next(t, events, (*corev1.ConfigMap).GetNamespace))

	_, err = api.ConfigMaps(tenant).Create(t.Context(), configMap, metav1.CreateOptions{})
	assert.True(t, apierrors.IsAlreadyExists(err), "%v", err)
	_, err = api.Secrets(tenant).List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "no rule of Fission's applies: %v", err)
	_, err = api.Nodes().List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)

	in.Unlabel(tenant)
	assert.Equal(t, "DELETED "+tenant, next(t, events, (*corev1.ConfigMap).GetNamespace))
	in.AwaitRemoved(tenant)
}

func TestACallerWithoutTheCredentialsGetsNothing(t *testing.T) {
	in := install(t, "router")
	in.Serve()
	sidecar := in.StartSidecar("router")
	account := in.ComponentAccount("router")
	accountToken, err := shared.Token(t.Context(), account)
	require.NoError(t, err)

	for _, token := range []string{"", "wrong", accountToken} {
		config := rest.AnonymousClientConfig(sidecar.Config())
		config.BearerToken = token
		api := kubernetes.NewForConfigOrDie(config).Discovery().RESTClient()
		for _, path := range []string{
			"/version", "/nsregistry/healthz", "/apis/fission.io/v1/functions", "/apis/fission.io/v1/fissiontenants",
			"/apis/fission.io/v1/namespaces/" + in.Static + "/functions",
		} {
			err := api.Get().AbsPath(path).Do(t.Context()).Error()
			assert.True(t, apierrors.IsUnauthorized(err), "%s: %v", path, err)
		}
	}
	reached, err := shared.Audit(cluster.AuditQuery{User: account.User()})
	require.NoError(t, err)
	assert.Empty(t, reached)
	assert.Empty(t, subscribers(t, in))
}

func TestClusterWideWatchesLeaveNoWorkloadPerTenant(t *testing.T) {
	in, _, executor := running(t, "executor", "clusterWideWatch: {enabled: true}")
	executor.watchAllThatTheExecutorDoes()
	tenant, bystander := in.Unlabelled("a"), in.Unlabelled("bystander")
	create(t, "Function", bystander)
	createFunctionWithSecret(t, tenant)
	in.Label(tenant)
	in.AwaitActive(tenant)
	executor.awaitServing("Function", tenant, true)
	err := executor.manager.GetClient().Get(t.Context(), client.ObjectKey{Namespace: bystander, Name: "one"}, object("Function"))
	assert.True(t, apierrors.IsNotFound(err), "%v", err)

	assert.Equal(t, []string{"secrets"}, watchedIn(t, in, tenant))
}
