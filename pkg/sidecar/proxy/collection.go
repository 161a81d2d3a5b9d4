package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Collection is a list or a watch.
type Collection struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces, and for a cluster-scoped resource.
	Namespace string
	Watch     bool
	// StreamsList is set for a watch that asks for sendInitialEvents.
	StreamsList     bool
	ResourceVersion string
}

// ParseCollection reports whether a request is a list or a watch, and of what.
func ParseCollection(req *http.Request) (Collection, bool) {
	var c Collection
	if req.Method != http.MethodGet {
		return c, false
	}
	segments := strings.Split(strings.TrimPrefix(path.Clean(req.URL.Path), "/"), "/")
	switch {
	case len(segments) >= 3 && segments[0] == "api":
		c.Resource.Version, segments = segments[1], segments[2:]
	case len(segments) >= 4 && segments[0] == "apis":
		c.Resource.Group, c.Resource.Version, segments = segments[1], segments[2], segments[3:]
	default:
		return c, false
	}
	if len(segments) > 1 && segments[0] == "watch" { // the deprecated form
		c.Watch, segments = true, segments[1:]
	}
	// The status and finalize of a Namespace have the shape of a collection in it.
	if len(segments) == 3 && segments[0] == "namespaces" && segments[2] != "status" && segments[2] != "finalize" {
		c.Namespace, segments = segments[1], segments[2:]
	}
	if len(segments) != 1 {
		return Collection{}, false
	}
	params := req.URL.Query()
	c.Resource.Resource, c.ResourceVersion = segments[0], params.Get("resourceVersion")
	c.Watch = c.Watch || isTrue(params, "watch")
	c.StreamsList = c.Watch && isTrue(params, "sendInitialEvents")
	return c, true
}

// isTrue reads a parameter by the API server's own rule.
func isTrue(params url.Values, name string) (value bool) {
	values := params[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &value, nil) // It cannot fail.
	return value
}

// FromStart reports whether the caller has no earlier version to go on from.
func (c Collection) FromStart() bool { return c.ResourceVersion == "" || c.ResourceVersion == "0" }

// InAllNamespaces returns a copy of the collection's request that names no namespace.
func (c Collection) InAllNamespaces(req *http.Request) *http.Request {
	req = req.Clone(req.Context())
	req.URL.Path, req.URL.RawPath = strings.Replace(path.Clean(req.URL.Path), "/namespaces/"+c.Namespace+"/", "/", 1), ""
	return req
}

// EmptyList answers a list with no objects, and with a resource version if one is given.
func (p *Proxy) EmptyList(req *http.Request, c Collection, version string) (*http.Response, error) {
	list := metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "PartialObjectMetadataList"},
		ListMeta: metav1.ListMeta{ResourceVersion: version},
		Items:    []metav1.PartialObjectMetadata{},
	}
	if !strings.Contains(req.Header.Get("Accept"), "as="+list.Kind) {
		resource, err := p.upstream.discover(req.Context(), c.Resource)
		if err != nil {
			return nil, err
		}
		list.TypeMeta = metav1.TypeMeta{APIVersion: c.Resource.GroupVersion().String(), Kind: resource.Kind + "List"}
	}
	return Respond(http.StatusOK, list)
}

// Respond answers with an object as JSON, which client-go also takes when it
// asked for protobuf.
func Respond[T any](code int, object T) (*http.Response, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	response := Stream(io.NopCloser(bytes.NewReader(body)))
	response.StatusCode, response.ContentLength = code, int64(len(body))
	return response, nil
}

// Stream answers with JSON that is flushed as it comes.
func Stream(body io.ReadCloser) *http.Response {
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: body, ContentLength: -1}
}
