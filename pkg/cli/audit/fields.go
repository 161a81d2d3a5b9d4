package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// The chart's _guard-fields.tpl has the same rules, and a test holds the two together.

func fieldViolations(kind fission.Kind, object *unstructured.Unstructured) (all violations) {
	check := func(paths []string, rules []fission.FieldRule) {
		for _, path := range paths {
			for _, rule := range rules {
				field := path + "." + rule.Path
				all.addIf(slices.ContainsFunc(valuesAt(object.Object, field), func(value any) bool {
					return value != nil && rule.Refuses(fmt.Sprint(value), object.GetNamespace())
				}), field, rule.Message)
			}
		}
	}
	belowSpec := func(paths []string) (full []string) {
		for _, path := range paths {
			full = append(full, "spec."+path)
		}
		return full
	}
	check([]string{"spec"}, kind.SpecRules())
	check(belowSpec(kind.PodSpecs), fission.PodSpecRules)
	check(belowSpec(kind.AllContainers()), fission.ContainerRules)
	if kind.MarksPods {
		all = append(all, metadataViolations(object)...)
	}
	return all
}

func metadataViolations(object *unstructured.Unstructured) (all violations) {
	for _, key := range fission.ReservedLabels {
		_, set := object.GetLabels()[key]
		all.addIf(set, "metadata.labels", "Fission finds its pods by "+key+"; use another key")
	}
	annotations := object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		profile := annotations[key]
		confined := profile == "" || profile == "runtime/default" || strings.HasPrefix(profile, "localhost/")
		all.addIf(strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/") && !confined, "metadata.annotations", key+" turns off AppArmor; use runtime/default")
	}
	return all
}

// installViolations applies the rules that depend on the install's settings.
func (o Options) installViolations(kind fission.Kind, object *unstructured.Unstructured) (all violations) {
	namespace := object.GetNamespace()
	text := func(fields ...string) string {
		value, _, _ := unstructured.NestedString(object.Object, append([]string{"spec"}, fields...)...)
		return value
	}
	runs := func(component string) bool {
		_, enabled := o.Config.Component(component)
		return enabled
	}
	switch kind.Resource {
	case fission.WatchTriggers:
		watched := text("namespace")
		all.addIf(watched != namespace && (watched != "" || o.Guard.Version < fission.OwnWatchNamespaceSince),
			"spec.namespace", "would watch other namespaces; set it to "+namespace)
	case fission.MessageQueueTriggers:
		prefix, shared := own(o.Guard.TopicPrefix, namespace), text("mqtkind") != fission.KEDA || runs(fission.Kafka)
		for _, field := range []string{"topic", "respTopic", "errorTopic"} {
			all.addIf(shared && text(field) != "" && !strings.HasPrefix(text(field), prefix), "spec."+field, "all tenants share one Kafka account; start it with "+prefix)
		}
	case fission.Functions:
		tool := text("tool", "toolName")
		all.addIf(runs(fission.MCP) && tool != "" && !strings.HasPrefix(tool, namespace+"-"),
			"spec.tool.toolName", "could replace another tenant's tool; leave it empty, or start it with "+namespace+"-")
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
