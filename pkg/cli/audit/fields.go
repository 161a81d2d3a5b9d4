package audit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// fieldViolations applies the guard's rules for single fields, as the chart's policies do.
func fieldViolations(kind fission.Kind, object *unstructured.Unstructured) (all []violation) {
	namespace, spec := object.GetNamespace(), object.Object["spec"]
	for _, field := range kind.GuardedFields() {
		harmless := map[fission.Refusal][]any{
			fission.IfTrue: {nil, false}, fission.IfSet: {nil}, fission.IfNotEmpty: {nil, ""}, fission.IfOtherNamespace: {nil, "", namespace},
		}[field.Refused]
		if slices.ContainsFunc(valuesAt(spec, field.Path), func(value any) bool { return !slices.Contains(harmless, value) }) {
			all = append(all, violation{"spec." + field.Path, field.Message})
		}
	}
	if path := kind.WatchedNamespace; path != "" && valuesAt(spec, path)[0] != namespace {
		all = append(all, violation{"spec." + path, "watches another namespace, or all of them if empty; set it to " + namespace})
	}
	return all
}

func valuesAt(root any, path string) []any {
	values := []any{root}
	for step := range strings.SplitSeq(path, ".") {
		key, isList := strings.CutSuffix(step, "[]")
		var next []any
		for _, value := range values {
			mapping, _ := value.(map[string]any)
			if items, _ := mapping[key].([]any); isList {
				next = append(next, items...)
			} else {
				next = append(next, mapping[key])
			}
		}
		values = next
	}
	return values
}
