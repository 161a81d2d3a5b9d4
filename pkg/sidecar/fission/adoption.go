package fission

import (
	"context"
	"net/http"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// At its start, the executor adopts workloads in the namespaces that it knows by
// then, which may be only the static ones, and next deletes all that it did not
// adopt. So one static namespace is made up, and holds every tenant's objects.
//
// A pool that is adopted before the executor knows its tenant is rewritten without
// that tenant's keys. So these lists wait until it has listed in each.

func (a *adapter) serveAllTenants(req *http.Request, c proxy.Collection) (*http.Response, error) {
	ctx := req.Context()
	if c.Watch {
		return a.proxy.RoundTrip(c.InAllNamespaces(req))
	}
	return a.proxy.Follow(req, c, func() (*http.Response, error) {
		if err := a.awaitAllKnown(ctx); err != nil {
			return nil, err
		}
		response, err := a.proxy.RoundTrip(c.InAllNamespaces(req))
		if err != nil {
			return nil, err
		}
		// The answer may include a tenant that arrived meanwhile.
		if err := a.awaitAllKnown(ctx); err != nil {
			_ = response.Body.Close()
			return nil, err
		}
		return response, nil
	})
}

func (a *adapter) awaitAllKnown(ctx context.Context) error {
	for _, name := range a.tenants.names() {
		if err := a.tenants.await(ctx, name, func(t *tenant) bool { return len(t.listed) > 0 || t.leaving != nil }); err != nil {
			return err
		}
	}
	return nil
}
