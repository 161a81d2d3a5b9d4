package scope

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/client"
)

// informerRetry is longer than client-go waits before it repeats a list that failed.
const informerRetry = 2 * time.Minute

// collection is what a query selects in one namespace.
type collection struct {
	query     query
	namespace string
}

// checkAccess makes sure that the component's informers can read a tenant. It lists
// each namespace that is not given yet, and returns those lists for the watches to
// start from. It probes the others if checkGiven is set.
func (s *Scope) checkAccess(ctx context.Context, tenant client.Namespace, checkGiven bool) (map[collection]listing, error) {
	type check struct {
		collection
		given   bool
		listing listing
		err     error
	}
	var checks []*check
	s.mu.Lock()
	for _, q := range s.queriesPerNamespace() {
		for _, namespace := range tenant.AccessNamespaces {
			if given := s.given[namespace] != nil; (checkGiven || !given) && s.demand.wants(tenant.Name, q.resource) {
				checks = append(checks, &check{collection: collection{q, namespace}, given: given})
			}
		}
	}
	s.mu.Unlock()

	var running sync.WaitGroup
	for _, c := range checks {
		running.Go(func() {
			if c.given {
				c.err = s.api.probe(ctx, c.query, c.namespace)
			} else {
				c.listing, c.err = s.api.listNamespace(ctx, c.query, c.namespace)
			}
		})
	}
	running.Wait()
	listed := map[collection]listing{}
	for _, c := range checks {
		if c.err != nil {
			return nil, c.query.explain(c.namespace, c.err)
		}
		listed[c.collection] = c.listing
	}
	return listed, nil
}

// queriesPerNamespace returns the queries that need access to each namespace,
// always in the same order. The caller holds the lock.
func (s *Scope) queriesPerNamespace() []query {
	maps.DeleteFunc(s.unlisted, func(_ query, failed time.Time) bool { return time.Since(failed) > informerRetry })
	queries := slices.Collect(maps.Keys(s.unlisted))
	for _, w := range s.watches {
		if w.cluster == nil || w.cluster.fellBack.Load() {
			queries = append(queries, w.query)
		}
	}
	slices.SortFunc(queries, func(a, b query) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(queries)
}

// noteInformerList fails the tenants that keep an informer from listing. An outage
// fails none, since it is no tenant's fault.
func (s *Scope) noteInformerList(q query, failures map[string]error) {
	var culprits []string
	for namespace, err := range failures {
		if faultOfNamespace(err) {
			culprits = append(culprits, namespace)
		}
	}
	s.mu.Lock()
	if len(culprits) > 0 {
		s.unlisted[q] = time.Now()
	} else {
		delete(s.unlisted, q)
	}
	s.mu.Unlock()
	for _, namespace := range culprits {
		s.recheck(namespace)
	}
}

// Unreadable returns the namespaces of tenants in which a resource that they need is refused,
// fails or hangs. They need not have been added.
func (s *Scope) Unreadable(ctx context.Context, tenants []client.Namespace) []string {
	// No object has this label, so the server does the work of a list and sends nothing.
	filters := url.Values{"labelSelector": {"nsregistry.fission.io/probe"}}.Encode()
	found := make([][]string, len(s.demand.Resources))
	var running sync.WaitGroup
	for i, resource := range s.demand.Resources {
		var namespaces []string
		for _, tenant := range tenants {
			if s.demand.wants(tenant.Name, resource) {
				namespaces = append(namespaces, tenant.AccessNamespaces...)
			}
		}
		running.Go(func() {
			q := query{resource: resource, filters: filters, kind: metadataKind, apiVersion: metadataVersion}
			if len(namespaces) == 0 || s.options.ClusterWideWatch && !apierrors.IsForbidden(s.api.probe(ctx, q, "")) {
				return
			}
			f := fanOut{partial: true, list: func(ctx context.Context, namespace string) (listing, error) {
				return s.api.listNamespace(ctx, q, namespace)
			}}
			_, failures := f.run(ctx, slices.Compact(slices.Sorted(slices.Values(namespaces))))
			found[i] = slices.Collect(maps.Keys(failures))
		})
	}
	running.Wait()
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(found...))))
}
