package fission

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/proxy"
)

// tenants is what the component has been told of its tenants, and has shown to know.
type tenants struct {
	saved *proxy.Set // so that a restart can retire a tenant whose REMOVE it missed

	mu      sync.Mutex
	byName  map[string]*tenant
	version uint64 // of the latest change
	// oldest is the first version that a watch can start from: deletions are not kept.
	oldest   uint64
	watchers map[*watcher]bool
	watched  []string  // the resources whose controllers run
	progress time.Time // when the component last listed in a tenant for the first time
}

type tenant struct {
	name string
	// created and version are those of its FissionTenant, and zero while it has none.
	created, version uint64
	// announced is set once its FissionTenant has changed since it was held.
	announced bool
	// listed has the outcome of the component's first list of each resource since then.
	listed map[string]error
	// leaving is set from the deletion of its objects to that of its FissionTenant.
	leaving context.CancelFunc
	changed chan struct{} // made by a waiter, closed at the next change
}

func newTenants(saved *proxy.Set) *tenants {
	// Versions go on rising across a restart, or an informer would see no update.
	start := uint64(time.Now().UnixMicro())
	ts := &tenants{saved: saved, byName: map[string]*tenant{}, version: start, oldest: start, watchers: map[*watcher]bool{}}
	for _, name := range saved.Restored {
		ts.byName[name] = &tenant{name: name, created: start, version: start}
	}
	return ts
}

func (ts *tenants) names() []string {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.Sorted(maps.Keys(ts.byName))
}

// hold notes a tenant whose objects are about to be delivered, and ends its leaving.
func (ts *tenants) hold(name string) error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	switch t := ts.byName[name]; {
	case t == nil:
		ts.byName[name] = &tenant{name: name}
	case t.leaving != nil:
		t.leaving()
		t.leaving, t.announced, t.listed = nil, false, nil
		t.notify()
	}
	if err := ts.saved.Add(name); err != nil {
		return fmt.Errorf("the sidecar cannot record the tenant: %w", err)
	}
	return nil
}

// announce adds or updates a held tenant's FissionTenant, at which the component
// lists in it. Unless again is set, one announcement is enough.
func (ts *tenants) announce(name string, again bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byName[name]; t != nil && t.leaving == nil && (again || !t.announced) {
		ts.touch(t)
	}
}

// touch gives a tenant a new version. The caller holds the lock.
func (ts *tenants) touch(t *tenant) {
	ts.version++
	eventType := watch.Modified
	if t.created == 0 {
		eventType, t.created = watch.Added, ts.version
	}
	t.version, t.announced, t.listed = ts.version, true, nil
	ts.broadcast(event{eventType, t.name, t.version})
}

// startLeaving returns nil if the tenant is unknown or already leaving, and
// otherwise a context that ends if it is held again.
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

// drop deletes a tenant's FissionTenant, unless the context of its leaving has ended.
func (ts *tenants) drop(leaving context.Context, name string) error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	select {
	case <-leaving.Done():
		return nil
	default:
	}
	t := ts.byName[name]
	delete(ts.byName, name)
	t.leaving()
	t.notify()
	if t.created != 0 {
		ts.version++
		ts.oldest = ts.version
		ts.broadcast(event{watch.Deleted, name, ts.version})
	}
	return ts.saved.Delete(name)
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

// get returns a copy of a tenant, of which only the plain fields may be read.
func (ts *tenants) get(name string) (tenant, bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byName[name]; t != nil {
		return *t, true
	}
	return tenant{}, false
}

func (t *tenant) notify() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}
