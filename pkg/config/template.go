package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// DefaultAccount is the ServiceAccount of a pod that names none, such as a container function's.
const DefaultAccount = "default"

// Template is an object that each tenant of a profile gets.
type Template struct {
	Kind schema.GroupVersionKind
	// Name may hold variables.
	Name string
	// Position says where it is written, such as "config.yaml:9:7: profiles[0].objects[1]".
	Position string

	object unstructured.Unstructured
}

// Render returns the tenant's object, in the tenant's namespace. Its only error
// is a *MissingLabelError.
func (t Template) Render(tenant string, labels map[string]string) (*unstructured.Unstructured, error) {
	object, err := t.render(tenant, nil, readFrom(labels, "the template of "+t.Kind.Kind+" "+t.Name))
	if err != nil {
		return nil, err
	}
	object.SetNamespace(tenant)
	return object, nil
}

// IsDefaultAccount reports whether it names the ServiceAccount that Kubernetes makes in every namespace.
func (t Template) IsDefaultAccount() bool {
	return t.Kind.GroupKind().String() == "ServiceAccount" && t.Name == DefaultAccount
}

// render replaces variables inside string values only, so that a label cannot add a field.
func (t Template) render(tenant string, at *field.Path, label labelReader) (*unstructured.Unstructured, error) {
	object := t.object.DeepCopy()
	_, err := replaceStrings(object.Object, at, func(at *field.Path, text string) (string, error) { return expand(at, text, tenant, label) })
	return object, err
}

// replaceStrings changes, in place, each string of an unstructured value.
func replaceStrings(value any, at *field.Path, replace func(*field.Path, string) (string, error)) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return replace(at, value)
	case []any:
		for i := range value {
			if value[i], err = replaceStrings(value[i], at.Index(i), replace); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if strings.Contains(key, "${") {
				return nil, invalid(at.Child(key), "a key cannot hold a variable; use them in values only")
			}
			if value[key], err = replaceStrings(value[key], at.Child(key), replace); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
