package fission

import (
	"net/http"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// The executor lists in one tenant after another, and gives up on all at the first
// error. So a tenant that it may not list looks empty to it.

func (a *adapter) listInNamespace(req *http.Request, c proxy.Collection) (*http.Response, error) {
	t, isTenant := a.tenants.get(c.Namespace)
	if !isTenant {
		return a.proxy.Forward(req)
	}
	if t.leaving != nil && c.Resource.Group == group {
		// A component that starts now must not adopt what is being removed.
		return a.proxy.EmptyList(req, c, "")
	}
	response, err := a.proxy.Forward(req)
	if req.Context().Err() == nil {
		a.noteList(c, t.version, response, err)
	}
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	_ = response.Body.Close()
	return a.proxy.EmptyList(req, c, "")
}
