package scope

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// discovery remembers the resources it has found, but not the misses: a CRD may
// be installed at any time.
type discovery struct {
	api   *upstream
	mu    sync.Mutex
	known map[schema.GroupVersionResource]metav1.APIResource
}

func newDiscovery(api *upstream) *discovery {
	return &discovery{api: api, known: map[schema.GroupVersionResource]metav1.APIResource{}}
}

// find answers 404 itself for an unknown resource. Passing the request on could
// give an unscoped answer, since a new CRD is served before discovery lists it.
func (d *discovery) find(ctx context.Context, t target) (metav1.APIResource, error) {
	if resource, ok := d.lookup(t.resource); ok {
		return resource, nil
	}
	gv := t.resource.GroupVersion()
	var list metav1.APIResourceList
	err := retry(ctx, func() error {
		return d.api.get(ctx, request{path: groupPath(gv), accept: jsonType}, func(body io.Reader) error {
			return json.NewDecoder(body).Decode(&list)
		})
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, fmt.Errorf("discover the resources of %s: %w", gv, err)
	}
	d.mu.Lock()
	for _, resource := range list.APIResources {
		d.known[gv.WithResource(resource.Name)] = resource
	}
	d.mu.Unlock()

	resource, ok := d.lookup(t.resource)
	if !ok {
		return resource, refusal(http.StatusNotFound, metav1.StatusReasonNotFound,
			"the API server has no resource %q in %s: is its CRD installed?", t.resource.Resource, gv)
	}
	return resource, nil
}

func (d *discovery) lookup(gvr schema.GroupVersionResource) (metav1.APIResource, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	resource, ok := d.known[gvr]
	return resource, ok
}
