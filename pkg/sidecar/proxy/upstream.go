package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// upstream is the API server.
type upstream struct {
	base      *url.URL
	transport http.RoundTripper
	upgrades  http.RoundTripper // HTTP/2 cannot carry exec, attach or port-forward
	discovery rest.Interface

	mu        sync.Mutex
	resources map[schema.GroupVersionResource]metav1.APIResource
}

func newUpstream(config *rest.Config) (*upstream, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true // The program's own Accept-Encoding decides.
	u := &upstream{resources: map[schema.GroupVersionResource]metav1.APIResource{}}
	var err error
	if u.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	if u.transport, err = rest.TransportFor(config); err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	u.discovery = client.RESTClient()
	config.NextProtos = []string{"http/1.1"}
	u.upgrades, err = rest.TransportFor(config)
	return u, err
}

// address returns a shallow copy of req with the API server's URL.
func (u *upstream) address(req *http.Request) *http.Request {
	location := *req.URL
	location.Scheme, location.Host = u.base.Scheme, u.base.Host
	location.Path = strings.TrimSuffix(u.base.Path, "/") + req.URL.Path
	location.RawPath = strings.TrimSuffix(u.base.EscapedPath(), "/") + req.URL.EscapedPath()
	addressed := *req
	addressed.URL, addressed.Host = &location, ""
	return &addressed
}

func (u *upstream) forward(req *http.Request) (*http.Response, error) {
	if httpstream.IsUpgradeRequest(req) {
		return u.upgrades.RoundTrip(u.address(req))
	}
	return u.transport.RoundTrip(u.address(req))
}

// discover answers 404 for an unknown resource. Passing the request on could give
// an unscoped answer, since a new CRD is served before discovery lists it.
func (u *upstream) discover(ctx context.Context, gvr schema.GroupVersionResource) (metav1.APIResource, error) {
	if resource, ok := u.known(gvr); ok {
		return resource, nil
	}
	prefix := "/apis"
	if gvr.Group == "" {
		prefix = "/api"
	}
	result := u.discovery.Get().AbsPath(path.Join(prefix, gvr.Group, gvr.Version)).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	body, err := result.Raw()
	if err != nil {
		return metav1.APIResource{}, result.Error()
	}
	var list metav1.APIResourceList
	if err := json.Unmarshal(body, &list); err != nil {
		return metav1.APIResource{}, fmt.Errorf("decode the resources of %s: %w", gvr.GroupVersion(), err)
	}
	u.mu.Lock()
	for _, resource := range list.APIResources {
		u.resources[gvr.GroupVersion().WithResource(resource.Name)] = resource
	}
	u.mu.Unlock()

	resource, ok := u.known(gvr)
	if !ok {
		return resource, apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodGet, gvr.GroupResource(), "", "", 0, false)
	}
	return resource, nil
}

func (u *upstream) known(gvr schema.GroupVersionResource) (metav1.APIResource, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	resource, ok := u.resources[gvr]
	return resource, ok
}
