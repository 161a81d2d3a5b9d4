package scope

import (
	"context"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// clusterWatch serves all feeds of a watch from one cluster-wide upstream watch.
// A feed that has joined needs no goroutine, and objects of namespaces that are
// not held are not kept.
//
// A feed joins by a list of its namespace, while the stream runs on. The stream
// may be ahead of that list or behind it, so events are kept while the list is
// in flight, and from then on those that it already covers are dropped.
type clusterWatch struct {
	watch  *watch
	health health
	// denied is set while the cluster is forbidden and a tenant's namespace is not.
	// It belongs to the stream's goroutine.
	denied bool

	mu        sync.Mutex // held while delivering; never take the scope's lock under it
	members   map[string]*member
	relists   int  // each skips events, which a list in flight may have missed too
	disbanded bool // the permission is gone, and feeds run alone
}

type member struct {
	feed    *feed
	backlog []event     // while joining
	floor   uint64      // the revision of the list by which it joined
	unpark  func() bool // set once joined; reports whether the feed is still ours
}

func newClusterWatch(w *watch) *clusterWatch {
	return &clusterWatch{watch: w, members: map[string]*member{}}
}

// revision orders the versions of one resource. Those of an aggregated API server
// need not be numbers, and then feeds run alone.
func revision(version string) (n uint64, ordered bool) {
	n, err := strconv.ParseUint(version, 10, 64)
	return n, err == nil
}

func (c *clusterWatch) run(version string) {
	(&follower{watch: c.watch, sink: c, health: &c.health, version: version}).run(c.watch.ctx)
}

// adopt takes a feed from the list that the stream starts at, before it starts.
func (c *clusterWatch) adopt(f *feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &member{feed: f}
	c.members[f.namespace] = m
	c.park(m)
}

// join reports whether the feed became a member. If not, it was stopped or must run alone.
func (c *clusterWatch) join(f *feed) bool {
	for f.ctx.Err() == nil {
		m, relists, ok := c.beginJoin(f)
		if !ok {
			break
		}
		l, err := c.watch.scope.api.list(f.ctx, c.watch.query, f.namespace)
		if c.finishJoin(m, relists, l, err) {
			return true
		}
		if err != nil && f.ctx.Err() == nil {
			f.failed(err)
			f.health.pause(f.ctx, retryAfter(err))
		}
	}
	return false
}

func (c *clusterWatch) beginJoin(f *feed) (m *member, relists int, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disbanded {
		return nil, 0, false
	}
	m = &member{feed: f}
	c.members[f.namespace] = m
	return m, c.relists, true
}

func (c *clusterWatch) finishJoin(m *member, relists int, l listing, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.disbanded || c.relists != relists {
		delete(c.members, m.feed.namespace)
		return false
	}
	m.floor, _ = revision(l.version)
	m.feed.replace(l.objects)
	for _, e := range m.backlog {
		m.apply(e)
	}
	m.backlog = nil
	c.park(m)
	return true
}

// park leaves a feed to the stream until it is stopped. The caller holds the lock.
func (c *clusterWatch) park(m *member) {
	f := m.feed
	f.health.succeed()
	m.unpark = context.AfterFunc(f.ctx, func() {
		c.mu.Lock()
		delete(c.members, f.namespace)
		c.mu.Unlock()
		f.end()
	})
}

func (m *member) joined() bool { return m.unpark != nil }

func (m *member) apply(e event) {
	if n, ordered := revision(e.object.ResourceVersion); !ordered || n > m.floor {
		m.feed.apply(e)
	}
}

func (c *clusterWatch) apply(e event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m := c.members[e.object.Namespace]; {
	case m == nil:
	case m.joined():
		m.apply(e)
	default:
		m.backlog = append(m.backlog, e)
	}
}

// relist holds the lock throughout, so that no member has a newer list than this.
func (c *clusterWatch) relist(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, err := c.watch.scope.api.list(ctx, c.watch.query, "")
	if err != nil {
		return "", err
	}
	c.relists++
	groups := all.byNamespace()
	for namespace, m := range c.members {
		if m.joined() {
			m.floor = 0
			m.feed.replace(groups[namespace])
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
		c.disband(err)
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

// anyMember picks at random, so that one forbidden tenant does not speak for all.
func (c *clusterWatch) anyMember() (namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for namespace = range c.members {
		break
	}
	return namespace
}

// disband gives each feed an upstream watch of its own, for the rest of the watch.
func (c *clusterWatch) disband(cause error) {
	c.watch.scope.log.Info("a scoped watch may not watch the whole cluster; watching each namespace instead",
		"resource", c.watch.query.resource.GroupResource().String(), "error", cause.Error())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disbanded = true
	for _, m := range c.members {
		if m.joined() && m.unpark() {
			m.feed.health.reset(false)
			go m.feed.runAlone("")
		}
	}
	clear(c.members)
	c.health.succeed() // No feed depends on it now.
}
