package rules

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// These methods record how far the component has come in taking each tenant on.

// noteStart makes a new run of the component show afresh that it knows each tenant.
func (ts *tenants) noteStart() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.started = time.Now()
	for _, t := range ts.byName {
		ts.beginOffer(t)
	}
}

// beginOffer needs the lock.
func (ts *tenants) beginOffer(t *tenant) {
	t.offer++
	t.listed, t.failure, t.routed = nil, nil, false
	ts.warn(ts.savedTakenOn.Delete(t.name))
}

// noteController counts a controller as running from its informer's first request.
func (ts *tenants) noteController(resource schema.GroupVersionResource) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if !slices.Contains(ts.controllers, resource) {
		ts.controllers = append(ts.controllers, resource)
	}
}

// takenOn reports whether each controller has listed in the tenant. It needs the lock.
func (ts *tenants) takenOn(t *tenant) bool {
	return len(t.listed) > 0 &&
		!slices.ContainsFunc(ts.controllers, func(r schema.GroupVersionResource) bool { return !slices.Contains(t.listed, r) })
}

func (ts *tenants) hasListed(name string, resource schema.GroupVersionResource) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byName[name]
	return t != nil && slices.Contains(t.listed, resource)
}

// awaited returns the tenant, if its latest offer still waits for a list of resource.
// began is its copy from the start of that list. It needs the lock.
func (ts *tenants) awaited(began tenant, resource schema.GroupVersionResource) *tenant {
	t := ts.byName[began.name]
	if t == nil || t.created != began.created || t.offer != began.offer || slices.Contains(t.listed, resource) {
		return nil
	}
	return t
}

func (ts *tenants) noteListed(began tenant, resource schema.GroupVersionResource) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.awaited(began, resource); t != nil {
		t.listed, ts.progress = append(t.listed, resource), time.Now()
		if t.failure == nil && ts.takenOn(t) {
			ts.warn(ts.savedTakenOn.Add(t.name))
		}
		t.notify()
	}
}

// noteFailure reports whether the list that failed was still awaited.
func (ts *tenants) noteFailure(began tenant, resource schema.GroupVersionResource, failure error) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.awaited(began, resource)
	if t != nil {
		t.failure, ts.progress = failure, time.Now()
		t.notify()
	}
	return t != nil
}

func (ts *tenants) noteRouted(name string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byName[name]; t != nil {
		t.routed = true
	}
}

func (ts *tenants) sinceProgress() time.Duration {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return time.Since(ts.progress)
}
