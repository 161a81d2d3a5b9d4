package rules

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// tenants is what the component has been told of its tenants, and has shown to know.
type tenants struct {
	// These outlast a restart of the sidecar, which then announces no tenant that was
	// taken on, and retires one whose removal it missed.
	savedAnnounced, savedTakenOn *proxy.Set
	log                          *slog.Logger

	mu      sync.Mutex
	byName  map[string]*tenant // each has a FissionTenant
	version uint64             // of the latest change
	// oldest is the first version that a watch can start from: deletions are not kept.
	oldest      uint64
	watchers    map[*watcher]bool
	watched     chan struct{}     // closed while there is a watcher
	controllers fission.Resources // the kinds that the component has started an informer for
	started     time.Time         // when its informer of FissionTenants last began
	progress    time.Time         // when the component last listed in a tenant for the first time
}

type tenant struct {
	name string
	// created and version are those of its FissionTenant.
	created, version uint64
	// offer counts its announcements and the component's starts. A list counts only for
	// the offer under which it began.
	offer int
	// listed has the kinds that the component has listed in it since the latest offer.
	listed fission.Resources
	// failure is why the component could not take it on. It is then announced again.
	failure error
	// routed is set once the router has answered for its routes.
	routed bool
	// leaving is set from the deletion of its objects to that of its FissionTenant.
	leaving context.CancelFunc
	changed chan struct{} // made by a waiter, closed at the next change
}

var errRestarted = errors.New("the sidecar restarted before the component had taken the tenant on")

func restoreTenants(p *proxy.Proxy, reconciled fission.Resources, log *slog.Logger) (*tenants, error) {
	announced, err := p.OpenSet("announced")
	if err != nil {
		return nil, err
	}
	takenOn, err := p.OpenSet("taken-on")
	if err != nil {
		return nil, err
	}
	ts := &tenants{
		savedAnnounced: announced, savedTakenOn: takenOn, log: log,
		byName: map[string]*tenant{}, watchers: map[*watcher]bool{}, watched: make(chan struct{}),
		version: uint64(time.Now().UnixMicro()), // It is past every version of the last run.
	}
	for _, name := range announced.Names() {
		// Version 1 is before any that a watch goes on from, so that it brings no event.
		t := &tenant{name: name, created: 1, version: 1, failure: errRestarted}
		if takenOn.Has(name) {
			t.listed, t.failure = slices.Clone(reconciled), nil
		}
		ts.byName[name] = t
	}
	return ts, nil
}

func (ts *tenants) names() []string {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.Sorted(maps.Keys(ts.byName))
}

// get returns a copy of a tenant, of which only the plain fields may be read.
func (ts *tenants) get(name string) (tenant, bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byName[name]; t != nil {
		return *t, true
	}
	return tenant{}, false
}

// announce gives a tenant a FissionTenant, and ends its leaving. It sends an event
// only for a new tenant, or one that the component failed to take on.
func (ts *tenants) announce(name string) error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if err := ts.savedAnnounced.Add(name); err != nil {
		return err
	}
	t, eventType := ts.byName[name], watch.Modified
	if t == nil {
		t, eventType = &tenant{name: name, created: ts.version + 1}, watch.Added
		ts.byName[name] = t
	}
	if t.leaving != nil { // The component still knows it, and took its objects as they came.
		t.leaving()
		t.leaving, t.routed = nil, false
		t.notify()
	}
	if eventType == watch.Added || t.failure != nil {
		ts.version++
		t.version = ts.version
		ts.beginOffer(t)
		ts.broadcast(event{eventType, name, t.version})
	}
	return nil
}

// startLeaving returns nil if the tenant is unknown or already leaving, and
// otherwise a context that ends if it is announced again.
func (ts *tenants) startLeaving(ctx context.Context, name string) context.Context {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byName[name]
	if t == nil || t.leaving != nil {
		return nil
	}
	ctx, t.leaving = context.WithCancel(ctx)
	t.notify()
	return ctx
}

// finishLeaving deletes a tenant's FissionTenant, unless the context of its leaving has ended.
func (ts *tenants) finishLeaving(leaving context.Context, name string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if leaving.Err() == nil {
		ts.drop(name)
	}
}

// forget deletes a tenant's FissionTenant at once.
func (ts *tenants) forget(name string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.drop(name)
}

// drop needs the lock.
func (ts *tenants) drop(name string) {
	t := ts.byName[name]
	if t == nil {
		return
	}
	delete(ts.byName, name)
	if t.leaving != nil {
		t.leaving()
	}
	t.notify()
	ts.version++
	ts.oldest = ts.version
	ts.broadcast(event{watch.Deleted, name, ts.version})
	ts.warn(errors.Join(ts.savedTakenOn.Delete(name), ts.savedAnnounced.Delete(name)))
}

// await returns once done is true of a tenant, or it is gone. It calls done under the lock.
func (ts *tenants) await(ctx context.Context, name string, done func(*tenant) bool) error {
	for {
		ts.mu.Lock()
		t := ts.byName[name]
		if t == nil || done(t) {
			ts.mu.Unlock()
			return nil
		}
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		changed := t.changed
		ts.mu.Unlock()

		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (ts *tenants) warn(err error) {
	if err != nil {
		ts.log.Warn("cannot save the tenants; a restart of the sidecar may announce or remove one again", "error", err.Error())
	}
}

func (t *tenant) notify() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}
