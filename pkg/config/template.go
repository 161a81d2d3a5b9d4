package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Template is an object that each tenant of a profile gets.
type Template struct {
	Kind schema.GroupVersionKind
	// Name may hold variables.
	Name string
	// Position says where it is written, such as "config.yaml:9:7: profiles[0].objects[1]".
	Position string

	object unstructured.Unstructured
}

// MissingLabelError says that a template uses a label that the tenant lacks.
type MissingLabelError struct {
	Template Template
	Label    string
}

func (e *MissingLabelError) Error() string {
	return fmt.Sprintf("the template of %s %s uses the label %s, which the namespace lacks", e.Template.Kind.Kind, e.Template.Name, e.Label)
}

// Render returns the tenant's object, in the tenant's namespace. Its only error
// is a *MissingLabelError.
func (t Template) Render(tenant string, labels map[string]string) (*unstructured.Unstructured, error) {
	object, err := t.render(tenant, nil, func(key string) (string, error) {
		if value, found := labels[key]; found {
			return value, nil
		}
		return "", &MissingLabelError{Template: t, Label: key}
	})
	if err != nil {
		return nil, err
	}
	object.SetNamespace(tenant)
	return object, nil
}

// variable also matches the escape "$${", and a "${" that is never closed.
var variable = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)

// render replaces variables inside string values only, so that a label cannot add a field.
func (t Template) render(tenant string, at *field.Path, label func(key string) (string, error)) (*unstructured.Unstructured, error) {
	object := t.object.DeepCopy()
	_, err := replaceStrings(object.Object, at, func(at *field.Path, text string) (string, error) {
		var failure error
		text = variable.ReplaceAllStringFunc(text, func(match string) (value string) {
			key, isLabel := strings.CutPrefix(match, "${labels.")
			key, closed := strings.CutSuffix(key, "}")
			switch {
			case failure != nil:
			case match == "$${":
				value = "${"
			case match == "${namespace}":
				value = tenant
			case isLabel && closed && len(validation.IsQualifiedName(key)) == 0:
				value, failure = label(key)
			default:
				failure = invalid(at, "%s is not a variable; use ${namespace} or ${labels.KEY}, or write $${ for a literal ${", quote(match))
			}
			return value
		})
		return text, failure
	})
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
