package scope

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/client"
)

// add holds a tenant's namespaces, and returns once every open watch has
// delivered them.
func (s *Scope) add(ctx context.Context, tenant client.Namespace) error {
	_, err := s.deliver(ctx, tenant)
	return err
}

// resync is add, and then a check of the tenant's access: the API server lets a
// watch run on after its permission is withdrawn.
func (s *Scope) resync(ctx context.Context, tenant client.Namespace) error {
	watches, err := s.deliver(ctx, tenant)
	if err != nil {
		return err
	}
	var probes sync.WaitGroup
	errs := make([]error, len(watches))
	for i, n := range watches {
		probes.Go(func() { errs[i] = s.api.probe(ctx, n.watch.query, n.namespace) })
	}
	probes.Wait()
	for i, err := range errs {
		if err != nil {
			return watches[i].explain(err)
		}
	}
	return nil
}

// remove lets a tenant's namespaces go, and returns once every open watch has
// delivered the deletion of their objects.
func (s *Scope) remove(ctx context.Context, tenant client.Namespace) error {
	s.mu.Lock()
	s.setAccess(tenant.Name, nil)
	// Going by the event makes a retry wait too, although its access is already forgotten.
	ending := s.watchesOf(s.unheld(tenant.AccessNamespaces))
	s.mu.Unlock()
	return awaitEnded(ctx, ending)
}

func (s *Scope) deliver(ctx context.Context, tenant client.Namespace) ([]*namespaceWatch, error) {
	for _, namespace := range tenant.AccessNamespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, fmt.Errorf("the registry sent %q as an access namespace, which is no namespace name", namespace)
		}
	}
	s.mu.Lock()
	before := s.access[tenant.Name]
	s.setAccess(tenant.Name, tenant.AccessNamespaces)
	watches, ending := s.watchesOf(tenant.AccessNamespaces), s.watchesOf(s.unheld(before))
	s.mu.Unlock()

	failAfter := time.Now().Add(failureThreshold)
	for _, n := range watches {
		n.retryNow()
	}
	for _, n := range watches {
		if err := n.awaitDelivered(ctx, failAfter); err != nil {
			return nil, n.explain(err)
		}
	}
	return watches, awaitEnded(ctx, ending)
}

func awaitEnded(ctx context.Context, watches []*namespaceWatch) error {
	for _, n := range watches {
		select {
		case <-n.ended:
		case <-ctx.Done():
			return n.explain(errUndelivered)
		}
	}
	return nil
}

// setAccess starts and stops namespaces in every watch. Tenants can share a namespace: the
// one where default's pods run may be a tenant too. The caller holds the lock.
func (s *Scope) setAccess(tenant string, namespaces []string) {
	for _, namespace := range namespaces {
		holders := s.holders[namespace]
		if !slices.Contains(holders, tenant) {
			s.holders[namespace] = append(holders, tenant)
		}
		if len(holders) == 0 {
			for _, w := range s.watches {
				w.startNamespace(namespace)
			}
		}
	}
	for _, namespace := range s.access[tenant] {
		if slices.Contains(namespaces, namespace) {
			continue
		}
		s.holders[namespace] = slices.DeleteFunc(s.holders[namespace], func(t string) bool { return t == tenant })
		if len(s.holders[namespace]) == 0 {
			delete(s.holders, namespace)
			for _, w := range s.watches {
				w.stopNamespace(namespace)
			}
		}
	}
	if s.access[tenant] = namespaces; len(namespaces) == 0 {
		delete(s.access, tenant)
	}
}

// unheld returns those of namespaces that no tenant needs. The caller holds the lock.
func (s *Scope) unheld(namespaces []string) []string {
	return slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return s.holders[namespace] != nil })
}

// watchesOf returns every watch's share of namespaces. The caller holds the lock.
func (s *Scope) watchesOf(namespaces []string) []*namespaceWatch {
	var watches []*namespaceWatch
	for _, w := range s.watches {
		for _, namespace := range namespaces {
			if n := w.namespaces[namespace]; n != nil {
				watches = append(watches, n)
			}
		}
	}
	return watches
}

// held returns the namespaces held, sorted, once the initial ones are known. An
// empty answer before then would make a controller delete all that it manages.
func (s *Scope) held(ctx context.Context) ([]string, error) {
	const slow = 10 * time.Second
	warning := time.AfterFunc(slow, func() {
		s.log.Warn("a scoped list is waiting for the namespace registry", "error", s.registry.Ready())
	})
	defer warning.Stop()
	select {
	case <-s.synced:
	case <-ctx.Done():
		if err := s.registry.Ready(); err != nil {
			return nil, fmt.Errorf("%w: %w", err, ctx.Err())
		}
		return nil, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.holders)), nil
}

// recheck takes back the acknowledgement of each tenant that needs a namespace.
func (s *Scope) recheck(namespace string) {
	s.mu.Lock()
	tenants := slices.Clone(s.holders[namespace])
	s.mu.Unlock()
	for _, tenant := range tenants {
		s.registry.Recheck(s.part, tenant)
	}
}
