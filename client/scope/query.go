package scope

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

const (
	jsonType        = runtime.ContentTypeJSON
	metadataKind    = "PartialObjectMetadata"
	metadataVersion = "meta.k8s.io/v1"
)

// ownParams are ours to answer or ignore. All others go upstream, so that a
// filter added by a later Kubernetes still applies.
var ownParams = []string{
	"allowWatchBookmarks", "continue", "limit", "pretty", "resourceVersion",
	"resourceVersionMatch", "sendInitialEvents", "timeout", "timeoutSeconds", "watch",
}

// target is a GET of a whole collection, which may yet prove to be cluster-scoped.
type target struct {
	resource schema.GroupVersionResource
	watch    bool
}

// query is what a list and the watch that follows it have in common.
type query struct {
	resource   schema.GroupVersionResource
	filters    string // the selectors, URL-encoded
	kind       string // of each object in the answer
	apiVersion string
}

func parseTarget(base *url.URL, req *http.Request) (target, bool) {
	rest, ok := strings.CutPrefix(path.Clean(req.URL.Path), strings.TrimSuffix(base.Path, "/")+"/")
	if !ok || req.URL.Host != base.Host || cmp.Or(req.Method, http.MethodGet) != http.MethodGet {
		return target{}, false
	}
	var t target
	switch segments := strings.Split(rest, "/"); {
	case len(segments) >= 3 && segments[0] == "api":
		t.resource.Version, rest = segments[1], path.Join(segments[2:]...)
	case len(segments) >= 4 && segments[0] == "apis":
		t.resource.Group, t.resource.Version, rest = segments[1], segments[2], path.Join(segments[3:]...)
	default:
		return target{}, false
	}
	t.resource.Resource, t.watch = strings.CutPrefix(rest, "watch/") // the deprecated form
	t.watch = t.watch || isSet(req.URL.Query(), "watch")
	return t, !strings.Contains(t.resource.Resource, "/")
}

// isSet reads a boolean parameter as the API server does.
func isSet(params url.Values, name string) (set bool) {
	values := params[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &set, nil) // It cannot fail.
	return set
}

// parseQuery refuses what cannot be answered correctly across namespaces.
func parseQuery(req *http.Request, t target, resource metav1.APIResource) (query, error) {
	verb := "list"
	if t.watch {
		verb = "watch"
	}
	if !slices.Contains(resource.Verbs, verb) {
		return query{}, refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed,
			"the API server cannot %s %s", verb, t.resource.GroupResource())
	}
	params := req.URL.Query()
	if problem := checkParams(params, t.watch); problem != "" {
		return query{}, refusal(http.StatusBadRequest, metav1.StatusReasonBadRequest, "%s", problem)
	}
	metadataOnly, ok := negotiate(req.Header.Get("Accept"))
	if !ok {
		return query{}, refusal(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
			"a scoped %s gives whole objects or their metadata, as JSON: accept %s, or name a namespace", verb, jsonType)
	}
	for name, values := range params {
		if slices.Contains(ownParams, name) || slices.Equal(values, []string{""}) {
			delete(params, name)
		}
	}
	q := query{resource: t.resource, filters: params.Encode(), kind: resource.Kind, apiVersion: t.resource.GroupVersion().String()}
	if metadataOnly {
		q.kind, q.apiVersion = metadataKind, metadataVersion
	}
	return q, nil
}

func checkParams(params url.Values, watch bool) (problem string) {
	switch {
	case !watch && params.Has("sendInitialEvents"):
		return "sendInitialEvents is for a watch, not a list"
	case params.Get("continue") != "":
		return "a scoped list has one page, so this continue token is not from one"
	case params.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact):
		return "a scoped list is always current: drop resourceVersionMatch=Exact, or name a namespace"
	}
	// With no namespace held, the API server would never see the selectors.
	if _, err := labels.Parse(params.Get("labelSelector")); err != nil {
		return "invalid label selector: " + err.Error()
	}
	if _, err := fields.ParseSelector(params.Get("fieldSelector")); err != nil {
		return "invalid field selector: " + err.Error()
	}
	return ""
}

// negotiate picks the first form in an Accept header that we can give.
func negotiate(accept string) (metadataOnly, ok bool) {
	for entry := range strings.SplitSeq(cmp.Or(accept, jsonType), ",") {
		mediaType, params, err := mime.ParseMediaType(entry)
		if err != nil {
			continue
		}
		switch mediaType {
		case jsonType, runtime.ContentTypeProtobuf, runtime.ContentTypeCBOR, "application/*", "*/*":
		default:
			continue
		}
		if params["as"] == "" {
			return false, true
		}
		if strings.TrimSuffix(params["as"], "List") == metadataKind && params["g"]+"/"+params["v"] == metadataVersion {
			return true, true
		}
	}
	return false, false
}

func (q query) metadataOnly() bool { return q.kind == metadataKind && q.apiVersion == metadataVersion }

// accept is the Accept header for an upstream request; suffix is "List" or empty.
func (q query) accept(suffix string) string {
	if q.metadataOnly() {
		return jsonType + ";as=" + metadataKind + suffix + ";g=meta.k8s.io;v=v1," + jsonType
	}
	return jsonType
}

// path is the collection's path in one namespace, or in all if that is empty.
func (q query) path(namespace string) string {
	if namespace == "" {
		return path.Join(apiresource.GroupPath(q.resource.GroupVersion()), q.resource.Resource)
	}
	return path.Join(apiresource.GroupPath(q.resource.GroupVersion()), "namespaces", namespace, q.resource.Resource)
}

// params returns the filters followed by more, which is URL-encoded.
func (q query) params(more string) string {
	return strings.Trim(q.filters+"&"+more, "&")
}
