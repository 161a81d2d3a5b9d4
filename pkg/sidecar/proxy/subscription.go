package proxy

import (
	"context"
	"net/http"
	"time"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/internal/scope"
)

const (
	// idleAfter bridges the gap between an informer's list and its watch.
	idleAfter = 2 * time.Second
	// callTimeout outlasts reopenWithin. A call that fails demotes an active tenant,
	// so a slow program is left to the registry's ack timeout, which does not.
	callTimeout = reopenWithin + time.Minute
)

// subscription is one run of the client, from the program's first list or watch
// of all namespaces until it has had none open for idleAfter.
type subscription struct {
	registry *client.Client
	scope    *scope.Scope
	ctx      context.Context
	cancel   context.CancelFunc
	idle     *time.Timer   // guarded by the proxy's lock
	known    chan struct{} // closed once the initial tenants have arrived
	done     chan struct{} // closed after the goodbye
}

// Follow answers a list or watch whose content depends on the tenants. It calls
// serve once they are known, and keeps the proxy subscribed until the request ends.
func (p *Proxy) Follow(req *http.Request, c apiresource.Collection, serve func() (*http.Response, error)) (*http.Response, error) {
	return p.follow(req, c, func(*subscription) (*http.Response, error) { return serve() })
}

func (p *Proxy) follow(req *http.Request, c apiresource.Collection, serve func(*subscription) (*http.Response, error)) (response *http.Response, err error) {
	ctx := req.Context()
	s, err := p.acquire()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, p.release)

	answered := p.watches.requested(c)
	defer func() {
		opened := c.Watch && err == nil && response.StatusCode == http.StatusOK
		answered(opened)
		if opened {
			context.AfterFunc(ctx, func() {
				if p.ctx.Err() == nil { // The next run waits for the watches that our stop cuts.
					p.watches.closed(c)
				}
			})
		}
	}()
	select {
	case <-s.known:
		return serve(s)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// known returns the running subscription if its initial tenants have arrived, or nil.
func (p *Proxy) known() *subscription {
	p.mu.Lock()
	s := p.subscription
	p.mu.Unlock()
	if s == nil || s.ctx.Err() != nil {
		return nil
	}
	select {
	case <-s.known:
		return s
	default:
		return nil
	}
}

// Hides reports whether the program's lists and watches are known to leave out a namespace.
func (p *Proxy) Hides(namespace string) bool {
	s := p.known()
	return s != nil && !s.scope.Has(namespace)
}

// AwaitTenants reports whether the initial tenants arrive before ctx ends. It
// subscribes if need be.
func (p *Proxy) AwaitTenants(ctx context.Context) bool {
	s, err := p.acquire()
	if err != nil {
		return false
	}
	defer p.release()
	select {
	case <-s.known:
		return true
	case <-ctx.Done():
		return false
	}
}

// Recheck asks the registry for a Resync of a tenant.
func (p *Proxy) Recheck(tenant string) {
	p.mu.Lock()
	s := p.subscription
	p.mu.Unlock()
	if s != nil {
		s.registry.Recheck("", tenant)
	}
}

// acquire returns the subscription, and keeps it running until release.
func (p *Proxy) acquire() (*subscription, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	if previous := p.subscription; previous == nil || previous.ctx.Err() != nil {
		s, err := p.newSubscription()
		if err != nil {
			return nil, err
		}
		p.subscription = s
		go p.run(s, previous)
	}
	p.requests++
	if s := p.subscription; s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
	return p.subscription, nil
}

func (p *Proxy) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests--; p.requests > 0 {
		return
	}
	s := p.subscription
	s.idle = time.AfterFunc(idleAfter, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.requests == 0 && s.ctx.Err() == nil {
			p.options.Logger.Info("the component watches nothing; leaving the registry until it does")
			s.cancel()
		}
	})
}

func (p *Proxy) run(s, previous *subscription) {
	defer close(s.done)
	if previous != nil {
		<-previous.done // Its goodbye must not follow our hello.
	}
	if err := s.registry.Run(s.ctx); err != nil {
		p.options.Logger.Error("cannot subscribe to the registry", "error", err.Error())
	}
}

func (p *Proxy) newClient() (*client.Client, error) {
	return client.New(client.Config{Component: p.options.Component, Instance: p.options.Instance, Timeout: callTimeout, Logger: p.options.Logger})
}

func (p *Proxy) newSubscription() (*subscription, error) {
	registry, err := p.newClient()
	if err != nil {
		return nil, err
	}
	tenants, err := scope.New(p.options.Upstream, registry, scope.Options{
		ClusterWideWatch: true, // It falls back to a watch for each tenant where it has no right to more.
		Logger:           p.options.Logger,
		BeforeGiving:     p.given.Add,
		IdentityOnly:     p.options.IdentityOnly,
		Demand:           p.options.Demand,
		SaveDir:          p.statePath("objects"),
	})
	if err != nil {
		return nil, err
	}
	s := &subscription{registry: registry, scope: tenants, known: make(chan struct{}), done: make(chan struct{})}

	handler := p.adapter.Handler(p.delivery(tenants))
	handler.Initial = func(served []client.Namespace) {
		p.begin(s, served)
		close(s.known)
	}
	if err := registry.Handle("", handler); err != nil {
		return nil, err
	}
	sweep, err := p.adapter.Sweeper(registry)
	if err != nil {
		return nil, err
	}
	// The program may have a tenant that this client never had, from before a restart.
	err = registry.HandleSweep(func(ctx context.Context, tenant client.Namespace) error {
		if err := handler.Remove(ctx, tenant); err != nil || sweep == nil {
			return err
		}
		return sweep(ctx, tenant)
	})
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(p.ctx)
	return s, nil
}
