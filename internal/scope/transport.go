package scope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// transport answers all-namespaces lists and watches, and passes on the rest.
type transport struct {
	scope *Scope
	next  http.RoundTripper
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	base := t.scope.api.base
	c, ok := apiresource.ParseCollection(req, base.Path)
	if !ok || c.Namespace != "" || req.URL.Host != base.Host {
		return t.next.RoundTrip(req)
	}
	resource, err := t.scope.api.discover(req.Context(), c.Resource)
	if err == nil && !resource.Namespaced {
		return t.next.RoundTrip(req)
	}
	if req.Body != nil {
		_ = req.Body.Close() // RoundTrip must, and a GET's body means nothing.
	}
	var response *http.Response
	if err == nil {
		response, err = t.serve(req, c, resource)
	}
	if status := new(apierrors.StatusError); errors.As(err, &status) {
		return statusResponse(req, status.Status())
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the TLS settings and dialer below.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) serve(req *http.Request, c apiresource.Collection, resource metav1.APIResource) (*http.Response, error) {
	if req.Header.Get(authenticationv1.ImpersonateUserHeader) != t.scope.impersonates {
		return nil, refusal(http.StatusBadRequest, metav1.StatusReasonBadRequest,
			"a scoped request cannot change its user: set Impersonate before scope.Wrap")
	}
	q, err := parseQuery(req, c, resource)
	if err != nil {
		return nil, err
	}
	q.identityOnly = slices.Contains(t.scope.options.IdentityOnly, c.Resource)
	if c.Watch {
		return t.scope.serveWatch(req, c, q)
	}
	return t.scope.serveList(req, c, q)
}

// refusal is an error of our own, in the form that client-go expects of a server.
func refusal(code int32, reason metav1.StatusReason, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    code,
		Reason:  reason,
		Message: "nsregistry: " + fmt.Sprintf(format, args...),
	}}
}

func statusResponse(req *http.Request, status metav1.Status) (*http.Response, error) {
	status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	response := newResponse(req, int(status.Code), io.NopCloser(bytes.NewReader(body)))
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		response.Header.Set("Retry-After", fmt.Sprint(status.Details.RetryAfterSeconds))
	}
	return response, nil
}

// newResponse always says JSON: client-go picks its decoder by the response's
// type, even if it asked for protobuf.
func newResponse(req *http.Request, code int, body io.ReadCloser) *http.Response {
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", code, http.StatusText(code)),
		StatusCode:    code,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{"Content-Type": {jsonType}},
		Body:          body,
		ContentLength: -1,
		Request:       req,
	}
}
