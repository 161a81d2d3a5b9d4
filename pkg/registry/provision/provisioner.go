// Package provision keeps each tenant's objects as the config says: its accounts,
// bindings and keys, and its profile's quota, policies, templates and copies. It
// is one of the service's own parts, not an API for other programs.
//
// One pure function, rules.changes, compares what a tenant should have with
// the view, a cache that also knows our own latest writes. Only its differences
// are written, so an unchanged tenant costs no request. Each patch and delete
// names the version it was decided on: a stale view can cost a round trip, and
// never someone else's object.
//
// Every kind takes that path. docs/code-tour.md says how to add one.
package provision

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Provisioner writes tenants' objects. Calls for different tenants may run at
// once, and calls for one must not. Retrying a failure is up to the caller.
type Provisioner struct {
	rules  rules
	client kubernetes.Interface
	log    *zap.Logger
	view   *view
	// watches grows once, by those that the kinds ConfigMap adds.
	watches atomic.Pointer[[]*watch]
	// recordProblem is nil until the first attempt to read that ConfigMap.
	recordProblem atomic.Pointer[error]
	// sharing orders default and the tenants that its pods run among.
	sharing sync.Mutex

	recording singleflight.Group
	recorded  atomic.Bool
}

// New returns a Provisioner that has yet to be run. The config must have passed Check.
func New(client kubernetes.Interface, cfg config.Config, install config.Install, log *zap.Logger) *Provisioner {
	r := newRules(cfg, install)
	p := &Provisioner{rules: r, client: client, log: log, view: newView(r)}
	p.watches.Store(new(newWatches(r)))
	return p
}

// Inventory returns, from the caches, every tenant that has an object of ours.
func (p *Provisioner) Inventory() map[string]lifecycle.Objects {
	all := p.view.snapshot()
	inventory := make(map[string]lifecycle.Objects, len(all.byNamespace))
	for tenant := range all.tenants() {
		inventory[tenant] = p.rules.summary(tenant, all.around(tenant))
	}
	return inventory
}

// Objects returns, from the caches, what exists for one tenant.
func (p *Provisioner) Objects(tenant string) lifecycle.Objects {
	return p.rules.summary(tenant, p.view.around(tenant))
}

func (r rules) summary(tenant string, existing objects) lifecycle.Objects {
	found := lifecycle.Objects{Any: existing.hasAnyOf(r.owner(tenant)), Bound: r.bound(tenant, existing)}
	found.Stray = found.Any && !slices.ContainsFunc(existing, func(o *object) bool { return o.Owner == r.owner(tenant) && !o.spent() && !o.mislabelled })
	return found
}

// goal returns all that a served tenant should have, as far as the caches can tell.
func (p *Provisioner) goal(request lifecycle.Provisioning) goal {
	g := p.rules.goal(request, p.readSource)
	g.unreadable = p.unreadable()
	for i, want := range g.wanted {
		if want.err == nil && want.recorded() {
			g.wanted[i].err = p.watchFor(want.Ref).unavailable()
		}
	}
	return g
}

// Provision creates and repairs the objects of the parts asked for. Of those
// that the tenant should no longer have, it gives up only what the request allows.
func (p *Provisioner) Provision(ctx context.Context, request lifecycle.Provisioning) lifecycle.Provisioned {
	tenant := request.Name
	p.view.setUID(tenant, request.UID)
	g := p.goal(request)
	g.beforeFission = request.BeforeFission && p.rules.config.IsStatic(tenant)
	g.unrecorded = p.updateRecord(ctx)
	result := p.converge(ctx, g, func(change Change) bool {
		if change.Action.Prunes() {
			return request.Prunes(change.surplus())
		}
		// An account loses a pull secret once that is pruned.
		return change.group.profile && request.Profile || !change.group.profile && (request.Access || len(request.Prune) > 0)
	})
	p.view.contests.report(g, &result)
	p.dropPrunedScopes(ctx, result)

	existing := p.view.around(tenant)
	warnings := append(result.warnings, p.rules.limitWarnings(g, existing)...) //nolint:gocritic // The result is not used again.
	if tenant == p.rules.config.Static[0] {
		// Which tenants they concern cannot be known, and this one is the platform's own.
		warnings = append(warnings, p.Unprunable()...)
	}
	slices.SortFunc(warnings, func(a, b lifecycle.Warning) int { return cmp.Compare(a.Message, b.Message) })
	provisioned := lifecycle.Provisioned{
		AccessErr:   result.err(false),
		ProfileErr:  result.err(true),
		Terminating: result.terminating(tenant),
		Deferred:    slices.ContainsFunc(g.wanted, func(want wanted) bool { return g.defers(want, existing) }),
		Bound:       p.rules.bound(tenant, existing),
		Written:     result.written,
		Repaired:    result.repaired,
		Deleted:     result.deleted,
		Kept:        result.kept,
		Surplus:     surplus(result.left),
		Warnings:    warnings,
		RetryAfter:  result.retryAfter,
	}
	if g.profile != nil {
		provisioned.Profile = g.profile.Name
	}
	return provisioned
}

// surplus lists the deletions that wait for nothing but permission.
func surplus(left []Change) []lifecycle.Surplus {
	var all []lifecycle.Surplus
	for _, change := range left {
		if change.Action.Prunes() && !slices.ContainsFunc(left, func(c Change) bool {
			return c.group == change.group && c.step < change.step && !c.Action.Prunes()
		}) {
			all = append(all, change.surplus())
		}
	}
	slices.SortFunc(all, func(a, b lifecycle.Surplus) int { return cmp.Compare(a.Object, b.Object) })
	return all
}

func (c Change) surplus() lifecycle.Surplus {
	return lifecycle.Surplus{Object: c.String(), Access: !c.group.profile, Binding: c.have.templateBinding()}
}

// Revoke deletes the tenant's objects, and returns those that it kept because they may
// hold data. One that another tenant or install still needs is relabelled for them.
func (p *Provisioner) Revoke(ctx context.Context, tenant string) (kept []string, err error) {
	result := p.converge(ctx, goal{tenant: tenant}, func(Change) bool { return true })
	p.dropPrunedScopes(ctx, result)
	err = cmp.Or(result.err(false), result.err(true))
	if err == nil {
		p.view.setUID(tenant, "")
		p.view.markDefaultIfPodsRunIn(tenant)
	}
	return result.kept, err
}
