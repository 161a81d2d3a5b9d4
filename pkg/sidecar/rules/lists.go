package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// A component lists its own kinds in one tenant after another: in the one handler
// that takes tenants on, and in the executor's idle reaper. One list that hung or
// failed would stop them for every tenant, so the component's watches answer them.

var errTakenOn = errors.New("nsregistry sidecar: the component has taken this tenant on, and a second list would restart its triggers")

func (a *adapter) listInTenant(req *http.Request, c apiresource.Collection) (*http.Response, error) {
	ctx := req.Context()
	// Before it watches anything, a component lists Functions to see if their CRD exists.
	if c.Resource == fission.Functions && !a.tenants.watchingSoon(ctx) {
		return a.proxy.Forward(req)
	}
	if err := a.tenants.awaitWatcher(ctx); err != nil {
		return nil, err
	}
	t, announced := a.tenants.get(c.Namespace)
	if !announced || t.leaving != nil {
		// It may read these kinds in any namespace, and must act on them only in its tenants.
		return a.proxy.RespondList(ctx, c, "")
	}
	// controller-runtime repeats every FissionTenant's event each ten hours, and after a
	// watch that broke. Only the executor also lists for other reasons.
	if a.Restarts && a.Name != fission.Executor && a.tenants.hasListed(c.Namespace, c.Resource) {
		return nil, apierrors.NewForbidden(c.Resource.GroupResource(), "", errTakenOn)
	}
	items, err := a.watchedItems(ctx, c)
	var response *http.Response
	if err == nil {
		response, err = a.proxy.RespondList(ctx, c, "", items...)
	}
	switch {
	case err == nil:
		context.AfterFunc(ctx, func() { a.tenants.noteListed(t, c.Resource) }) // That is once the answer is sent.
	case ctx.Err() == nil:
		// A controller does not repeat this list, and would never see the tenant's objects.
		failure := fmt.Errorf("%s cannot list %s in %s: %w", a.Name, c.Resource.GroupResource(), c.Namespace, err)
		if a.tenants.noteFailure(t, c.Resource, failure) {
			a.proxy.Recheck(c.Namespace)
		}
	}
	return response, err
}

// watchedItems gives the component's informer time to start, before it asks the API server.
func (a *adapter) watchedItems(ctx context.Context, c apiresource.Collection) ([]json.RawMessage, error) {
	starting, cancel := context.WithTimeout(ctx, stalledAfter/2)
	defer cancel()
	_ = a.proxy.AwaitWatch(starting, apiresource.Collection{Resource: c.Resource}) // Items does without it.
	return a.proxy.Items(ctx, c)
}
