package scope

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// watch is one caller's watch. It never ends by itself: a reflector would resume
// from its last object's version, which says nothing of the other namespaces.
type watch struct {
	scope *Scope
	query query
	ctx   context.Context // the request's, ended also by closing the body
	// out has no buffer, so a write that returned was delivered, and a slow reader
	// slows the upstream watches instead of filling memory.
	out      *io.PipeWriter
	cluster  *clusterWatch    // nil if each feed has its own upstream watch
	feeds    map[string]*feed // by namespace, until ended; guarded by scope.mu
	warnings rate.Sometimes   // An outage fails every feed at once.
}

func (s *Scope) serveWatch(req *http.Request, q query) (*http.Response, error) {
	var snap *snapshot
	var initial net.Buffers
	switch version := req.URL.Query().Get("resourceVersion"); version {
	case "", "0":
		var err error
		if snap, err = s.takeSnapshot(req.Context(), q); err != nil {
			return nil, err
		}
		for _, o := range snap.objects() {
			initial = append(initial, encodeEvent(apiwatch.Added, o))
		}
	default:
		if snap = s.snapshots.claim(q, version); snap == nil {
			return nil, refusal(http.StatusGone, metav1.StatusReasonExpired,
				"cannot watch from resourceVersion %q: list again, and use that list's version once, within %s and with the same selectors",
				version, snapshotLifetime)
		}
	}

	ctx, cancel := context.WithCancel(req.Context())
	events, out := io.Pipe()
	w := &watch{scope: s, query: q, ctx: ctx, out: out, feeds: map[string]*feed{}, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	w.open(snap)
	context.AfterFunc(ctx, func() { w.close(req.Context().Err()) })
	return newResponse(req, http.StatusOK, watchBody{io.MultiReader(&initial, events), cancel}), nil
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

	if snap.clusterVersion != "" {
		w.cluster = newClusterWatch(w)
	}
	for namespace, l := range snap.listings {
		f := w.newFeed(namespace)
		f.remember(l.objects)
		switch {
		case s.holders[namespace] == nil:
			f.stop()
			go f.end()
		case w.cluster != nil:
			w.cluster.adopt(f)
		default:
			go f.runAlone(l.version)
		}
	}
	for namespace := range s.holders {
		if w.feeds[namespace] == nil {
			w.startFeed(namespace)
		}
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
}

// startFeed starts delivering a namespace. The caller holds the scope's lock.
func (w *watch) startFeed(namespace string) {
	previous := w.feeds[namespace]
	f := w.newFeed(namespace)
	go func() {
		if previous != nil {
			<-previous.ended // Its DELETED events must come before our ADDED ones.
		}
		if w.cluster == nil || !w.cluster.join(f) {
			f.runAlone("")
		}
	}()
}

// stopFeed starts deleting a namespace's objects. The caller holds the scope's lock.
func (w *watch) stopFeed(namespace string) {
	if f := w.feeds[namespace]; f != nil {
		f.stop()
	}
}

// send delivers one event, unless the watch is closed. The pipe keeps concurrent
// writes apart.
func (w *watch) send(eventType apiwatch.EventType, o *object) {
	if w.ctx.Err() == nil {
		_, _ = w.out.Write(encodeEvent(eventType, o)) // It fails only once closed.
	}
}

func encodeEvent(eventType apiwatch.EventType, o *object) []byte {
	return slices.Concat([]byte(`{"type":"`), []byte(eventType), []byte(`","object":`), o.json, []byte("}\n"))
}

// warn logs a lasting failure of an upstream list or watch.
func (w *watch) warn(namespace string, err error) {
	w.warnings.Do(func() {
		w.scope.log.Warn("a scoped watch cannot read from the API server; keeping its objects and retrying",
			"resource", w.query.resource.GroupResource().String(), "namespace", namespace, "error", err.Error())
	})
}
