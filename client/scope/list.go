package scope

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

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

	return snap.newResponse(req, io.NopCloser(&body)), nil
}

// newResponse names what was left out in warnings, which client-go logs.
func (snap *snapshot) newResponse(req *http.Request, body io.ReadCloser) *http.Response {
	response := newResponse(req, http.StatusOK, body)
	warn := func(why string, namespaces []string) {
		const maxNamed, miscellaneous = 5, 299
		if len(namespaces) == 0 {
			return
		}
		names := strings.Join(namespaces[:min(len(namespaces), maxNamed)], ", ")
		if more := len(namespaces) - maxNamed; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		header, _ := utilnet.NewWarningHeader(miscellaneous, "-", // The text is API names only, so it is valid.
			fmt.Sprintf("nsregistry: this list of %s leaves out the namespaces where %s: %s", snap.query.resource.GroupResource(), why, names))
		response.Header.Add("Warning", header)
	}
	warn("it is forbidden", snap.forbidden)
	warn("it hangs or keeps failing", snap.unanswered)
	return response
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
	all, err := s.api.listWithRetries(ctx, q, "", func(namespace string) bool {
		_, held := slices.BinarySearch(namespaces, namespace)
		return held
	})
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
