package discovery

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Explain says why a namespace has no record, and how to change that. A
// namespace with no UID does not exist.
func (r Rules) Explain(ns lifecycle.Namespace) string {
	switch {
	case r.isProtected(ns.Name):
		return fmt.Sprintf("namespace %q is not served: it is protected, so no label selects it; "+
			"to serve it anyway, add it to the static list (FISSION_RESOURCE_NAMESPACES)", ns.Name)
	case ns.UID == "":
		return fmt.Sprintf("namespace %q is not served: it does not exist; run: kubectl create namespace %s%s",
			ns.Name, ns.Name, r.labelCommand(ns, " && "))
	case ns.Terminating:
		return fmt.Sprintf("namespace %q is not served: it is being deleted; create it again once it is gone", ns.Name)
	case ns.Selected:
		return fmt.Sprintf("namespace %q was selected a moment ago and has no record yet; ask again", ns.Name)
	default:
		return fmt.Sprintf("namespace %q is not served: its labels do not match the selector %s%s%s",
			ns.Name, r.config.Selector, r.nearMisses(ns), r.labelCommand(ns, "; run: "))
	}
}

func (r Rules) unmet(ns lifecycle.Namespace) []labels.Requirement {
	requirements, _ := r.config.Selector.Requirements()
	return slices.DeleteFunc(slices.Clone(requirements), func(requirement labels.Requirement) bool {
		return requirement.Matches(labels.Set(ns.Labels))
	})
}

// nearMisses shows the labels that look as if they were meant to select it.
func (r Rules) nearMisses(ns lifecycle.Namespace) string {
	var found []string
	for _, requirement := range r.unmet(ns) {
		for _, key := range slices.Sorted(maps.Keys(ns.Labels)) {
			if strings.EqualFold(key, requirement.Key()) {
				found = append(found, fmt.Sprintf("%s=%q", key, ns.Labels[key]))
			}
		}
	}
	if len(found) == 0 {
		return ""
	}
	return " (it has " + strings.Join(slices.Compact(found), ", ") + ")"
}

// labelCommand returns, after the prefix, the command that makes the selector
// match, or nothing if none is needed or known.
func (r Rules) labelCommand(ns lifecycle.Namespace, prefix string) string {
	var changes []string
	overwrite := ""
	for _, requirement := range r.unmet(ns) {
		key := requirement.Key()
		switch requirement.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			changes = append(changes, key+"="+requirement.Values().List()[0])
			if _, set := ns.Labels[key]; set {
				overwrite = " --overwrite"
			}
		case selection.Exists:
			changes = append(changes, key+"=true")
		case selection.NotEquals, selection.NotIn, selection.DoesNotExist:
			changes = append(changes, key+"-")
		case selection.GreaterThan, selection.LessThan:
			return ""
		}
	}
	if len(changes) == 0 {
		return ""
	}
	return prefix + "kubectl label namespace " + ns.Name + " " + strings.Join(changes, " ") + overwrite
}
