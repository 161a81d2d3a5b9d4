// Package provision keeps each tenant's ServiceAccounts, RoleBindings, quota,
// container defaults and network policies as the config says. It is one of the
// service's own parts, not an API for other programs.
//
// One pure function, rules.changes, compares what a tenant should have with
// the view, a cache that also knows our own latest writes. Only its differences
// are written, so an unchanged tenant costs no request. Each patch and delete
// names the version it was decided on: a stale view can cost a round trip, and
// never someone else's object.
package provision

import (
	"cmp"
	"context"
	"sync"

	"go.uber.org/zap"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

// Provisioner writes tenants' objects. Calls for different tenants may run at
// once, and calls for one must not. Retrying a failure is up to the caller.
type Provisioner struct {
	rules   rules
	view    *view
	watches []*watch
	api     *api
	doubts  *doubts
	// sharing orders default and the tenants that its pods run among.
	sharing sync.Mutex
}

// New returns a Provisioner that has yet to be run.
func New(client kubernetes.Interface, cfg config.Config, install config.Install, log *zap.Logger) *Provisioner {
	r := rules{config: cfg, install: install}
	v := newView(r)
	return &Provisioner{
		rules:   r,
		view:    v,
		watches: newWatches(client, install, log),
		api:     newAPI(client, install.Name, v),
		doubts:  newDoubts(),
	}
}

// Inventory returns, from the caches, every tenant that has an object of ours.
func (p *Provisioner) Inventory() map[string]lifecycle.Objects {
	all := p.view.snapshot()
	inventory := make(map[string]lifecycle.Objects, len(all.byNamespace))
	add := func(tenant string) {
		if held := p.held(tenant, all.around(tenant)); held.Any {
			inventory[tenant] = held
		}
	}
	for namespace := range all.byNamespace {
		add(namespace)
	}
	add(config.DefaultTenant) // All of its objects may be elsewhere.
	return inventory
}

// Objects returns, from the caches, what exists for one tenant.
func (p *Provisioner) Objects(tenant string) lifecycle.Objects {
	return p.held(tenant, p.view.around(tenant))
}

func (p *Provisioner) held(tenant string, existing objects) lifecycle.Objects {
	return lifecycle.Objects{Any: existing.hasAnyOf(p.rules.owner(tenant)), Bound: p.rules.bound(tenant, existing)}
}

// Provision creates, repairs and prunes the objects of the parts asked for.
func (p *Provisioner) Provision(ctx context.Context, request lifecycle.Provisioning) lifecycle.Provisioned {
	tenant := request.Name
	if p.doubts.recreated(tenant, request.UID) {
		for _, o := range p.view.around(tenant) {
			p.doubts.add(tenant, o.Ref)
		}
	}
	profile := p.rules.config.ProfileFor(tenant, request.Labels)
	result := p.converge(ctx, p.rules.provisioned(tenant, profile, request.Access, request.Profile))
	return lifecycle.Provisioned{
		AccessErr:   result.err(accessLane),
		ProfileErr:  result.err(limitsLane, policyLane),
		HasProfile:  profile != nil,
		Terminating: result.terminating(tenant),
		Bound:       p.rules.bound(tenant, p.view.around(tenant)),
		Written:     result.written,
	}
}

// Revoke deletes the tenant's objects. One that another tenant or install still
// needs is relabelled for them instead.
func (p *Provisioner) Revoke(ctx context.Context, tenant string) error {
	result := p.converge(ctx, revoked(tenant))
	err := cmp.Or(result.err(accessLane), result.err(limitsLane, policyLane))
	if err == nil {
		p.doubts.forget(tenant)
	}
	return err
}
