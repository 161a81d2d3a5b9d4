package scope

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

func (s *Scope) serveList(req *http.Request, q query) (*http.Response, error) {
	snap, err := s.takeSnapshot(req.Context(), q)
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

	response := newResponse(req, http.StatusOK, io.NopCloser(&body))
	if len(snap.forbidden) > 0 {
		response.Header.Set("Warning", omissionWarning(q, snap.forbidden))
	}
	return response, nil
}

// omissionWarning is a header that client-go logs, so that no omission is silent.
func omissionWarning(q query, forbidden []string) string {
	const maxNamed = 5
	names := strings.Join(forbidden[:min(len(forbidden), maxNamed)], ", ")
	if more := len(forbidden) - maxNamed; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	const miscellaneous = 299
	header, _ := utilnet.NewWarningHeader(miscellaneous, "-", // The text is API names only, so it is valid.
		fmt.Sprintf("nsregistry: this list of %s leaves out the namespaces where it is forbidden: %s", q.resource.GroupResource(), names))
	return header
}

// takeSnapshot lists the namespaces that are held when it starts.
func (s *Scope) takeSnapshot(ctx context.Context, q query) (*snapshot, error) {
	namespaces, err := s.held(ctx)
	if err != nil {
		return nil, err
	}
	if s.clusterWide {
		snap, err := s.listCluster(ctx, q, namespaces)
		if !apierrors.IsForbidden(err) {
			return snap, err
		}
	}
	return s.listEach(ctx, q, namespaces)
}

func (s *Scope) listCluster(ctx context.Context, q query, namespaces []string) (*snapshot, error) {
	all, err := s.listWithRetries(ctx, q, "")
	if err != nil {
		return nil, err
	}
	snap := &snapshot{query: q, listings: map[string]listing{}}
	if _, ordered := revision(all.version); ordered {
		snap.clusterVersion = all.version
	}
	groups := all.byNamespace()
	for _, namespace := range namespaces {
		snap.listings[namespace] = listing{version: all.version, objects: groups[namespace]}
	}
	return snap, nil
}

func (s *Scope) listEach(ctx context.Context, q query, namespaces []string) (*snapshot, error) {
	snap := &snapshot{query: q, listings: map[string]listing{}}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	for _, namespace := range namespaces {
		group.Go(func() error {
			l, err := s.listWithRetries(ctx, q, namespace)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				snap.listings[namespace] = l
			case apierrors.IsForbidden(err): // One broken tenant must not fail the list for all.
				snap.forbidden = append(snap.forbidden, namespace)
			default:
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.Sort(snap.forbidden)
	return snap, nil
}

func (s *Scope) listWithRetries(ctx context.Context, q query, namespace string) (l listing, err error) {
	err = retry(ctx, func() error {
		l, err = s.api.list(ctx, q, namespace)
		return err
	})
	return l, err
}

// objects returns all of a snapshot, by namespace and then in the server's order.
func (snap *snapshot) objects() []*object {
	var objects []*object
	for _, namespace := range slices.Sorted(maps.Keys(snap.listings)) {
		objects = append(objects, snap.listings[namespace].objects...)
	}
	return objects
}
