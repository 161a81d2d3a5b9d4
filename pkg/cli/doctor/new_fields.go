package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// definition is the part of a CustomResourceDefinition that shows its fields.
type definition struct {
	Spec struct {
		Names    struct{ Kind string }
		Versions []struct {
			Storage bool
			Schema  struct{ OpenAPIV3Schema fieldSchema }
		}
	}
}

type fieldSchema struct {
	Properties map[string]fieldSchema
	Items      *fieldSchema
	// AdditionalProperties is the schema of a map's values, or a bool.
	AdditionalProperties json.RawMessage
}

// checkGuardedFields finds the fields in Fission's CRDs that reach a pod or another
// namespace, and that the tenant guard has no rule for.
func (in *inspection) checkGuardedFields(ctx context.Context, client kubernetes.Interface) error {
	served, err := client.Discovery().ServerResourcesForGroupVersion(fission.API.String())
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot discover Fission's kinds: %w", err)
	}
	slices.SortFunc(served.APIResources, func(a, b metav1.APIResource) int { return strings.Compare(a.Name, b.Name) })
	var unguarded []string
	for _, resource := range served.APIResources {
		if !resource.Namespaced || strings.Contains(resource.Name, "/") {
			continue
		}
		body, err := client.Discovery().RESTClient().Get().SetHeader("Accept", runtime.ContentTypeJSON).
			AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", resource.Name+"."+fission.Group).DoRaw(ctx)
		if apierrors.IsForbidden(err) {
			in.add(TopicGuardedFields, Warning, "Fission's fields were not compared: this kubeconfig may not read its CRDs", "Run doctor as an administrator.")
			return nil
		}
		var crd definition
		if err == nil {
			err = json.Unmarshal(body, &crd)
		}
		if err != nil {
			return fmt.Errorf("cannot read the CRD of %s: %w", resource.Name, err)
		}
		unguarded = append(unguarded, crd.unguarded(resource.Name)...)
	}
	if len(unguarded) > 0 {
		in.add(TopicGuardedFields, Warning, "The tenant guard does not check these fields, which reach a pod or another namespace: "+strings.Join(unguarded, ", "),
			"Upgrade nsregistry if a later release guards them, or refuse them with an admission policy of your own.")
	}
	return nil
}

func (d definition) unguarded(resource string) (fields []string) {
	// These have rules of their own.
	guarded := map[string]bool{
		"spec.namespace": resource == fission.WatchTriggers.Resource,
		"spec.routeConfig.gateway.parentRefs[].namespace": resource == fission.HTTPTriggers.Resource,
	}
	for _, kind := range fission.Kinds {
		if kind.Resource.Resource == resource {
			for _, path := range slices.Concat(kind.PodSpecs, kind.Containers) {
				guarded["spec."+path] = true
			}
			for _, path := range kind.References {
				guarded["spec."+path+".namespace"] = true
			}
		}
	}
	for _, version := range d.Spec.Versions {
		for _, path := range version.Schema.OpenAPIV3Schema.Properties["spec"].reaching("spec") {
			if version.Storage && !guarded[path] {
				fields = append(fields, d.Spec.Names.Kind+" "+path)
			}
		}
	}
	return fields
}

// reaching returns the paths of the pod specs, containers and namespaces in a schema.
func (s fieldSchema) reaching(path string) (paths []string) {
	if s.Items != nil {
		return s.Items.reaching(path + "[]")
	}
	if values := new(fieldSchema); json.Unmarshal(s.AdditionalProperties, values) == nil {
		return values.reaching(path + ".*")
	}
	if _, isPodOrContainer := s.Properties["securityContext"]; isPodOrContainer || strings.HasSuffix(path, ".namespace") {
		return []string{path}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		paths = append(paths, s.Properties[name].reaching(path+"."+name)...)
	}
	return paths
}
