package rules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// event is a change to a FissionTenant.
type event struct {
	eventType watch.EventType
	name      string
	version   uint64
}

// watcher is an open watch of FissionTenants. It keeps only each tenant's latest
// event, so that a component that stops reading blocks nobody.
type watcher struct {
	pending map[string]event // guarded by the tenants' lock
	wake    chan struct{}
}

// list returns the FissionTenants as ADDED events, and the version of them all.
func (ts *tenants) list() ([]event, uint64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.since(0), ts.version
}

// watch returns a watcher, the events since a version, and the version after
// them. Version zero gives every tenant. The watcher is nil for a version that is
// too old. One from the sidecar's last run is not, since a list would make the
// component reconcile every tenant again.
func (ts *tenants) watch(from uint64) (*watcher, []event, uint64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if from != 0 && from < ts.oldest {
		return nil, nil, 0
	}
	w := &watcher{pending: map[string]event{}, wake: make(chan struct{}, 1)}
	if ts.watchers[w] = true; len(ts.watchers) == 1 {
		close(ts.watched)
	}
	return w, ts.since(from), ts.version
}

func (ts *tenants) unwatch(w *watcher) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if delete(ts.watchers, w); len(ts.watchers) == 0 {
		ts.watched = make(chan struct{})
	}
}

func (ts *tenants) watching() bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return len(ts.watchers) > 0
}

// watchingSoon also waits for the watch that follows an informer's list. The
// component acts on that list while its watch is still on the way.
func (ts *tenants) watchingSoon(ctx context.Context) bool {
	const watchFollowsWithin = 5 * time.Second
	ts.mu.Lock()
	deadline := ts.started.Add(watchFollowsWithin)
	ts.mu.Unlock()
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return ts.awaitWatcher(ctx) == nil || ts.watching()
}

// awaitWatcher returns once the component watches FissionTenants. Until then, what
// is recorded here may be of its last run.
func (ts *tenants) awaitWatcher(ctx context.Context) error {
	ts.mu.Lock()
	watched := ts.watched
	ts.mu.Unlock()
	select {
	case <-watched:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// since needs the lock.
func (ts *tenants) since(version uint64) []event {
	var events []event
	for _, t := range ts.byName {
		if t.created > version {
			events = append(events, event{watch.Added, t.name, t.version})
		} else if t.version > version {
			events = append(events, event{watch.Modified, t.name, t.version})
		}
	}
	slices.SortFunc(events, byVersion)
	return events
}

// broadcast needs the lock.
func (ts *tenants) broadcast(e event) {
	for w := range ts.watchers {
		queued := e
		if e.eventType == watch.Modified && w.pending[e.name].eventType == watch.Added {
			queued.eventType = watch.Added
		}
		w.pending[e.name] = queued
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// take empties a watcher's queue.
func (ts *tenants) take(w *watcher) []event {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	events := slices.SortedFunc(maps.Values(w.pending), byVersion)
	clear(w.pending)
	return events
}

func byVersion(a, b event) int {
	return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.name, b.name))
}
