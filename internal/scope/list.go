package scope

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
)

func (s *Scope) serveList(req *http.Request, c apiresource.Collection, q query) (*http.Response, error) {
	snap, err := s.takeSnapshot(req.Context(), c, q)
	if err != nil {
		return nil, err
	}
	body := net.Buffers{q.opening("List"), nil}
	comma := []byte(",")
	for i, o := range snap.objects() {
		if i > 0 {
			body = append(body, comma)
		}
		body = append(body, o.json)
	}
	body = append(body, []byte("]}\n"))
	body[1] = fmt.Appendf(nil, `"metadata":{"resourceVersion":%q},"items":[`, s.snapshots.keep(snap))
	return newResponse(req, http.StatusOK, io.NopCloser(&body)), nil
}

// takeSnapshot lists the namespaces that are given when it starts, and returns once all
// that the objects need is watched.
func (s *Scope) takeSnapshot(ctx context.Context, c apiresource.Collection, q query) (*snapshot, error) {
	snap, err := s.listGiven(ctx, c, q)
	if err != nil {
		return nil, err
	}
	var starting []<-chan struct{}
	for _, o := range snap.objects() {
		starting = append(starting, s.demand.startFor(q, o)...)
	}
	ctx, cancel := context.WithTimeout(ctx, stallTimeout) // One tenant that hangs must not hold up the list.
	defer cancel()
	for _, watched := range starting {
		select {
		case <-watched:
		case <-ctx.Done():
		}
	}
	return snap, nil
}

func (s *Scope) listGiven(ctx context.Context, c apiresource.Collection, q query) (*snapshot, error) {
	given, err := s.awaitGiven(ctx)
	if err != nil {
		return nil, err
	}
	if s.options.ClusterWideWatch {
		snap, err := s.listCluster(ctx, q, given)
		if !apierrors.IsForbidden(err) {
			return snap, err
		}
	}
	return s.listEach(ctx, c, q, given)
}

func (s *Scope) listCluster(ctx context.Context, q query, given map[string]*givenNamespace) (*snapshot, error) {
	var all listing
	err := retry(ctx, transient, func() (err error) {
		all, err = s.api.list(ctx, q, "", func(namespace string) bool { return given[namespace] != nil })
		return err
	})
	if err != nil {
		return nil, err
	}
	snap := &snapshot{query: q, listings: map[string]listing{}}
	if _, ordered := revision(all.version); ordered {
		snap.clusterVersion = all.version
	}
	groups := all.byNamespace()
	for namespace := range given {
		snap.listings[namespace] = listing{version: all.version, objects: groups[namespace]}
	}
	return snap, nil
}

// listEach answers for every namespace that is still given and needs the resource, or not at all.
func (s *Scope) listEach(ctx context.Context, c apiresource.Collection, q query, given map[string]*givenNamespace) (*snapshot, error) {
	saved := s.savedObjects(q)
	// An informer that names a version has listed before, and has what was saved.
	partial := !c.FromStart() && saved.exist()
	var delivered map[string][]*object
	if partial {
		var err error
		if delivered, err = saved.load(); err != nil {
			return nil, err
		}
	}
	f := fanOut{partial: partial, list: func(ctx context.Context, namespace string) (listing, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(given[namespace].ctx, cancel)()
		l, err := s.api.listNamespace(ctx, q, namespace)
		if given[namespace].ctx.Err() != nil {
			return listing{}, nil // It was removed meanwhile.
		}
		return l, err
	}}
	listings, failures := f.run(ctx, s.namespacesToList(q, given, delivered))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	snap := &snapshot{query: q, listings: listings}
	if partial && len(failures) > 0 {
		for namespace := range failures {
			snap.listings[namespace] = listing{objects: delivered[namespace]}
		}
		snap.failures, failures = failures, nil
	}
	if c.Watch || c.ResourceVersion != "" { // A plain list names no version.
		s.noteInformerList(q, failures)
	}
	for _, namespace := range slices.Sorted(maps.Keys(failures)) {
		// The others were given up because of one that has a cause.
		if err := failures[namespace]; !errors.Is(err, errStalled) {
			return nil, q.explain(namespace, err)
		}
	}
	return snap, nil
}

// namespacesToList renews the need of each namespace whose objects the informer has, since
// a restart of the sidecar forgets the needs that were about to expire.
func (s *Scope) namespacesToList(q query, given map[string]*givenNamespace, delivered map[string][]*object) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for namespace := range delivered {
		if g := s.given[namespace]; g != nil && !s.needed(namespace, q.resource) {
			s.demand.count(g.tenants[0], []schema.GroupVersionResource{q.resource}, 0)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(namespace string) bool { return !s.needed(namespace, q.resource) })
}
