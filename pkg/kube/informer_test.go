package kube_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	clientfeatures "k8s.io/client-go/features"
	clientfeaturestesting "k8s.io/client-go/features/testing"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func keep(object runtime.Object) runtime.Object { return object }

func namespaceSource(config *rest.Config) kube.Source {
	return kube.Source{Client: kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient(), Resource: namespaces, Trim: keep}
}

func run(t *testing.T, source kube.Source) *kube.Informer {
	t.Helper()
	informer := kube.NewInformer(zap.NewNop(), source)
	var running sync.WaitGroup
	running.Go(func() { informer.Run(t.Context(), func(_, _ runtime.Object) {}) })
	t.Cleanup(running.Wait)
	return informer
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, cluster.Patience, 20*time.Millisecond)
}

func has(informer *kube.Informer, name string) bool {
	return informer.Get(cache.ObjectName{Name: name}) != nil
}

func TestInformerOnARealCluster(t *testing.T) {
	cluster.SkipIfShort(t)
	ctx := t.Context()
	c := cluster.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	_, err := c.Install(ctx, cluster.Chart{})
	require.NoError(t, err)
	account := cluster.Account{Namespace: "fission", Name: "nsregistry"}
	config, err := c.ConfigFor(ctx, account)
	require.NoError(t, err)

	t.Run("syncs where lists cannot be streamed", func(t *testing.T) {
		clientfeaturestesting.SetFeatureDuringTest(t, clientfeatures.WatchListClient, true)
		config := kube.Intercept(config, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("sendInitialEvents") {
				return nil, errors.New("not supported")
			}
			return next.RoundTrip(r)
		})
		eventually(t, run(t, namespaceSource(config)).HasSynced)
	})

	t.Run("follows a kind that is installed later", func(t *testing.T) {
		functions := cluster.FissionResource("Function")
		meta, create := metav1.ObjectMeta{Name: "functions"}, metav1.CreateOptions{}
		_, err := c.Client.RbacV1().Roles("default").Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{functions.Group}, Resources: []string{functions.Resource}, Verbs: []string{"list", "watch"}},
		}}, create)
		require.NoError(t, err)
		_, err = c.Client.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: account.User()}},
		}, create)
		require.NoError(t, err)
		httpClient, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		client, err := kube.UnstructuredClient(config, httpClient, functions.GroupVersion())
		require.NoError(t, err)

		informer := run(t, kube.Source{Client: client, Resource: functions.GroupResource(), Namespace: "default", Trim: keep})
		eventually(t, func() bool { return kube.NotInstalled(informer.Problem()) })
		require.NoError(t, c.InstallFissionKinds(ctx))
		eventually(t, func() bool { return informer.HasSynced() && informer.Problem() == nil })
		function := &unstructured.Unstructured{}
		function.SetGroupVersionKind(functions.GroupVersion().WithKind("Function"))
		function.SetName("f")
		_, err = dynamic.NewForConfigOrDie(c.Config).Resource(functions).Namespace("default").Create(ctx, function, create)
		require.NoError(t, err)
		eventually(t, func() bool { return informer.Get(cache.NewObjectName("default", "f")) != nil })
	})

	t.Run("converges after a restore whose history has overtaken ours", func(t *testing.T) {
		var cutOff atomic.Bool
		config := kube.Intercept(config, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
			if cutOff.Load() {
				return nil, errors.New("cut off")
			}
			return next.RoundTrip(r)
		})
		snapshot, err := c.Snapshot()
		require.NoError(t, err)
		informer := run(t, namespaceSource(config))
		require.NoError(t, c.EnsureNamespace(ctx, "vanished"))
		eventually(t, func() bool { return has(informer, "vanished") })

		cutOff.Store(true)
		require.NoError(t, c.Restore(ctx, snapshot))
		for i := range 20 {
			require.NoError(t, c.EnsureNamespace(ctx, fmt.Sprint("new-", i)))
		}
		cutOff.Store(false)
		eventually(t, func() bool { return has(informer, "new-0") && !has(informer, "vanished") })
	})

	t.Run("reads bulky objects in small pages", func(t *testing.T) {
		const count = 40
		bulk := map[string]string{"bulk": strings.Repeat("x", 250<<10)}
		for i := range count {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bulky-", i), Annotations: bulk}}
			_, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
			require.NoError(t, err)
		}
		var continued atomic.Bool
		config := kube.Intercept(config, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
			continued.CompareAndSwap(false, r.URL.Query().Has("continue"))
			return next.RoundTrip(r)
		})
		informer := run(t, namespaceSource(config))
		eventually(t, informer.HasSynced)
		assert.True(t, continued.Load())
		for i := range count {
			assert.True(t, has(informer, fmt.Sprint("bulky-", i)))
		}
	})

	t.Run("goes on from the page that got a 429", func(t *testing.T) {
		var refused, restarted atomic.Bool
		config := kube.Intercept(config, func(next http.RoundTripper, r *http.Request) (*http.Response, error) {
			query := r.URL.Query()
			if query.Has("continue") && !refused.Swap(true) {
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}, Body: http.NoBody}, nil
			}
			if refused.Load() && query.Get("limit") == "4096" && !query.Has("continue") {
				restarted.Store(true)
			}
			return next.RoundTrip(r)
		})
		// The bulky objects of the last test make the list span pages.
		eventually(t, run(t, namespaceSource(config)).HasSynced)
		assert.True(t, refused.Load())
		assert.False(t, restarted.Load())
	})
}

