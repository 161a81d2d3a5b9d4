// Package apiresource reads the paths of the Kubernetes API, and caches what its
// discovery says of resources.
package apiresource

import (
	"encoding/json"
	"fmt"
	"path"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Cache remembers the resources it has found, but not the misses: a CRD may be
// installed at any time. The zero value is ready to use.
type Cache struct {
	mu    sync.Mutex
	known map[schema.GroupVersionResource]metav1.APIResource
}

// Find calls get, which returns the JSON at a path, unless the resource is known.
//
// A resource that is not found must be answered with 404. Passing the request on could
// give an unscoped answer, since a new CRD is served before discovery lists it.
func (c *Cache) Find(gvr schema.GroupVersionResource, get func(path string) ([]byte, error)) (resource metav1.APIResource, found bool, err error) {
	if resource, found = c.lookUp(gvr); found {
		return resource, true, nil
	}
	gv := gvr.GroupVersion()
	var list metav1.APIResourceList
	body, err := get(GroupPath(gv))
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return resource, false, fmt.Errorf("discover the resources of %s: %w", gv, err)
	}
	c.add(gv, list.APIResources)
	resource, found = c.lookUp(gvr)
	return resource, found, nil
}

func (c *Cache) lookUp(gvr schema.GroupVersionResource) (metav1.APIResource, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	resource, found := c.known[gvr]
	return resource, found
}

func (c *Cache) add(gv schema.GroupVersion, resources []metav1.APIResource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[schema.GroupVersionResource]metav1.APIResource{}
	}
	for _, resource := range resources {
		c.known[gv.WithResource(resource.Name)] = resource
	}
}

// GroupPath is where the API server serves a version of a group.
func GroupPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}
