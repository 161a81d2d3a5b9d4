package fission

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

const group = "fission.io"

// adapter applies the rules for a component that subscribes.
type adapter struct {
	ctx       context.Context // the sidecar's life
	component string
	proxy     *proxy.Proxy
	upstream  *rest.Config
	log       *slog.Logger
	tenants   *tenants
	lease     *lease
}

// NewSidecar returns the proxy for a component, and the adapter to run it with. A
// component that is not Fission's gets the proxy as it is.
func NewSidecar(ctx context.Context, options proxy.Options) (*proxy.Proxy, proxy.Adapter, error) {
	component := options.Component
	if component == StorageService {
		options.Component = ""
	}
	p, err := proxy.New(ctx, options)
	switch {
	case err != nil:
		return nil, nil, err
	case component == StorageService:
		return p, storageAdapter{proxy.NoAdapter{Proxy: p}}, nil
	case reconciled[component] == nil:
		return p, proxy.NoAdapter{Proxy: p}, nil
	}
	saved, err := p.OpenSet("tenants")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the tenants of the sidecar's last run: %w", err)
	}
	return p, &adapter{
		ctx: ctx, component: component, proxy: p, upstream: options.Upstream, log: options.Logger,
		tenants: newTenants(saved), lease: newLease(),
	}, nil
}

// RoundTrip picks the rule for a request.
func (a *adapter) RoundTrip(req *http.Request) (*http.Response, error) {
	c, isCollection := proxy.ParseCollection(req)
	switch {
	case isLease(req):
		return a.forwardLease(req)
	case a.component == router && isAccessReview(req):
		return a.reviewAccess(req)
	case !isCollection:
		return a.proxy.Forward(req)
	case c.Resource == fissionTenants && c.Namespace == "":
		return a.serveFissionTenants(req, c)
	case a.component == router && c.Resource == endpointSlices && c.Namespace == "":
		return a.serveEndpointSlices(req, c)
	case c.Namespace == AllTenants:
		return a.serveAllTenants(req, c)
	case c.Namespace != "" && !c.Watch:
		return a.listInNamespace(req, c)
	case c.Namespace == "" && c.Watch:
		a.noteWatch(c)
	}
	return a.proxy.RoundTrip(req)
}

// Handler orders each tenant's FissionTenant around the delivery of its objects.
func (a *adapter) Handler(delivery client.Handler) client.Handler {
	return client.Handler{
		Initial: func(initial []client.Namespace) {
			delivery.Initial(initial)
			a.begin(initial)
		},
		Add: func(ctx context.Context, tenant client.Namespace) error {
			return a.add(ctx, tenant, delivery.Add, false)
		},
		Resync: func(ctx context.Context, tenant client.Namespace) error {
			return a.add(ctx, tenant, delivery.Resync, true)
		},
		Remove: func(ctx context.Context, tenant client.Namespace) error {
			if err := delivery.Remove(ctx, tenant); err != nil {
				return err
			}
			a.retire(tenant.Name)
			return nil
		},
	}
}

// begin announces the initial tenants together, and retires those that were
// removed while the sidecar was down or not subscribed.
func (a *adapter) begin(initial []client.Namespace) {
	served := make(map[string]bool, len(initial))
	for _, tenant := range initial {
		served[tenant.Name] = true
		// If the name cannot be saved, the tenant's own Add reports that.
		_ = a.tenants.hold(tenant.Name)
		a.tenants.announce(tenant.Name, true)
	}
	for _, name := range a.tenants.names() {
		if !served[name] {
			a.retire(name)
		}
	}
}

// add announces a tenant even if some of its objects cannot be read: a failure
// takes nothing away, and the component can serve the rest.
func (a *adapter) add(ctx context.Context, tenant client.Namespace, deliver proxy.Call, again bool) error {
	saveErr := a.tenants.hold(tenant.Name)
	deliverErr := deliver(ctx, tenant)
	a.tenants.announce(tenant.Name, again)
	if err := errors.Join(saveErr, deliverErr); err != nil {
		return err
	}
	return a.awaitListed(ctx, tenant.Name)
}
