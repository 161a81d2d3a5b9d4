package rules

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// At its start, the executor adopts the workloads of the Functions and Environments
// in the namespaces that it knows by then, which may be only the static ones. So one
// static namespace is made up, and holds those objects of every tenant.
//
// A pool that is adopted before the executor knows its tenant is rewritten without
// that tenant's keys, so these lists wait until it knows each. It then lists the
// workloads in the tenants themselves, and the made-up namespace needs none.

// AllTenants is that namespace. No real one has a dot in its name.
const AllTenants = "all-tenants.nsregistry"

func (a *adapter) listAllTenants(ctx context.Context, c apiresource.Collection) (*http.Response, error) {
	if !slices.Contains(a.Reconciles, c.Resource) {
		return a.proxy.RespondList(ctx, c, "")
	}
	if err := a.tenants.awaitWatcher(ctx); err != nil {
		return nil, err
	}
	var all []json.RawMessage
	for _, name := range a.tenants.names() {
		served := false
		err := a.tenants.await(ctx, name, func(t *tenant) bool {
			served = t.leaving == nil && (len(t.listed) > 0 || t.failure != nil)
			return served || t.leaving != nil
		})
		if err != nil {
			return nil, err
		}
		if !served {
			continue
		}
		c.Namespace = name
		items, err := a.watchedItems(ctx, c)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return a.proxy.RespondList(ctx, c, "", all...)
}
