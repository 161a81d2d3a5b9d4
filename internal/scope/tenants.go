package scope

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/client"
)

// givenNamespace is one that the component has been given. No list leaves it out.
type givenNamespace struct {
	// tenants can share a namespace: the one where default's pods run may be a tenant too.
	tenants []string
	// ctx ends when the last of them is removed, which frees the lists that wait for it.
	ctx    context.Context
	cancel context.CancelFunc
}

// Add gives the component a tenant's namespaces, and returns once every open watch has
// delivered them. It gives none that an open watch cannot read.
func (s *Scope) Add(ctx context.Context, tenant client.Namespace) error {
	return s.deliver(ctx, tenant, false)
}

// Resync is Add, and also checks the access to the namespaces that are given: the
// API server lets a watch run on after its permission is withdrawn.
func (s *Scope) Resync(ctx context.Context, tenant client.Namespace) error {
	return s.deliver(ctx, tenant, true)
}

// Remove lets a tenant's namespaces go, and returns once every open watch has
// delivered the deletion of their objects.
func (s *Scope) Remove(ctx context.Context, tenant client.Namespace) error {
	s.mu.Lock()
	s.setAccess(tenant.Name, nil, nil)
	// Going by the event makes a retry wait too, although its access is already forgotten.
	ending := s.watchesOf(s.notGiven(tenant.AccessNamespaces))
	s.mu.Unlock()
	return awaitEnded(ctx, ending)
}

// Has reports whether a tenant that the component has been given needs the namespace.
func (s *Scope) Has(namespace string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.given[namespace] != nil
}

func (s *Scope) deliver(ctx context.Context, tenant client.Namespace, checkGiven bool) error {
	for _, namespace := range tenant.AccessNamespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("the registry sent %q as an access namespace, which is no namespace name", namespace)
		}
	}
	if tenant.Name == metav1.NamespaceDefault {
		s.api.namespacesOfDefault.Store(&tenant.AccessNamespaces)
	}
	listed, err := s.checkAccess(ctx, tenant, checkGiven)
	if err == nil && s.options.BeforeGiving != nil {
		err = s.options.BeforeGiving(tenant.Name)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	before := s.access[tenant.Name]
	s.setAccess(tenant.Name, tenant.AccessNamespaces, listed)
	watches, ending := s.watchesOf(tenant.AccessNamespaces), s.watchesOf(s.notGiven(before))
	s.mu.Unlock()

	failAfter := time.Now().Add(failureThreshold)
	for _, n := range watches {
		n.retryNow()
	}
	for _, n := range watches {
		if err := n.awaitDelivered(ctx, failAfter); err != nil {
			return n.watch.query.explain(n.namespace, err)
		}
	}
	return awaitEnded(ctx, ending)
}

func awaitEnded(ctx context.Context, watches []*namespaceWatch) error {
	for _, n := range watches {
		select {
		case <-n.ended:
		case <-ctx.Done():
			return n.watch.query.explain(n.namespace, errUndelivered)
		}
	}
	return nil
}

// setAccess starts and stops namespaces in every watch. A watch starts from its
// entry in listed, if it has one. The caller holds the lock.
func (s *Scope) setAccess(tenant string, namespaces []string, listed map[collection]listing) {
	for _, namespace := range namespaces {
		g := s.given[namespace]
		if g == nil {
			ctx, cancel := context.WithCancel(context.Background())
			g = &givenNamespace{ctx: ctx, cancel: cancel}
			s.given[namespace] = g
		}
		if !slices.Contains(g.tenants, tenant) {
			g.tenants = append(g.tenants, tenant)
		}
	}
	for _, namespace := range s.access[tenant] {
		if slices.Contains(namespaces, namespace) {
			continue
		}
		g := s.given[namespace]
		if g.tenants = slices.DeleteFunc(g.tenants, func(t string) bool { return t == tenant }); len(g.tenants) == 0 {
			g.cancel()
			delete(s.given, namespace)
		}
	}
	for _, w := range s.watches {
		for _, namespace := range slices.Concat(namespaces, s.access[tenant]) {
			w.follow(namespace, listed[collection{w.query, namespace}])
		}
	}
	if s.access[tenant] = namespaces; len(namespaces) == 0 {
		delete(s.access, tenant)
	}
}

// notGiven returns those of namespaces that no tenant needs. The caller holds the lock.
func (s *Scope) notGiven(namespaces []string) []string {
	return slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return s.given[namespace] != nil })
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

// awaitGiven returns the namespaces given, once the initial ones are known. An empty
// answer before then would make a controller delete all that it manages.
func (s *Scope) awaitGiven(ctx context.Context) (map[string]*givenNamespace, error) {
	const slow = 10 * time.Second
	warning := time.AfterFunc(slow, func() {
		s.options.Logger.Warn("a scoped list is waiting for the namespace registry", "error", s.registry.Ready())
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
	return maps.Clone(s.given), nil
}

// recheck takes back the acknowledgement of each tenant that needs a namespace.
func (s *Scope) recheck(namespace string) {
	var tenants []string
	s.mu.Lock()
	if g := s.given[namespace]; g != nil {
		tenants = slices.Clone(g.tenants)
	}
	s.mu.Unlock()
	for _, tenant := range tenants {
		s.registry.Recheck(s.options.Part, tenant)
	}
}
