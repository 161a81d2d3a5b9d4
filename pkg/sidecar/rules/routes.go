package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// The router answers 404 for a moment after it has taken a tenant on, until it has
// rebuilt its routes. So the sidecar asks it for each route, with a method that no
// trigger can have: a route that exists answers 405, and calls no function.

const (
	probeMethod   = "NSREGISTRY"
	probeInterval = 10 * time.Millisecond
	// unprobedWait stands in for the probe where that can tell nothing. The router
	// rebuilds its routes 20 ms after the last change.
	unprobedWait = time.Second
)

var (
	pathVariable = regexp.MustCompile(`\{[^{}:]+\}`)
	// plainPath and plainHost are sent as they are, however the router decodes a request.
	plainPath = regexp.MustCompile(`^/[\w/.~-]*$`)
	plainHost = regexp.MustCompile(`^[\w.:-]*$`)

	routerTransport = &http.Transport{IdleConnTimeout: time.Minute}

	errNoRoute = errors.New("it answers 404")
)

// awaitRoutes returns once the router has each route of a tenant that can be served.
func (a *adapter) awaitRoutes(ctx context.Context, name string) error {
	if t, _ := a.tenants.get(name); t.routed {
		return nil
	}
	found, progress := map[string]bool{}, time.Now()
	for {
		before := len(found)
		unprobed, err := a.probeRoutes(ctx, name, found)
		if len(found) > before {
			progress = time.Now()
		}
		switch {
		case err == nil && unprobed:
			err = sleep(ctx, unprobedWait)
		case err != nil && time.Since(progress) < stalledAfter && sleep(ctx, probeInterval+time.Since(progress)/10) == nil:
			continue
		}
		if err == nil {
			a.tenants.noteRouted(name)
		}
		return err
	}
}

// probeRoutes stops at the first route that is missing, and adds the others to found.
// unprobed is set if it could tell nothing of some route.
func (a *adapter) probeRoutes(ctx context.Context, name string, found map[string]bool) (unprobed bool, err error) {
	exists := map[string]bool{}
	for _, function := range cached[metav1.PartialObjectMetadata](a, fission.Functions, name) {
		exists[function.Name] = true
	}
	for _, trigger := range cached[fission.HTTPTrigger](a, fission.HTTPTriggers, name) {
		if found[trigger.Name] || !canBeServed(trigger, exists) {
			continue
		}
		path := pathVariable.ReplaceAllString(trigger.Path(), "x")
		// An alias or a version that does not resolve gives 404 too, which is the tenant's own to mend.
		pinned := trigger.Spec.Function.Pin() != ""
		if a.routerPort == 0 || pinned || !plainPath.MatchString(path) || !plainHost.MatchString(trigger.Spec.Host) {
			unprobed = true
			continue
		}
		code, err := a.probe(ctx, trigger.Spec.Host, path)
		if code == http.StatusNotFound {
			err = errNoRoute
		}
		if err != nil {
			return false, fmt.Errorf("the router does not serve the HTTPTrigger %s/%s: %w", name, trigger.Name, err)
		}
		if code != http.StatusMethodNotAllowed { // With Fission's authentication on, every path answers 401.
			return true, nil
		}
		found[trigger.Name] = true
	}
	return unprobed, nil
}

func (a *adapter) probe(ctx context.Context, host, path string) (code int, err error) {
	ctx, cancel := context.WithTimeout(ctx, stalledAfter)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, probeMethod, fmt.Sprintf("http://127.0.0.1:%d%s", a.routerPort, path), nil)
	if err != nil {
		return 0, err
	}
	req.Host = host
	response, err := routerTransport.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body) // The connection is then used again.
	return response.StatusCode, err
}

// canBeServed is false for a trigger that is the tenant's own to mend: its function is
// missing, or the router has refused it for another reason.
func canBeServed(t fission.HTTPTrigger, functionExists map[string]bool) bool {
	var names []string
	switch reference := t.Spec.Function; reference.Type {
	case "name":
		names = []string{reference.Name}
	case "function-weights":
		names = slices.Collect(maps.Keys(reference.Weights))
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !functionExists[name] }) {
		return false
	}
	admitted := meta.FindStatusCondition(t.Status.Conditions, "RouteAdmitted")
	return admitted == nil || admitted.Status != metav1.ConditionFalse ||
		admitted.ObservedGeneration != t.Generation || admitted.Reason == "FunctionNotFound"
}

// cached decodes what the component has of a resource in a tenant. It skips an object
// that cannot be decoded, which the component cannot serve either.
func cached[T metav1.PartialObjectMetadata | fission.HTTPTrigger](a *adapter, resource schema.GroupVersionResource, namespace string) []T {
	items, _ := a.proxy.Cached(apiresource.Collection{Resource: resource, Namespace: namespace})
	objects := make([]T, 0, len(items))
	for _, item := range items {
		var object T
		if json.Unmarshal(item, &object) == nil {
			objects = append(objects, object)
		}
	}
	return objects
}
