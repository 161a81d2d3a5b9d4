package provision

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is all that provisioning knows of a kind of object. There is one value
// for each kind, so pointers to it compare.
type Kind struct {
	apiVersion, name, plural string
	// fields are the top-level fields that are wholly ours.
	fields []string
	// immutable are the paths, with dots, that only a new object can change.
	immutable []string
	// quantities is true if equal amounts can be spelled differently in its fields.
	quantities bool
	// group names the kinds whose changes depend on each other, and the steps
	// order them: what is new comes before what it replaces goes.
	group                 string
	writeStep, deleteStep int
}

// The kinds that the registry makes of its own accord.
var (
	ServiceAccount = &Kind{apiVersion: "v1", name: "ServiceAccount", plural: "serviceaccounts", group: "access", deleteStep: 2}
	RoleBinding    = &Kind{
		apiVersion: "rbac.authorization.k8s.io/v1", name: "RoleBinding", plural: "rolebindings",
		fields: []string{"subjects"}, immutable: []string{"roleRef"}, group: "access", deleteStep: 1,
	}
	// LimitRange is made first and deleted last, since a quota without it rejects pods.
	LimitRange = &Kind{
		apiVersion: "v1", name: "LimitRange", plural: "limitranges",
		fields: []string{"spec"}, quantities: true, group: "limits", deleteStep: 2,
	}
	ResourceQuota = &Kind{
		apiVersion: "v1", name: "ResourceQuota", plural: "resourcequotas",
		fields: []string{"spec"}, immutable: []string{"spec.scopes"}, quantities: true, group: "limits", writeStep: 1, deleteStep: 1,
	}
	NetworkPolicy = &Kind{
		apiVersion: "networking.k8s.io/v1", name: "NetworkPolicy", plural: "networkpolicies",
		fields: []string{"spec"}, group: "policies", deleteStep: 1,
	}
)

// Kinds returns the kinds that every install looks after, in an order that is safe for deleting.
func Kinds() []*Kind {
	return []*Kind{RoleBinding, ServiceAccount, ResourceQuota, LimitRange, NetworkPolicy}
}

func (k *Kind) String() string { return k.name }

// Resource returns where the API server keeps objects of the kind.
func (k *Kind) Resource() schema.GroupVersionResource {
	return k.gvk().GroupVersion().WithResource(k.plural)
}

func (k *Kind) gvk() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(k.apiVersion, k.name)
}
