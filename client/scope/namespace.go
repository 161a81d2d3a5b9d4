package scope

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// namespaceWatch is one namespace's share of a watch. There is one for each tenant
// and informer, so it is kept small.
type namespaceWatch struct {
	watch     *watch
	namespace string
	ctx       context.Context // ends when the namespace is let go or the watch closes
	stop      context.CancelFunc
	ended     chan struct{} // closed once the DELETED events are delivered
	health    health

	// objects is what the caller has been told exists, by name. It belongs to the
	// goroutine in run, or to the clusterWatch while this is a member.
	objects map[string]*object
}

// newNamespaceWatch adds a namespace to the watch. The caller holds the scope's lock.
func (w *watch) newNamespaceWatch(namespace string) *namespaceWatch {
	n := &namespaceWatch{watch: w, namespace: namespace, ended: make(chan struct{})}
	n.ctx, n.stop = context.WithCancel(w.ctx)
	w.namespaces[namespace] = n
	return n
}

// run follows the namespace with an upstream watch of its own, from version
// or else from a list, until it is stopped.
func (n *namespaceWatch) run(version string) {
	(&reflector{watch: n.watch, namespace: n.namespace, sink: n, health: &n.health, version: version}).run(n.ctx)
	n.end()
}

// end deletes all that was delivered.
func (n *namespaceWatch) end() {
	n.replace(nil)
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
	n.replace(l.objects)
	return l.version, nil
}

func (n *namespaceWatch) apply(e event) {
	if e.eventType == apiwatch.Deleted {
		delete(n.objects, e.object.Name)
	} else {
		if n.objects == nil {
			n.objects = map[string]*object{}
		}
		n.objects[e.object.Name] = e.object
	}
	n.watch.send(e.eventType, e.object)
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
func (n *namespaceWatch) remember(objects []*object) {
	n.objects = nil
	if len(objects) > 0 {
		n.objects = make(map[string]*object, len(objects))
	}
	for _, o := range objects {
		n.objects[o.Name] = o
	}
}

// replace delivers the difference between what the caller has and objects, as the
// events that it would have seen. An object made anew is deleted first.
func (n *namespaceWatch) replace(objects []*object) {
	before := n.objects
	n.remember(objects)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now := n.objects[name]; now == nil || now.UID != before[name].UID {
			n.watch.send(apiwatch.Deleted, before[name])
		}
	}
	for _, o := range objects {
		switch old := before[o.Name]; {
		case old == nil || old.UID != o.UID:
			n.watch.send(apiwatch.Added, o)
		// After a restore of etcd, one version can stand for two contents.
		case old.ResourceVersion != o.ResourceVersion || !bytes.Equal(old.json, o.json):
			n.watch.send(apiwatch.Modified, o)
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
// or the watch is closed. It fails when an attempt does after failAfter.
func (n *namespaceWatch) awaitDelivered(ctx context.Context, failAfter time.Time) error {
	// The clusterWatch first, since it may yet fall back to a watch for each namespace.
	if cluster := n.watch.cluster; cluster != nil {
		if err := cluster.health.await(ctx, n.ctx.Done(), failAfter); err != nil {
			return err
		}
	}
	return n.health.await(ctx, n.ctx.Done(), failAfter)
}

func (n *namespaceWatch) explain(err error) error {
	return fmt.Errorf("watch of %s in %s: %w", n.watch.query.resource.GroupResource(), n.namespace, err)
}
