package sweep

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const podTemplateHash = "pod-template-hash"

// leftover is an object to delete.
type leftover struct {
	resource schema.GroupVersionResource
	object   *metav1.PartialObjectMetadata
}

func (l leftover) String() string {
	return l.resource.GroupResource().String() + " " + l.object.Namespace + "/" + l.object.Name
}

// search finds one tenant's leftovers in one namespace, for the length of a sweep.
type search struct {
	*sweeper
	tenant, namespace string
	// deployments says, of each one seen so far, whether it is a leftover. Its pods
	// follow it, also after it is gone.
	deployments map[string]bool
}

func (s *search) find(ctx context.Context) ([]leftover, error) {
	var found []leftover
	for _, resource := range s.workloads.resources {
		objects, err := s.api.list(ctx, resource, s.namespace)
		if err != nil {
			return nil, err
		}
		for i := range objects {
			object := &objects[i]
			isLeftover, err := s.isLeftover(ctx, resource, object)
			if err != nil {
				return nil, err
			}
			if resource == deployments {
				s.deployments[object.Name] = isLeftover
			}
			if isLeftover {
				found = append(found, leftover{resource: resource, object: object})
			}
		}
	}
	return found, nil
}

func (s *search) isLeftover(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object) (bool, error) {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil && (resource == pods || resource == replicaSets) {
		name, ok := deploymentName(object, controller)
		if !ok {
			return false, nil // Fission makes no Jobs, StatefulSets or the like.
		}
		if isLeftover, seen := s.deployments[name]; seen {
			return isLeftover, nil
		}
	}
	made := s.workloads.made
	if resource == pods {
		made = s.workloads.madePod
	}
	if !made(object) {
		return false, nil
	}
	others, err := s.isAnotherTenants(ctx, object)
	return !others, err
}

// deploymentName finds the Deployment above a ReplicaSet or a pod. It goes by the
// name of a pod's ReplicaSet, which may be gone or unreadable.
func deploymentName(object metav1.Object, controller *metav1.OwnerReference) (string, bool) {
	switch controller.Kind {
	case "Deployment":
		return controller.Name, true
	case "ReplicaSet":
		return strings.CutSuffix(controller.Name, "-"+object.GetLabels()[podTemplateHash])
	}
	return "", false
}

// isAnotherTenants tells workloads apart where Fission runs one tenant's pods in a
// namespace that another tenant also uses.
func (s *search) isAnotherTenants(ctx context.Context, object metav1.Object) (bool, error) {
	labels := object.GetLabels()
	if isBuilder(object) {
		return s.buildsForAnotherTenant(ctx, labels["envName"], labels["envResourceVersion"])
	}
	owner := cmp.Or(labels["functionNamespace"], labels["environmentNamespace"], s.tenant)
	if owner == s.tenant {
		return false, nil
	}
	// A Function can set these labels, so in its own namespace they need the registry's word too.
	return s.namespace != s.tenant || s.sharesNamespace(owner), nil
}

// buildsForAnotherTenant looks for the builder's Environment, since a builder's labels
// name the namespace that it runs in and not its tenant.
func (s *search) buildsForAnotherTenant(ctx context.Context, name, resourceVersion string) (bool, error) {
	// Fission moves only the pods of the namespace default to another.
	for _, other := range []string{s.namespace, metav1.NamespaceDefault} {
		if !s.sharesNamespace(other) {
			continue
		}
		theirs, err := s.api.list(ctx, environments, other)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(theirs, func(e metav1.PartialObjectMetadata) bool {
			return e.Name == name && e.ResourceVersion == resourceVersion
		}) {
			return true, nil
		}
	}
	return false, nil
}

// sharesNamespace reports whether another tenant is served and has access to the namespace.
func (s *search) sharesNamespace(other string) bool {
	tenant, served := s.registry.Get(other)
	return served && other != s.tenant && slices.Contains(tenant.AccessNamespaces, s.namespace)
}
