package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// upstream is the API server.
type upstream struct {
	base      *url.URL
	transport http.RoundTripper
	upgrades  http.RoundTripper // HTTP/2 cannot carry exec, attach or port-forward
	client    rest.Interface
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
	config.QPS, config.NegotiatedSerializer = -1, scheme.Codecs.WithoutConversion() // The program limits its own requests.
	if u.client, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, err
	}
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

// get returns the JSON that a request is answered with. It leaves a retry to the program.
func get(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).Do(ctx)
	body, _ := result.Raw() // Error has the same failure, in the API server's own words.
	return body, result.Error()
}

func requestFor(request *rest.Request, resource schema.GroupVersionResource, namespace string) *rest.Request {
	return request.AbsPath(apiresource.GroupPath(resource.GroupVersion())).Namespace(namespace).Resource(resource.Resource)
}

// list returns the objects of a collection, whichever tenants they belong to.
func (u *upstream) list(ctx context.Context, c apiresource.Collection) ([]json.RawMessage, error) {
	body, err := get(ctx, requestFor(u.client.Get(), c.Resource, c.Namespace).
		Param("labelSelector", c.LabelSelector).Param("fieldSelector", c.FieldSelector))
	if err != nil {
		return nil, err
	}
	var answer list
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, fmt.Errorf("decode a list of %s: %w", c.Resource.GroupResource(), err)
	}
	return answer.Items, nil
}

// discover answers 404 for an unknown resource.
func (u *upstream) discover(ctx context.Context, gvr schema.GroupVersionResource) (metav1.APIResource, error) {
	resource, found, err := u.resources.Find(gvr, func(path string) ([]byte, error) { return get(ctx, u.client.Get().AbsPath(path)) })
	if err == nil && !found {
		err = apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodGet, gvr.GroupResource(), "", "", 0, false)
	}
	return resource, err
}
