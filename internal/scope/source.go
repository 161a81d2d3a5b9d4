package scope

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// source counts the needs of one resource's objects in the whole cluster, and keeps no object.
type source struct {
	demand *demand
	query  query
	health health
	// needs is used only by the reflector's goroutine.
	needs map[types.NamespacedName][]schema.GroupVersionResource
}

func (s *source) relist(ctx context.Context) (string, error) {
	all, err := s.demand.scope.api.list(ctx, s.query, "", nil)
	if err != nil {
		return "", err
	}
	before := s.needs
	s.needs = make(map[types.NamespacedName][]schema.GroupVersionResource, len(all.objects))
	for _, o := range all.objects {
		s.apply(event{apiwatch.Added, o})
	}
	for name, needs := range before {
		s.demand.count(name.Namespace, needs, -1)
	}
	return all.version, nil
}

func (s *source) apply(e event) {
	name := types.NamespacedName{Namespace: e.object.Namespace, Name: e.object.Name}
	before := s.needs[name]
	delete(s.needs, name)
	if e.eventType != apiwatch.Deleted {
		s.needs[name] = s.demand.Needs(e.object.json)
		s.demand.count(name.Namespace, s.needs[name], 1)
	}
	s.demand.count(name.Namespace, before, -1)
}

// failed logs nothing: the component watches the same resource, and that watch reports the error.
func (s *source) failed(err error) (keepTrying bool) {
	s.health.fail(err)
	return true
}
