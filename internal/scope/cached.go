package scope

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Cached returns, sorted by name, the whole objects that an open watch with this
// label selector has in a namespace. The result is false if no such watch has
// listed there.
func (s *Scope) Cached(resource schema.GroupVersionResource, namespace, labelSelector string) ([]json.RawMessage, bool) {
	var filters string
	if labelSelector != "" {
		filters = url.Values{"labelSelector": {labelSelector}}.Encode()
	}
	s.mu.Lock()
	watches := s.watchesOf([]string{namespace})
	s.mu.Unlock()
	for _, n := range watches {
		if q := n.watch.query; q.resource == resource && q.filters == filters && !q.metadataOnly() && !q.identityOnly {
			if objects, listed := n.cached(); listed {
				return objects, true
			}
		}
	}
	return nil, false
}

func (n *namespaceWatch) cached() (objects []json.RawMessage, listed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(n.objects)) {
		objects = append(objects, n.objects[name].json)
	}
	return objects, n.listed && !n.stopped
}
