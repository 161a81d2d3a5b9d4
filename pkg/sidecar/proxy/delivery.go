package proxy

import (
	"context"
	"slices"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/scope"
)

// begin picks the tenants that the program's first lists have. Each of the others
// is given to it by its own Add, once it can be read, and so fails alone until then.
func (p *Proxy) begin(s *subscription, served []client.Namespace) {
	s.scope.FollowDemand(s.ctx)
	var first []client.Namespace
	newProgram := p.watches.programHasNothing()
	if newProgram {
		first = p.readable(s, served)
	} else {
		first = slices.DeleteFunc(served, func(tenant client.Namespace) bool { return !p.given.Has(tenant.Name) })
	}
	names := make(map[string]bool, len(first))
	for _, tenant := range first {
		names[tenant.Name] = true
		// No watch is open yet, so this only records it. Its own Add reports any error.
		_ = s.scope.Add(s.ctx, tenant)
	}
	for _, name := range p.given.Names() {
		if !names[name] {
			p.forget(name)
		}
	}
	s.scope.Synced()
	p.adapter.Begin(names, newProgram)
}

// readable leaves out the tenants that would keep the program's informers from starting.
func (p *Proxy) readable(s *subscription, tenants []client.Namespace) []client.Namespace {
	unreadable := s.scope.Unreadable(s.ctx, tenants)
	if len(unreadable) > 0 {
		p.options.Logger.Warn("the component starts without these namespaces, and gets each once it can be read", "namespaces", unreadable)
	}
	return slices.DeleteFunc(tenants, func(tenant client.Namespace) bool {
		return slices.ContainsFunc(tenant.AccessNamespaces, func(namespace string) bool { return slices.Contains(unreadable, namespace) })
	})
}

// delivery makes each of the scope's acks wait for the program's watches. By
// itself, the scope acks at once when none is open.
func (p *Proxy) delivery(tenants *scope.Scope) client.Handler {
	watched := func(deliver Call) Call {
		return func(ctx context.Context, tenant client.Namespace) error {
			if err := p.AwaitWatches(ctx); err != nil {
				return err
			}
			return deliver(ctx, tenant)
		}
	}
	return client.Handler{
		Add: watched(tenants.Add), Resync: watched(tenants.Resync),
		Remove: watched(func(ctx context.Context, tenant client.Namespace) error {
			p.forget(tenant.Name)
			return tenants.Remove(ctx, tenant)
		}),
	}
}

func (p *Proxy) forget(tenant string) {
	if err := p.given.Delete(tenant); err != nil {
		p.options.Logger.Warn("cannot record that a tenant is gone", "namespace", tenant, "error", err.Error())
	}
}
