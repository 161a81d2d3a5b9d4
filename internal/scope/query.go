package scope

import (
	"cmp"
	"fmt"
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

// query is what a list and the watch that follows it have in common.
type query struct {
	resource     schema.GroupVersionResource
	filters      string // the selectors, URL-encoded
	kind         string // of each object in the answer
	apiVersion   string
	identityOnly bool // as in Options
}

func (q query) String() string { return q.path("") + "?" + q.filters + " as " + q.kind }

func (q query) explain(namespace string, err error) error {
	return fmt.Errorf("watch of %s in %s: %w", q.resource.GroupResource(), namespace, err)
}

// parseQuery refuses what cannot be answered correctly across namespaces.
func parseQuery(req *http.Request, c apiresource.Collection, resource metav1.APIResource) (query, error) {
	verb := "list"
	if c.Watch {
		verb = "watch"
	}
	if !slices.Contains(resource.Verbs, verb) {
		return query{}, refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed,
			"the API server cannot %s %s", verb, c.Resource.GroupResource())
	}
	params := req.URL.Query()
	if problem := checkParams(params, c.Watch); problem != "" {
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
	q := query{resource: c.Resource, filters: params.Encode(), kind: resource.Kind, apiVersion: c.Resource.GroupVersion().String()}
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
	// With no namespace given, the API server would never see the selectors.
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
	if q.metadataOnly() || q.identityOnly {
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
