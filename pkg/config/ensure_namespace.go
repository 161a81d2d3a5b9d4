package config

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// EnsureNamespace bounds the namespaces that a caller may have the registry create.
type EnsureNamespace struct {
	// Prefix starts every such name. Empty turns the call off.
	Prefix string `json:"prefix"`
	// Labels holds the values that a caller may give, by key.
	Labels map[string][]string `json:"labels"`
}

func (e EnsureNamespace) check(at *field.Path) error {
	if e.Prefix == "" && len(e.Labels) > 0 {
		return invalid(at, "lists labels but has no prefix, so the call is off; add a prefix such as user-")
	}
	if len(validation.IsDNS1123Label(e.Prefix+"a")) > 0 {
		return mismatch(at.Child("prefix"), "the start of a namespace's name, such as user-", e.Prefix)
	}
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		if len(validation.IsQualifiedName(key)) > 0 || len(e.Labels[key]) == 0 {
			return invalid(at.Child("labels").Key(key), "must be a label's key with the values that a caller may give, such as tier: [small, large]")
		}
		for i, value := range e.Labels[key] {
			if len(validation.IsValidLabelValue(value)) > 0 {
				return mismatch(at.Child("labels").Key(key).Index(i), "a label's value", value)
			}
		}
	}
	return nil
}
