package scope

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// needLasts is how long a resource is still watched after the last object that needed
// it is gone. The component reads its caches while it cleans up after that object.
const needLasts = time.Minute

// Demand limits the watches that are made a namespace at a time to the tenants that need them.
type Demand struct {
	// Resources are watched in a tenant's namespaces only while one of its objects needs them.
	Resources []schema.GroupVersionResource
	// Sources are the resources of those objects. The scope watches each in the whole cluster.
	Sources []schema.GroupVersionResource
	// Needs returns those of Resources that an object of a source needs.
	Needs func(object json.RawMessage) []schema.GroupVersionResource
}

// need is a resource that is watched for a tenant.
type need struct {
	tenant   string
	resource schema.GroupVersionResource
}

type needState struct {
	objects int           // how many of the sources' objects have the need
	expiry  *time.Timer   // runs while there is none
	watched chan struct{} // closed once its watches have delivered, or failed
}

// demand knows what each namespace needs, whether or not it is a tenant yet.
type demand struct {
	Demand
	scope   *Scope
	sources []*source

	mu    sync.Mutex // never take the scope's lock under it
	ctx   context.Context
	needs map[need]*needState
}

func newDemand(s *Scope, options Demand) *demand {
	d := &demand{Demand: options, scope: s, ctx: context.Background(), needs: map[need]*needState{}}
	for _, resource := range options.Sources {
		d.sources = append(d.sources, &source{demand: d, query: query{resource: resource}})
	}
	return d
}

// FollowDemand watches the sources of [Options.Demand] until ctx ends. It returns once
// each is listed or has failed, so call it before the first tenant is added.
func (s *Scope) FollowDemand(ctx context.Context) {
	d := s.demand
	d.mu.Lock()
	d.ctx = ctx
	d.mu.Unlock()
	for _, src := range d.sources {
		go (&reflector{api: s.api, query: src.query, sink: src, health: &src.health}).run(ctx)
	}
	failAfter := time.Now().Add(failureThreshold)
	for _, src := range d.sources {
		_ = src.health.await(ctx, nil, failAfter) // The objects that the component is sent show their needs too.
	}
}

// wants reports whether a resource is to be watched in a tenant's namespaces.
func (d *demand) wants(tenant string, resource schema.GroupVersionResource) bool {
	if !slices.Contains(d.Resources, resource) {
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.needs[need{tenant, resource}] != nil
}

// count changes the number of a tenant's objects that need the resources. A change of
// zero only starts them, for needLasts. It returns the signals of those not watched yet.
func (d *demand) count(tenant string, resources []schema.GroupVersionResource, change int) (starting []<-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, resource := range resources {
		n := need{tenant, resource}
		state := d.needs[n]
		if state == nil {
			state = &needState{watched: make(chan struct{})}
			d.needs[n] = state
			go d.start(d.ctx, n, state)
		}
		if state.expiry != nil {
			state.expiry.Stop()
			state.expiry = nil
		}
		if state.objects += change; state.objects == 0 {
			d.expireLater(n, state)
		}
		if !isClosed(state.watched) {
			starting = append(starting, state.watched)
		}
	}
	return starting
}

func (d *demand) start(ctx context.Context, n need, state *needState) {
	defer close(state.watched)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	failAfter := time.Now().Add(failureThreshold)
	for _, started := range d.scope.followNeed(n) {
		if started.awaitDelivered(ctx, failAfter) != nil {
			d.scope.recheck(started.namespace) // The tenant is active, and cannot run a function.
		}
	}
}

// expireLater needs the lock.
func (d *demand) expireLater(n need, state *needState) {
	var timer *time.Timer
	timer = time.AfterFunc(needLasts, func() {
		d.mu.Lock()
		current := state.expiry == timer && d.ctx.Err() == nil
		// A source that is not being watched may have objects that are not counted.
		ended := current && !slices.ContainsFunc(d.sources, func(src *source) bool { return !src.health.isWorking() })
		if ended {
			delete(d.needs, n)
		} else if current {
			d.expireLater(n, state)
		}
		d.mu.Unlock()
		if ended {
			d.scope.followNeed(n)
		}
	})
	state.expiry = timer
}

// startFor starts what an object needs that the component is about to be sent, since the
// watch of its source may be behind. It returns the signals to wait for before sending it.
func (d *demand) startFor(q query, o *object) []<-chan struct{} {
	if !slices.Contains(d.Sources, q.resource) {
		return nil
	}
	return d.count(o.Namespace, d.Needs(o.json), 0)
}

// followNeed starts or stops the watches of a need that began or ended, and returns them.
func (s *Scope) followNeed(n need) []*namespaceWatch {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches {
		for _, namespace := range s.access[n.tenant] {
			if w.query.resource == n.resource {
				w.follow(namespace, listing{})
			}
		}
	}
	return slices.DeleteFunc(s.watchesOf(s.access[n.tenant]), func(other *namespaceWatch) bool { return other.watch.query.resource != n.resource })
}

// needed reports whether a tenant wants a resource watched in a namespace. The caller holds the lock.
func (s *Scope) needed(namespace string, resource schema.GroupVersionResource) bool {
	g := s.given[namespace]
	return g != nil && slices.ContainsFunc(g.tenants, func(tenant string) bool { return s.demand.wants(tenant, resource) })
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
