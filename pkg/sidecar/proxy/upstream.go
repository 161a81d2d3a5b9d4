package proxy

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// upstream is the API server.
type upstream struct {
	base      *url.URL
	transport http.RoundTripper
	upgrades  http.RoundTripper // HTTP/2 cannot carry exec, attach or port-forward
	discovery rest.Interface
	resources apiresource.Cache
}

func newUpstream(config *rest.Config) (*upstream, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true // The program's own Accept-Encoding decides.
	u := &upstream{}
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

// discover answers 404 for an unknown resource.
func (u *upstream) discover(ctx context.Context, gvr schema.GroupVersionResource) (metav1.APIResource, error) {
	resource, found, err := u.resources.Find(gvr, func(path string) ([]byte, error) {
		result := u.discovery.Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
		body, _ := result.Raw() // Error has the same failure, in the API server's own words.
		return body, result.Error()
	})
	if err == nil && !found {
		err = apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodGet, gvr.GroupResource(), "", "", 0, false)
	}
	return resource, err
}
