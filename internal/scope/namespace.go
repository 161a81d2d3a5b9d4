package scope

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// namespaceWatch is one namespace's share of a watch. There is one for each tenant
// and informer, so it is kept small.
type namespaceWatch struct {
	watch     *watch
	namespace string
	ended     chan struct{} // closed once the DELETED events are delivered
	health    health

	mu sync.Mutex // never given while delivering
	// A context in place of these two would double the size of a clusterWatch's member.
	stopped bool
	onStop  func()
	// objects is what the caller has been told exists, by name. Only the goroutine
	// in run changes it, or the clusterWatch while this is a member.
	objects map[string]*object
	// listed is set once the objects have come from the API server.
	listed bool
	// delayed is closed once the last event that had to wait has been delivered.
	delayed chan struct{}
}

// newNamespaceWatch adds a namespace to the watch. The caller holds the scope's lock.
func (w *watch) newNamespaceWatch(namespace string) *namespaceWatch {
	n := &namespaceWatch{watch: w, namespace: namespace, ended: make(chan struct{})}
	w.namespaces[namespace] = n
	return n
}

// stop lets the namespace go, and does not wait for its end.
func (n *namespaceWatch) stop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.stopped && n.onStop != nil {
		n.onStop()
	}
	n.stopped = true
}

func (n *namespaceWatch) isStopped() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.stopped
}

// whenStopped replaces what stop calls, or calls it now if stop came first. It must not block.
func (n *namespaceWatch) whenStopped(onStop func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.onStop = onStop; n.stopped {
		onStop()
	}
}

// untilStopped returns a context for the goroutine that now serves the namespace.
func (n *namespaceWatch) untilStopped() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(n.watch.ctx)
	n.whenStopped(cancel)
	return ctx, cancel
}

// run follows the namespace with an upstream watch of its own, from version
// or else from a list, until it is stopped.
func (n *namespaceWatch) run(version string) {
	ctx, cancel := n.untilStopped()
	defer cancel()
	(&reflector{api: n.watch.scope.api, query: n.watch.query, namespace: n.namespace, sink: n, health: &n.health, version: version}).run(ctx)
	n.end()
}

// end deletes all that was delivered.
func (n *namespaceWatch) end() {
	n.replace(listing{})
	if last := n.lastDelayed(); last != nil {
		<-last
	}
	s := n.watch.scope
	s.mu.Lock()
	defer s.mu.Unlock()
	if n.watch.namespaces[n.namespace] == n {
		delete(n.watch.namespaces, n.namespace)
	}
	close(n.ended)
}

func (n *namespaceWatch) relist(ctx context.Context) (string, error) {
	l, err := n.watch.scope.api.list(ctx, n.watch.query, n.namespace, nil)
	if err != nil {
		return "", err
	}
	n.replace(l)
	return l.version, nil
}

func (n *namespaceWatch) apply(e event) {
	if n.watch.scope.api.forged(e.object) {
		// Not even its deletion may carry the other namespace's labels.
		if e = (event{eventType: apiwatch.Deleted, object: n.objects[e.object.Name]}); e.object == nil {
			return
		}
	}
	n.mu.Lock()
	if e.eventType == apiwatch.Deleted {
		delete(n.objects, e.object.Name)
	} else {
		if n.objects == nil {
			n.objects = map[string]*object{}
		}
		n.objects[e.object.Name] = e.object
	}
	n.mu.Unlock()
	n.send(e.eventType, e.object)
}

// send delivers an event, but only once all that its object needs is watched. Until then it
// waits, with the namespace's later events, on a goroutine, so that no other namespace does.
func (n *namespaceWatch) send(eventType apiwatch.EventType, o *object) {
	var waitFor []<-chan struct{}
	if eventType != apiwatch.Deleted {
		waitFor = n.watch.scope.demand.startFor(n.watch.query, o)
	}
	if last := n.lastDelayed(); last != nil {
		waitFor = append(waitFor, last)
	}
	if len(waitFor) == 0 {
		n.watch.send(eventType, o)
		return
	}
	sent := make(chan struct{})
	n.mu.Lock()
	n.delayed = sent
	n.mu.Unlock()
	go func() {
		defer close(sent)
		for _, signal := range waitFor {
			<-signal
		}
		n.watch.send(eventType, o)
	}()
}

// lastDelayed returns nil if no event is waiting.
func (n *namespaceWatch) lastDelayed() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if isClosed(n.delayed) {
		n.delayed = nil
	}
	return n.delayed
}

// failed reports a lasting 403 to the registry. It does not report an outage, which
// would fail every tenant.
func (n *namespaceWatch) failed(err error) (keepTrying bool) {
	if lasting := n.health.fail(err); lasting {
		n.watch.warn(n.namespace, err)
		if apierrors.IsForbidden(err) {
			n.watch.scope.recheck(n.namespace)
		}
	}
	return true
}

// remember sets the objects without telling the caller.
func (n *namespaceWatch) remember(l listing) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.objects, n.listed = nil, l.version != ""
	if len(l.objects) > 0 {
		n.objects = make(map[string]*object, len(l.objects))
	}
	for _, o := range l.objects {
		n.objects[o.Name] = o
	}
}

// replace delivers the difference between what the caller has and a listing, as the
// events that it would have seen. An object made anew is deleted first.
func (n *namespaceWatch) replace(l listing) {
	before := n.objects
	n.remember(l)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now := n.objects[name]; now == nil || now.UID != before[name].UID {
			n.send(apiwatch.Deleted, before[name])
		}
	}
	for _, o := range l.objects {
		switch old := before[o.Name]; {
		case old == nil || old.UID != o.UID:
			n.send(apiwatch.Added, o)
		// After a restore of etcd, one version can stand for two contents.
		case old.ResourceVersion != o.ResourceVersion || !bytes.Equal(old.json, o.json):
			n.send(apiwatch.Modified, o)
		}
	}
}

// retryNow cuts short the backoff of whichever upstream watch serves the namespace.
func (n *namespaceWatch) retryNow() {
	n.health.retryNow()
	if cluster := n.watch.cluster; cluster != nil {
		cluster.health.retryNow()
	}
}

// awaitDelivered returns nil once the namespace is delivered and being watched,
// or has ended. It fails when an attempt does after failAfter.
func (n *namespaceWatch) awaitDelivered(ctx context.Context, failAfter time.Time) error {
	// The clusterWatch first, since it may yet fall back to a watch for each namespace.
	if cluster := n.watch.cluster; cluster != nil {
		if err := cluster.health.await(ctx, n.ended, failAfter); err != nil {
			return err
		}
	}
	if err := n.health.await(ctx, n.ended, failAfter); err != nil {
		return err
	}
	if last := n.lastDelayed(); last != nil {
		select {
		case <-last:
		case <-ctx.Done():
			return errUndelivered
		}
	}
	return nil
}
