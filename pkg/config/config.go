// Package config reads the registry's settings: the config file, the
// environment, and the flags that identify an install.
//
// yaml.v3 parses the file and mapstructure fills the types. A hook of our own
// stands between them: no library takes Kubernetes' json tags, accepts a quoted
// number and an unquoted label value alike, and names the line and the fix.
//
// The file and the variables are a public contract. This package is one of the
// service's own parts, and its Go API may change in any release.
package config

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// DefaultTenant is the only tenant whose pods Fission can run in other namespaces.
const DefaultTenant = "default"

// The label that selects tenants unless the config file says otherwise.
const (
	ManagedLabel = "fission.io/managed"
	ManagedValue = "true"
)

// Config is the validated content of the config file and the environment. It
// is never modified after Load.
type Config struct {
	// Selector picks the namespaces that are tenants.
	Selector   labels.Selector
	Components []Component
	// Profiles is in the file's order: the first match wins.
	Profiles []Profile
	// Static lists, sorted, the tenants that need no label. It is never empty.
	Static []string
	// FunctionNamespace and BuilderNamespace are where DefaultTenant's pods
	// run. Empty means in its own namespace.
	FunctionNamespace, BuilderNamespace string
	InternalAuth                        InternalAuth
	EnsureNamespace                     EnsureNamespace
}

// Component is a part of Fission that is given access to every tenant.
type Component struct {
	Name string
	// ServiceAccount lives in Install.FissionNamespace.
	ServiceAccount string
	// Required components must acknowledge a tenant before it is active.
	Required bool
	// Stage orders onboarding, lowest first.
	Stage        int
	PodNamespace PodNamespace
}

// PodNamespace says which of a tenant's pods a component manages.
type PodNamespace string

// The values of PodNamespace.
const (
	PodNamespaceNone     PodNamespace = ""
	PodNamespaceFunction PodNamespace = "function"
	PodNamespaceBuilder  PodNamespace = "builder"
)

// Default returns the settings that hold with no config file and an empty environment.
func Default() Config {
	c := Config{Selector: labels.SelectorFromSet(labels.Set{ManagedLabel: ManagedValue}), Static: []string{DefaultTenant}}
	for _, known := range fission.Components {
		component := Component{Name: known.Name, ServiceAccount: fission.Account(known.Name), Required: true, Stage: known.Stage}
		if known.PodsSince == 0 { // Only the chart knows Fission's version.
			component.PodNamespace = PodNamespace(known.Pods)
		}
		if known.Required {
			c.Components = append(c.Components, component)
		}
	}
	return c
}

// Component returns the component of that name, if it is configured.
func (c Config) Component(name string) (Component, bool) {
	for _, component := range c.Components {
		if component.Name == name {
			return component, true
		}
	}
	return Component{}, false
}

// IsStatic reports whether the namespace is a tenant whatever its labels.
func (c Config) IsStatic(namespace string) bool {
	_, found := slices.BinarySearch(c.Static, namespace)
	return found
}

// PodsIn returns the namespace in which those of the tenant's pods run.
func (c Config) PodsIn(tenant string, pods PodNamespace) string {
	switch {
	case tenant == DefaultTenant && pods == PodNamespaceFunction && c.FunctionNamespace != "":
		return c.FunctionNamespace
	case tenant == DefaultTenant && pods == PodNamespaceBuilder && c.BuilderNamespace != "":
		return c.BuilderNamespace
	default:
		return tenant
	}
}

// AccessNamespaces returns, sorted, the namespaces in which a component works for a tenant.
func (c Config) AccessNamespaces(tenant, component string) []string {
	found, _ := c.Component(component)
	namespaces := []string{tenant, c.PodsIn(tenant, found.PodNamespace)}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
