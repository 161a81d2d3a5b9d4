package main

import (
	"fmt"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// guardedFields gives each resource's rules, and the CEL that collects the values which they judge.
// One expression for all of them compiles far faster in the API server than one for each.
func guardedFields() string {
	var b strings.Builder
	b.WriteString(`# The tenant guard's rules for single fields. "values" is CEL over spec. It gives a list for each container, each pod
# spec and the spec itself. An item is [the index of a rule, where the field is, the name of what holds it, its value].
`)
	for _, kind := range fission.Kinds {
		var rules []fission.FieldRule
		var groups []string
		add := func(paths []string, theirs []fission.FieldRule) {
			if len(paths) > 0 && len(theirs) > 0 {
				groups = append(groups, valuesInCEL(paths, theirs, len(rules)))
				rules = append(rules, theirs...)
			}
		}
		add([]string{""}, kind.SpecRules())
		add(kind.PodSpecs, fission.PodSpecRules)
		add(kind.AllContainers(), fission.ContainerRules)
		if len(rules) == 0 {
			continue
		}
		fmt.Fprintf(&b, "\n%s:\n  marksPods: %t\n  rules:\n", kind.Resource.Resource, kind.MarksPods)
		for _, rule := range rules {
			refuses := map[bool]string{true: "matches", false: "others"}[rule.Forbids]
			fmt.Fprintf(&b, "    - {pattern: %q, refuses: %s, message: %q}\n", rule.Regexp(), refuses, "."+rule.Path+": "+rule.Message)
		}
		fmt.Fprintf(&b, "  values: >-\n    %s\n", strings.ReplaceAll(strings.Join(groups, " +\n"), "\n", "\n    "))
	}
	return b.String()
}

// valuesInCEL collects the values for some rules, whose indexes start at first, from each object at one of the paths.
func valuesInCEL(paths []string, rules []fission.FieldRule, first int) string {
	var objects, values []string
	for _, path := range paths {
		at := strings.TrimSuffix("spec."+path, ".")
		objects = append(objects, eachInCEL("spec", path, func(_, object string) string { return fmt.Sprintf("{'at': dyn('%s'), 'of': %s}", at, object) }))
	}
	for i, rule := range rules {
		values = append(values, eachInCEL("x.of", rule.Path, func(parent, value string) string {
			// An update may keep a value only in the container, or for the reference, that had it.
			holder := "x.of"
			if strings.HasSuffix(rule.Path, ".namespace") {
				holder = parent
			}
			return fmt.Sprintf("[dyn(%d), x.at, dyn(%s.?name.orValue('')), %s]", first+i, holder, value)
		}))
	}
	return fmt.Sprintf("(%s).filter(x, x.of != null).map(x,\n%s)", strings.Join(objects, " +\n"), strings.Join(values, " +\n"))
}

// eachInCEL returns a list with an item for each value at a path, which has one [] at most. An unset value is null.
func eachInCEL(root, path string, item func(parent, value string) string) string {
	field := func(root, path string) string {
		if path == "" {
			return "dyn(" + root + ")"
		}
		// "namespace" is a reserved word of CEL.
		return "dyn(" + root + strings.ReplaceAll(".?"+strings.ReplaceAll(path, ".", ".?"), ".?namespace", "[?'namespace']") + ".orValue(null))"
	}
	at := func(root, path string) string {
		return item(field(root, path[:max(0, strings.LastIndex(path, "."))]), field(root, path))
	}
	listPath, rest, isList := strings.Cut(path, "[]")
	if !isList {
		return "[" + at(root, path) + "]"
	}
	// Fission stores an empty list as null.
	return fmt.Sprintf("(%s == null ? dyn([]) : %[1]s).map(i, %s)", field(root, listPath), at("i", strings.TrimPrefix(rest, ".")))
}
