package scope

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// feed delivers one namespace to one watch. There is one for each tenant and
// informer, so it is kept small.
type feed struct {
	watch     *watch
	namespace string
	ctx       context.Context // ends when the namespace is let go or the watch closes
	stop      context.CancelFunc
	ended     chan struct{} // closed once the DELETED events are delivered
	health    health

	// objects is what the caller has been told exists, by name. It belongs to the
	// feed's goroutine, or to the clusterWatch while the feed is a member.
	objects map[string]*object
}

// newFeed registers a feed. The caller holds the scope's lock.
func (w *watch) newFeed(namespace string) *feed {
	f := &feed{watch: w, namespace: namespace, ended: make(chan struct{})}
	f.ctx, f.stop = context.WithCancel(w.ctx)
	w.feeds[namespace] = f
	return f
}

// runAlone follows the namespace with an upstream watch of its own, from version
// or else from a list, until the feed is stopped.
func (f *feed) runAlone(version string) {
	(&follower{watch: f.watch, namespace: f.namespace, sink: f, health: &f.health, version: version}).run(f.ctx)
	f.end()
}

// end deletes all that the feed delivered.
func (f *feed) end() {
	f.replace(nil)
	s := f.watch.scope
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.watch.feeds[f.namespace] == f {
		delete(f.watch.feeds, f.namespace)
	}
	close(f.ended)
}

func (f *feed) relist(ctx context.Context) (string, error) {
	l, err := f.watch.scope.api.list(ctx, f.watch.query, f.namespace)
	if err != nil {
		return "", err
	}
	f.replace(l.objects)
	return l.version, nil
}

func (f *feed) apply(e event) {
	if e.eventType == apiwatch.Deleted {
		delete(f.objects, e.object.Name)
	} else {
		if f.objects == nil {
			f.objects = map[string]*object{}
		}
		f.objects[e.object.Name] = e.object
	}
	f.watch.send(e.eventType, e.object)
}

// failed reports a lasting 403 to the registry. An outage is no fault of a
// tenant's, and would fail them all.
func (f *feed) failed(err error) (keepTrying bool) {
	if lasting := f.health.fail(err); lasting {
		f.watch.warn(f.namespace, err)
		if apierrors.IsForbidden(err) {
			f.watch.scope.recheck(f.namespace)
		}
	}
	return true
}

// remember sets the objects without telling the caller.
func (f *feed) remember(objects []*object) {
	f.objects = nil
	if len(objects) > 0 {
		f.objects = make(map[string]*object, len(objects))
	}
	for _, o := range objects {
		f.objects[o.Name] = o
	}
}

// replace delivers the difference between what the caller has and objects, as the
// events that it would have seen. An object made anew is deleted first.
func (f *feed) replace(objects []*object) {
	before := f.objects
	f.remember(objects)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now := f.objects[name]; now == nil || now.UID != before[name].UID {
			f.watch.send(apiwatch.Deleted, before[name])
		}
	}
	for _, o := range objects {
		switch old := before[o.Name]; {
		case old == nil || old.UID != o.UID:
			f.watch.send(apiwatch.Added, o)
		case old.ResourceVersion != o.ResourceVersion:
			f.watch.send(apiwatch.Modified, o)
		}
	}
}

// retryNow cuts short the backoff of whatever the feed depends on.
func (f *feed) retryNow() {
	f.health.retryNow()
	if cluster := f.watch.cluster; cluster != nil {
		cluster.health.retryNow()
	}
}

// awaitDelivered returns nil once the namespace is delivered and being watched,
// or the watch is closed. It fails when an attempt does after giveUp.
func (f *feed) awaitDelivered(ctx context.Context, giveUp time.Time) error {
	// The clusterWatch first, since it may yet hand the feed back.
	if cluster := f.watch.cluster; cluster != nil {
		if err := cluster.health.await(ctx, f.ctx.Done(), giveUp); err != nil {
			return err
		}
	}
	return f.health.await(ctx, f.ctx.Done(), giveUp)
}

func (f *feed) explain(err error) error {
	return fmt.Errorf("watch of %s in %s: %w", f.watch.query.resource.GroupResource(), f.namespace, err)
}
