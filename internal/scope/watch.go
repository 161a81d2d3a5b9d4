package scope

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

// watch is one caller's watch. It never ends by itself: a reflector would resume
// from its last object's version, which says nothing of the other namespaces.
type watch struct {
	scope *Scope
	query query
	ctx   context.Context // the request's, ended also by closing the body
	// out has no buffer, so a write that returned was delivered, and a slow reader
	// slows the upstream watches instead of filling memory.
	out        *io.PipeWriter
	cluster    *clusterWatch              // nil if each namespace has its own upstream watch
	namespaces map[string]*namespaceWatch // each until it has ended; guarded by scope.mu
	saved      *savedObjects              // nil unless its objects are saved
	warnings   rate.Sometimes             // An outage fails every namespace at once.
}

func (s *Scope) serveWatch(req *http.Request, c apiresource.Collection, q query) (*http.Response, error) {
	snap, initial, err := s.watchStart(req.Context(), c, q, req.URL.Query())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(req.Context())
	events, out := io.Pipe()
	w := &watch{scope: s, query: q, ctx: ctx, out: out, namespaces: map[string]*namespaceWatch{}, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	w.saved = s.savedObjects(q).reset(snap)
	w.open(snap)
	context.AfterFunc(ctx, func() { w.close(req.Context().Err()) })
	for namespace, err := range snap.failures {
		w.warn(namespace, err)
		if faultOfNamespace(err) {
			s.recheck(namespace)
		}
	}
	return newResponse(req, http.StatusOK, watchBody{io.MultiReader(&initial, events), cancel}), nil
}

// watchStart returns the snapshot that a watch goes on from, and its first events.
func (s *Scope) watchStart(ctx context.Context, c apiresource.Collection, q query, params url.Values) (*snapshot, net.Buffers, error) {
	// A streaming list is current, and so not older than any version that it names.
	if !c.FromStart() && !c.StreamsList {
		if snap := s.snapshots.claim(q, c.ResourceVersion); snap != nil {
			return snap, nil, nil
		}
		return nil, nil, refusal(http.StatusGone, metav1.StatusReasonExpired,
			"cannot watch from resourceVersion %q: list again, and use that list's version once, within %s and with the same selectors",
			c.ResourceVersion, snapshotLifetime)
	}
	snap, err := s.takeSnapshot(ctx, c, q)
	if err != nil || (params.Has("sendInitialEvents") && !c.StreamsList) {
		return snap, nil, err
	}
	var initial net.Buffers
	added := eventPrefix(apiwatch.Added)
	for _, o := range snap.objects() {
		initial = append(initial, added, o.json, eventSuffix)
	}
	if c.StreamsList && c.Bookmarks {
		bookmark := fmt.Appendf(q.opening(""), `"metadata":{"resourceVersion":%q,"annotations":{%q:"true"}}}`,
			newVersion(), metav1.InitialEventsAnnotationKey)
		initial = append(initial, eventPrefix(apiwatch.Bookmark), bookmark, eventSuffix)
	}
	return snap, initial, nil
}

type watchBody struct {
	io.Reader
	cancel context.CancelFunc
}

func (b watchBody) Close() error {
	b.cancel()
	return nil
}

// open goes on from a snapshot, and makes up for the tenants that came and went since.
func (w *watch) open(snap *snapshot) {
	s := w.scope
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches = append(s.watches, w)
	delete(s.unlisted, w.query)

	if snap.clusterVersion != "" {
		w.cluster = newClusterWatch(w)
	}
	for namespace, l := range snap.listings {
		n := w.newNamespaceWatch(namespace)
		n.remember(l)
		switch {
		case !w.covers(namespace):
			n.stop()
			go n.end()
		case w.cluster != nil:
			w.cluster.addListed(n)
		default:
			go n.run(l.version)
		}
	}
	for namespace := range s.given {
		w.follow(namespace, listing{})
	}
	if w.cluster != nil {
		go w.cluster.run(snap.clusterVersion)
	}
}

func (w *watch) close(err error) {
	_ = w.out.CloseWithError(err) // It always returns nil.
	s := w.scope
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches = slices.DeleteFunc(s.watches, func(other *watch) bool { return other == w })
	for _, n := range w.namespaces {
		n.stop()
	}
}

// covers reports whether the watch is to deliver a namespace. The caller holds the scope's lock.
func (w *watch) covers(namespace string) bool {
	if w.cluster != nil { // One more namespace costs it nothing.
		return w.scope.given[namespace] != nil
	}
	return w.scope.needed(namespace, w.query.resource)
}

// follow starts delivering a namespace that the watch covers, from l if it has been listed,
// and starts deleting the objects of one that it does not. The caller holds the scope's lock.
func (w *watch) follow(namespace string, l listing) {
	n := w.namespaces[namespace]
	switch running, covered := n != nil && !n.isStopped(), w.covers(namespace); {
	case covered && !running:
		w.startNamespace(namespace, l)
	case running && !covered:
		n.stop()
	}
}

func (w *watch) startNamespace(namespace string, l listing) {
	previous := w.namespaces[namespace]
	n := w.newNamespaceWatch(namespace)
	go func() {
		if previous != nil {
			<-previous.ended // Its DELETED events must come before our ADDED ones.
		}
		if w.cluster == nil || !w.cluster.join(n) {
			n.replace(l)
			n.run(l.version)
		}
	}()
}

// send delivers one event, unless the watch is closed. The pipe keeps concurrent
// writes apart.
func (w *watch) send(eventType apiwatch.EventType, o *object) {
	if w.ctx.Err() != nil {
		return
	}
	w.saved.apply(event{eventType, o})
	_, _ = w.out.Write(slices.Concat(eventPrefix(eventType), o.json, eventSuffix)) // It fails only once closed.
}

func eventPrefix(eventType apiwatch.EventType) []byte {
	return []byte(`{"type":"` + eventType + `","object":`)
}

var eventSuffix = []byte("}\n")

// warn logs a lasting failure of an upstream list or watch.
func (w *watch) warn(namespace string, err error) {
	w.warnings.Do(func() {
		w.scope.options.Logger.Warn("a scoped watch cannot read from the API server; keeping its objects and retrying",
			"resource", w.query.resource.GroupResource().String(), "namespace", namespace, "error", err.Error())
	})
}
