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
	client  kubernetes.Interface
	log     *zap.Logger
	view    *view
	watches []*watch
	// sharing orders default and the tenants that its pods run among.
	sharing sync.Mutex
}

// New returns a Provisioner that has yet to be run.
func New(client kubernetes.Interface, cfg config.Config, install config.Install, log *zap.Logger) *Provisioner {
	r := rules{config: cfg, install: install}
	p := &Provisioner{rules: r, client: client, log: log, view: newView(r)}
	core := client.CoreV1().RESTClient()
	p.watches = []*watch{
		p.newWatch(ServiceAccount, config.FetcherAccount, core),
		p.newWatch(ServiceAccount, config.BuilderAccount, core),
		p.newWatch(RoleBinding, "", client.RbacV1().RESTClient()),
		p.newWatch(LimitRange, install.Name, core),
		p.newWatch(ResourceQuota, install.Name, core),
		p.newWatch(NetworkPolicy, "", client.NetworkingV1().RESTClient()),
	}
	return p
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
	p.view.setUID(tenant, request.UID)
	profile := p.rules.config.ProfileFor(tenant, request.Labels)
	result := p.converge(ctx, p.rules.goal(tenant, profile), func(change Change) bool {
		return change.group.profile && request.Profile || !change.group.profile && request.Access
	})
	return lifecycle.Provisioned{
		AccessErr:   result.err(false),
		ProfileErr:  result.err(true),
		HasProfile:  profile != nil,
		Terminating: result.terminating(tenant),
		Bound:       p.rules.bound(tenant, p.view.around(tenant)),
		Written:     result.written,
	}
}

// Revoke deletes the tenant's objects. One that another tenant or install still
// needs is relabelled for them instead.
func (p *Provisioner) Revoke(ctx context.Context, tenant string) error {
	result := p.converge(ctx, goal{tenant: tenant}, func(Change) bool { return true })
	err := cmp.Or(result.err(false), result.err(true))
	if err == nil {
		p.view.setUID(tenant, "")
	}
	return err
}
