package apiresource

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Path is what a request's path names: a collection, or an object in one.
type Path struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces, and for a cluster-scoped resource.
	Namespace string
	// Name is empty for a collection. It includes any subresource.
	Name string
	// Watch is set for the deprecated form of a watch, which has /watch/ in its path.
	Watch bool
}

// ParsePath reports whether a path names a resource. base is the path under which
// the API is served, and usually empty.
func ParsePath(urlPath, base string) (Path, bool) {
	var p Path
	rest, ok := strings.CutPrefix(path.Clean(urlPath), strings.TrimSuffix(base, "/")+"/")
	segments := strings.Split(rest, "/")
	switch {
	case ok && len(segments) >= 3 && segments[0] == "api":
		p.Resource.Version, segments = segments[1], segments[2:]
	case ok && len(segments) >= 4 && segments[0] == "apis":
		p.Resource.Group, p.Resource.Version, segments = segments[1], segments[2], segments[3:]
	default:
		return p, false
	}
	if len(segments) > 1 && segments[0] == "watch" {
		p.Watch, segments = true, segments[1:]
	}
	// The status and finalize of a Namespace have the shape of a collection in it.
	if len(segments) >= 3 && segments[0] == "namespaces" && segments[2] != "status" && segments[2] != "finalize" {
		p.Namespace, segments = segments[1], segments[2:]
	}
	p.Resource.Resource, p.Name = segments[0], path.Join(segments[1:]...)
	return p, true
}

// Collection is a list or a watch.
type Collection struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces, and for a cluster-scoped resource.
	Namespace string
	Watch     bool
	// StreamsList is set for a watch that asks for sendInitialEvents.
	StreamsList bool
	// Bookmarks is set for a watch that allows them.
	Bookmarks                    bool
	ResourceVersion              string
	LabelSelector, FieldSelector string
}

// ParseCollection reports whether a request is a list or a watch, and of what.
// base is as for [ParsePath].
func ParseCollection(req *http.Request, base string) (Collection, bool) {
	p, ok := ParsePath(req.URL.Path, base)
	if !ok || p.Name != "" || cmp.Or(req.Method, http.MethodGet) != http.MethodGet {
		return Collection{}, false
	}
	params := req.URL.Query()
	watch := p.Watch || isTrue(params, "watch")
	return Collection{
		Resource: p.Resource, Namespace: p.Namespace,
		Watch: watch, StreamsList: watch && isTrue(params, "sendInitialEvents"), Bookmarks: watch && isTrue(params, "allowWatchBookmarks"),
		ResourceVersion: params.Get("resourceVersion"),
		LabelSelector:   params.Get("labelSelector"), FieldSelector: params.Get("fieldSelector"),
	}, true
}

// FromStart reports whether the caller has no earlier version to go on from.
func (c Collection) FromStart() bool { return c.ResourceVersion == "" || c.ResourceVersion == "0" }

// StartsInformer reports whether this is the first request of an informer. Its later
// ones name the version that it has, and a plain list names none.
func (c Collection) StartsInformer() bool {
	return c.ResourceVersion == "0" || (c.Watch && c.FromStart())
}

// isTrue reads a boolean parameter by the API server's own rule.
func isTrue(params url.Values, name string) (value bool) {
	values := params[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &value, nil) // It cannot fail.
	return value
}
