package scope_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/scope"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// get makes a raw request through the scoped config.
func (f *fixture) get(path, accept string) *http.Response {
	f.t.Helper()
	httpClient, err := rest.HTTPClientFor(f.config)
	require.NoError(f.t, err)
	req, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, strings.TrimSuffix(f.config.Host, "/")+path, nil)
	require.NoError(f.t, err)
	req.Header.Set("Accept", accept)
	response, err := httpClient.Do(req)
	require.NoError(f.t, err)
	return response
}

// newRegistry returns a client that is never run.
func newRegistry(t *testing.T) *client.Client {
	t.Helper()
	registry, err := client.New(client.Config{Component: "router", Address: "127.0.0.1:1", Insecure: true})
	require.NoError(t, err)
	return registry
}

func TestOtherRequestsPassThroughEvenBeforeSync(t *testing.T) {
	f := newFixture(t, perNamespace)
	ctx, core := t.Context(), f.client.CoreV1()
	other := f.namespace("not-given", "one")

	_, err := core.ConfigMaps(other).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "two"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	page, err := core.ConfigMaps(other).List(ctx, metav1.ListOptions{Limit: 1})
	require.NoError(t, err)
	assert.NotEmpty(t, page.Continue)
	_, err = core.ConfigMaps(other).Get(ctx, "one", metav1.GetOptions{})
	assert.NoError(t, err)
	_, _, err = f.client.Discovery().ServerGroupsAndResources()
	assert.NoError(t, err)
	_, err = core.Namespaces().List(ctx, metav1.ListOptions{})
	assert.ErrorContains(t, err, `cannot list resource "namespaces" in API group "" at the cluster scope`)
}

func TestWhatCannotBeServedIsRefusedClearly(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.add(f.namespace("a"))
		const table = "application/json;as=Table;v=v1;g=meta.k8s.io"
		for _, tc := range []struct {
			path, accept string
			code         int
			text         string
		}{
			{"/api/v1/configmaps?sendInitialEvents=true", "", 400, "is for a watch"},
			{"/api/v1/configmaps?continue=abc", "", 400, "has one page"},
			{"/api/v1/configmaps?resourceVersion=5&resourceVersionMatch=Exact", "", 400, "always current"},
			{"/api/v1/configmaps?labelSelector=" + url.QueryEscape("a in"), "", 400, "invalid label selector"},
			{"/api/v1/configmaps?fieldSelector=a", "", 400, "invalid field selector"},
			{"/api/v1/configmaps?fieldSelector=data%3D1", "", 400, "not a known field selector"},
			{"/api/v1/configmaps?watch=1&fieldSelector=data%3D1", "", 400, "not a known field selector"},
			{"/api/v1/configmaps?watch=true&resourceVersion=5", "", 410, "list again"},
			{"/api/v1/watch/configmaps?resourceVersion=5", "", 410, "list again"},
			{"/api/v1/configmaps", table, 406, "whole objects or their metadata"},
			{"/api/v1/configmaps", "application/yaml", 406, "as JSON"},
			{"/api/v1/configmaps/?watch=false", table + ",application/json", 200, `"kind":"ConfigMapList"`},
			{"/api/v1/bindings", "", 405, "cannot list bindings"},
			{"/apis/fission.io/v1/unicorns", "", 404, "is its CRD installed?"},
			{"/apis/no.such.group/v1/things", "", 404, "is its CRD installed?"},
		} {
			response := f.get(tc.path, tc.accept)
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, tc.code, response.StatusCode, tc.path)
			assert.Contains(t, string(body), tc.text, tc.path)
		}
	})
}

func TestScopedRequestCannotChangeItsUser(t *testing.T) {
	f := newFixture(t, perNamespace).synced()
	config := rest.CopyConfig(f.config)
	config.Impersonate.UserName = "someone-else"
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsBadRequest(err), "got %v", err)
}

func TestHostMayHaveAPath(t *testing.T) {
	f := newFixture(t, perNamespace)
	a := f.namespace("a", "one")
	config, err := kube.ConfigFor(t.Context(), f.account)
	require.NoError(t, err)
	config.Host = strings.TrimSuffix(config.Host, "/") + "/clusters/one"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			path, ok := strings.CutPrefix(req.URL.Path, "/clusters/one")
			assert.True(t, ok, req.URL.Path)
			req = req.Clone(req.Context())
			req.URL.Path = path
			return next.RoundTrip(req)
		})
	})
	registry, err := client.New(client.Config{Component: "router", Address: f.registry.Address, Insecure: true})
	require.NoError(t, err)
	scoped, err := scope.Wrap(config, registry, scope.Options{})
	require.NoError(t, err)
	f.background(func(ctx context.Context) { _ = registry.Run(ctx) })
	f.stream, f.client = f.registry.Accept(), kubernetes.NewForConfigOrDie(scoped)
	f.stream.Send(scripted.Add, "", scripted.Namespace(a))

	keys, _ := f.synced().list(metav1.ListOptions{})
	assert.Equal(t, []string{a + "/one"}, keys)
}

func TestWrapRefusesWhatWouldNotWork(t *testing.T) {
	_, err := scope.Wrap(&rest.Config{Host: kube.Config.Host, Timeout: time.Second}, newRegistry(t), scope.Options{})
	assert.ErrorContains(t, err, "Timeout would end scoped watches")
	_, err = scope.Wrap(nil, newRegistry(t), scope.Options{})
	assert.ErrorContains(t, err, "needs a rest.Config")

	registry, config := newRegistry(t), &rest.Config{Host: kube.Config.Host}
	_, err = scope.Wrap(config, registry, scope.Options{})
	require.NoError(t, err)
	assert.Nil(t, config.WrapTransport, "the caller's config stays unscoped")
	_, err = scope.Wrap(config, registry, scope.Options{})
	assert.ErrorContains(t, err, "give each a name")
}
