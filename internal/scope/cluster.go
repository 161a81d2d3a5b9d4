package scope

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// maxBacklog bounds the events kept for a namespace whose list is slow. Past it,
// the namespace is listed again.
const maxBacklog = 1024

// clusterWatch serves all namespaces of a watch from one cluster-wide upstream
// watch. They then need no goroutine, and objects of other namespaces are not kept.
//
// A namespace joins by a list of its own, while the upstream watch goes on. That
// watch may be ahead of the list or behind it, so its events are kept while the
// list is in flight, and those that the list already covers are dropped.
type clusterWatch struct {
	watch  *watch
	health health
	// denied is set while the cluster is forbidden and a tenant's namespace is not.
	// Only the reflector's goroutine uses it.
	denied bool

	mu      sync.Mutex // given while delivering; never take the scope's lock under it
	members map[string]*member
	// fellBack is set, under the lock, once the permission is gone and each namespace
	// has its own upstream watch.
	fellBack atomic.Bool
}

type member struct {
	*namespaceWatch
	// While its list is in flight:
	backlog []event
	missed  bool // events were skipped that the list may lack too
	// Once its list is delivered:
	joined   bool
	listedAt uint64 // the revision of that list
}

func newClusterWatch(w *watch) *clusterWatch {
	return &clusterWatch{watch: w, members: map[string]*member{}}
}

// revision orders the versions of one resource. Those of an aggregated API server
// need not be numbers, and then each namespace has its own upstream watch.
func revision(version string) (n uint64, ordered bool) {
	n, err := strconv.ParseUint(version, 10, 64)
	return n, err == nil
}

func (c *clusterWatch) run(version string) {
	(&reflector{api: c.watch.scope.api, query: c.watch.query, sink: c, health: &c.health, version: version}).run(c.watch.ctx)
}

// addListed adds a namespace from the list that the upstream watch will start at.
func (c *clusterWatch) addListed(n *namespaceWatch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &member{namespaceWatch: n}
	c.members[n.namespace] = m
	c.attach(m)
}

// join reports whether the namespace became a member. If not, it was stopped or
// needs its own upstream watch.
func (c *clusterWatch) join(n *namespaceWatch) bool {
	ctx, cancel := n.untilStopped()
	defer cancel()
	for ctx.Err() == nil {
		m := c.beginJoin(n)
		if m == nil {
			break
		}
		l, err := c.watch.scope.api.list(ctx, c.watch.query, n.namespace, nil)
		if c.finishJoin(m, l, err) {
			return true
		}
		if err != nil && ctx.Err() == nil {
			n.failed(err)
			n.health.pause(ctx, retryAfter(err))
		}
	}
	return false
}

func (c *clusterWatch) beginJoin(n *namespaceWatch) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fellBack.Load() {
		return nil
	}
	m := &member{namespaceWatch: n}
	c.members[n.namespace] = m
	return m
}

func (c *clusterWatch) finishJoin(m *member, l listing, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.fellBack.Load() || m.missed {
		delete(c.members, m.namespace)
		return false
	}
	m.listedAt, _ = revision(l.version)
	m.replace(l)
	for _, e := range m.backlog {
		m.applyIfNew(e)
	}
	m.backlog = nil
	c.attach(m)
	return true
}

// attach serves a member until it is stopped. The caller holds the lock.
func (c *clusterWatch) attach(m *member) {
	m.health.succeed()
	m.joined = true
	m.whenStopped(func() { go c.detach(m) })
}

// detach ends a member, unless fallBack has left that to an upstream watch of its own.
func (c *clusterWatch) detach(m *member) {
	c.mu.Lock()
	attached := !c.fellBack.Load()
	delete(c.members, m.namespace)
	c.mu.Unlock()
	if attached {
		m.end()
	}
}

func (m *member) applyIfNew(e event) {
	if n, ordered := revision(e.object.ResourceVersion); !ordered || n > m.listedAt {
		m.apply(e)
	}
}

func (c *clusterWatch) apply(e event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m := c.members[e.object.Namespace]; {
	case m == nil:
	case m.joined:
		m.applyIfNew(e)
	case m.missed || len(m.backlog) == maxBacklog:
		m.backlog, m.missed = nil, true
	default:
		m.backlog = append(m.backlog, e)
	}
}

// relist holds the lock throughout, so that no member has a newer list than this.
func (c *clusterWatch) relist(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, err := c.watch.scope.api.list(ctx, c.watch.query, "", func(namespace string) bool { return c.members[namespace] != nil })
	if err != nil {
		return "", err
	}
	groups := all.byNamespace()
	for namespace, m := range c.members {
		if m.missed = !m.joined; m.joined {
			m.listedAt = 0
			m.replace(listing{version: all.version, objects: groups[namespace]})
		}
	}
	return all.version, nil
}

// failed gives up at a 403 that comes just after a tenant's namespace was readable.
// An API server that is starting forbids everything for a moment, and that must
// not cost a watch for each tenant.
func (c *clusterWatch) failed(err error) (keepTrying bool) {
	forbidden := apierrors.IsForbidden(err)
	if forbidden && c.denied && c.health.failing() {
		c.fallBack(err)
		return false
	}
	lasting := c.health.fail(err)
	if lasting {
		c.watch.warn("", err)
	}
	c.denied = false
	if !forbidden {
		return true
	}
	if namespace := c.anyMember(); namespace != "" {
		switch probed := c.watch.scope.api.probe(c.watch.ctx, c.watch.query, namespace); {
		case probed == nil:
			c.denied = true
			c.health.retryNow()
		case lasting && apierrors.IsForbidden(probed):
			c.watch.scope.recheck(namespace)
		}
	}
	return true
}

// anyMember picks at random, so that one forbidden tenant does not decide for all.
func (c *clusterWatch) anyMember() (namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for namespace = range c.members {
		break
	}
	return namespace
}

// fallBack gives each namespace its own upstream watch, for the rest of the watch.
func (c *clusterWatch) fallBack(cause error) {
	c.watch.scope.options.Logger.Info("a scoped watch may not watch the whole cluster; watching each namespace instead",
		"resource", c.watch.query.resource.GroupResource().String(), "error", cause.Error())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fellBack.Store(true)
	for _, m := range c.members {
		if m.joined {
			m.health.reset(false)
			go m.run("")
		}
	}
	clear(c.members)
	c.health.succeed() // Nothing depends on it now.
}
