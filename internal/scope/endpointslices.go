package scope

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fission's router sends a function's calls to every EndpointSlice with that function's
// labels, in whichever namespace. A slice has the labels of its Service, and a tenant can
// label a Service as it likes. So one that names another namespace is never delivered.

var endpointSlices = schema.GroupResource{Group: "discovery.k8s.io", Resource: "endpointslices"}

// functionLabels holds the one label that is read.
type functionLabels struct {
	Namespace string `json:"functionNamespace"`
}

// forged reports whether the object is an EndpointSlice that speaks for another namespace.
// Only the tenant default can have its pods in other namespaces than its own.
func (u *upstream) forged(o *object) bool {
	if o.speaksFor == "" || o.speaksFor == o.Namespace {
		return false
	}
	ofDefault := u.namespacesOfDefault.Load()
	return o.speaksFor != metav1.NamespaceDefault || ofDefault == nil || !slices.Contains(*ofDefault, o.Namespace)
}
