package rules

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// Options configure a sidecar.
type Options struct {
	proxy.Options

	// RouterPort is where the router beside this sidecar serves its routes, or zero.
	RouterPort uint16
}

// adapter applies the rules for a component that subscribes.
type adapter struct {
	fission.Component

	ctx        context.Context // the sidecar's life
	routerPort uint16
	proxy      *proxy.Proxy
	upstream   *rest.Config
	log        *slog.Logger
	tenants    *tenants
}

// NewSidecar returns the proxy for a component, and the adapter to run it with. A
// component that is not Fission's gets the proxy as it is.
func NewSidecar(ctx context.Context, options Options) (*proxy.Proxy, proxy.Adapter, error) {
	name := options.Component
	if name == fission.StorageService {
		options.Component = ""
	}
	c, isFissions := fission.FindComponent(name)
	options.Demand, options.IdentityOnly = demandOf(c), c.WatchesVersionsOf
	p, err := proxy.New(ctx, options.Options)
	switch {
	case err != nil:
		return nil, nil, err
	case name == fission.StorageService:
		return p, storageAdapter{proxy.NoAdapter{Proxy: p}}, nil
	case !isFissions:
		return p, proxy.NoAdapter{Proxy: p}, nil
	}
	ts, err := restoreTenants(p, c.Reconciles, options.Logger)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the tenants of the sidecar's last run: %w", err)
	}
	return p, &adapter{
		Component: c, ctx: ctx, routerPort: options.RouterPort,
		proxy: p, upstream: options.Upstream, log: options.Logger, tenants: ts,
	}, nil
}

// RoundTrip picks the rule for a request.
func (a *adapter) RoundTrip(req *http.Request) (*http.Response, error) {
	c, isCollection := apiresource.ParseCollection(req, "")
	reconciled := slices.Contains(a.Reconciles, c.Resource)
	switch {
	case !isCollection:
		if err := a.checkGet(req); err != nil {
			return nil, err
		}
		if err := a.checkRouteChange(req); err != nil {
			return nil, err
		}
	case c.Namespace == "" && c.Resource == fission.FissionTenants:
		return a.serveFissionTenants(req, c)
	case c.Namespace == "" && c.Resource == fission.EndpointSlices && a.Name == fission.Router:
		return a.serveEndpointSlices(req, c)
	case c.Namespace == "" && reconciled && (c.Watch || c.StartsInformer()):
		a.tenants.noteController(c.Resource)
	case c.Namespace == "" || c.Watch:
	case c.Namespace == AllTenants:
		return a.listAllTenants(req.Context(), c)
	case reconciled:
		return a.listInTenant(req, c)
	case a.Name == fission.Executor && slices.Contains(cleanedUp, c.Resource):
		return a.listWorkloads(req.Context(), c)
	}
	return a.proxy.RoundTrip(req)
}

// Begin announces the first tenants of a new component together, and takes away
// those that were removed while the sidecar was down or not subscribed.
func (a *adapter) Begin(first map[string]bool, newProgram bool) {
	for _, name := range a.tenants.names() {
		switch {
		case first[name]:
		case newProgram:
			a.tenants.forget(name)
		default:
			a.retire(name)
		}
	}
	if newProgram {
		for name := range first {
			_ = a.tenants.announce(name) // The tenant's own Add reports any error.
		}
	}
}

// Handler orders each tenant's FissionTenant around the delivery of its objects.
func (a *adapter) Handler(delivery client.Handler) client.Handler {
	serve := func(deliver proxy.Call) proxy.Call {
		return func(ctx context.Context, tenant client.Namespace) error {
			if err := deliver(ctx, tenant); err != nil {
				return err
			}
			return a.offer(ctx, tenant.Name)
		}
	}
	return client.Handler{
		Add: serve(delivery.Add), Resync: serve(delivery.Resync),
		Remove: func(ctx context.Context, tenant client.Namespace) error {
			if err := delivery.Remove(ctx, tenant); err != nil {
				return err
			}
			a.retire(tenant.Name)
			return nil
		},
	}
}
