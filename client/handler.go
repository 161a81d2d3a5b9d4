package client

import (
	"context"
	"maps"
	"slices"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Namespace is a tenant as this component sees it.
type Namespace struct {
	Name string
	// UID tells a namespace from an earlier one of the same name.
	UID    string
	Labels map[string]string
	// AccessNamespaces is where the component has access for this tenant, sorted:
	// Name, and the namespace that the tenant's pods run in if that is another.
	AccessNamespaces []string
}

func fromWire(n *nsregistryv1.Namespace) Namespace {
	return Namespace{Name: n.GetName(), UID: n.GetUid(), Labels: n.GetLabels(), AccessNamespaces: n.GetAccessNamespaces()}
}

func (n Namespace) clone() Namespace {
	n.Labels = maps.Clone(n.Labels)
	n.AccessNamespaces = slices.Clone(n.AccessNamespaces)
	return n
}

// Handler is what one part of a component does for a tenant. A nil function
// does nothing, and succeeds.
type Handler struct {
	// Add starts serving a namespace.
	Add func(context.Context, Namespace) error
	// Resync makes sure that a namespace is served, whatever came before: its
	// labels changed, a call failed, an operator asked, or the resync period
	// passed. If it is nil, Add is called.
	Resync func(context.Context, Namespace) error
	// Remove stops serving a namespace, also one whose Add failed. The registry
	// revokes access afterwards.
	Remove func(context.Context, Namespace) error
	// Initial is called once, as soon as the registry has named all the namespaces
	// that are served at start, for a part whose Add cannot finish without knowing
	// them. Their calls may run before or after it. Later events wait for it.
	Initial func([]Namespace)
	// Synced is called once, when this part has been through the namespaces that
	// were served at start, whether or not each call succeeded. It must not block.
	Synced func()
}