// scriptedServer holds one Namespace, and keeps each watch silent until its timeout.
type scriptedServer struct {
	name     atomic.Pointer[string]
	revision atomic.Int32
	lists    atomic.Int32
	down     atomic.Bool
}

func (s *scriptedServer) hold(name string, revision int32) {
	s.name.Store(&name)
	s.revision.Store(revision)
}

func (s *scriptedServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Get("limit") != "1" && !r.URL.Query().Has("watch") {
		s.lists.Add(1)
	}
	if s.down.Load() {
		return nil, errors.New("down")
	}
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}}
	if !r.URL.Query().Has("watch") {
		response.Body = io.NopCloser(strings.NewReader(fmt.Sprintf(
			`{"kind":"NamespaceList","apiVersion":"v1","metadata":{"resourceVersion":"%d"},"items":[{"metadata":{"name":%q}}]}`,
			s.revision.Load(), *s.name.Load())))
		return response, nil
	}
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeoutSeconds") + "s")
	body, events := io.Pipe()
	time.AfterFunc(timeout, func() { _ = events.Close() })
	context.AfterFunc(r.Context(), func() { _ = events.Close() })
	response.Body = body
	return response, err
}

func scripted(t *testing.T) (*scriptedServer, *kube.Informer) {
	t.Helper()
	server := &scriptedServer{}
	server.hold("old", 100)
	informer := run(t, namespaceSource(&rest.Config{Host: "http://127.0.0.1", Transport: server, QPS: -1}))
	synctest.Wait()
	return server, informer
}

func TestARestoreWithNoOutageIsNoticedWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, informer := scripted(t)
		time.Sleep(time.Hour)
		require.EqualValues(t, 1, server.lists.Load(), "a healthy watch is resumed")

		server.hold("restored", 50)
		time.Sleep(time.Minute)
		assert.True(t, has(informer, "restored"))
		assert.False(t, has(informer, "old"))
	})
}

func TestRetriesBackOffAndEndSoonAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, informer := scripted(t)
		server.down.Store(true)
		time.Sleep(10 * time.Minute)
		assert.ErrorContains(t, informer.Problem(), "cannot list namespaces")
		assert.Less(t, server.lists.Load(), int32(125))

		server.down.Store(false)
		time.Sleep(8 * time.Second)
		assert.NoError(t, informer.Problem())
	})
}

func TestRelistIsUnsyncedUntilANewListIsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, informer := scripted(t)
		server.down.Store(true)
		server.hold("missed", 200)
		informer.Relist()
		synctest.Wait()
		require.False(t, informer.HasSynced())

		server.down.Store(false)
		time.Sleep(time.Second)
		assert.True(t, informer.HasSynced())
		assert.True(t, has(informer, "missed"))
	})
}
