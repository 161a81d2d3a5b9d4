package fission

import (
	"bytes"
	"io"
	"net/http"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// The router asks whether it may watch EndpointSlices in all namespaces, and does
// without them if not. Through the sidecar it may, so the answer is yes.

// maxReviewBytes is far more than a review takes.
const maxReviewBytes = 64 << 10

func isAccessReview(req *http.Request) bool {
	return req.Method == http.MethodPost && req.Body != nil && req.URL.Path == "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
}

func (a *adapter) reviewAccess(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(io.LimitReader(req.Body, maxReviewBytes))
	if err != nil {
		return nil, err
	}
	var review authorizationv1.SelfSubjectAccessReview
	kind := authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview")
	_, _, err = scheme.Codecs.UniversalDeserializer().Decode(body, &kind, &review)
	if err == nil && readsAllEndpointSlices(review.Spec.ResourceAttributes) {
		review.SetGroupVersionKind(kind)
		review.Status = authorizationv1.SubjectAccessReviewStatus{Allowed: true, Reason: "the nsregistry sidecar serves the tenants' EndpointSlices"}
		return proxy.Respond(http.StatusCreated, review)
	}
	unread := *req
	unread.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), req.Body))
	return a.proxy.Forward(&unread)
}

func readsAllEndpointSlices(asked *authorizationv1.ResourceAttributes) bool {
	return asked != nil && asked.Namespace == "" && (asked.Verb == "list" || asked.Verb == "watch") &&
		asked.Group == endpointSlices.Group && asked.Resource == endpointSlices.Resource && asked.Subresource == ""
}
