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

func fieldViolations(kind fission.Kind, object *unstructured.Unstructured, version fission.Version) (all violations) {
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
		all = append(all, metadataViolations(object, version)...)
	}
	return all
}

func metadataViolations(object *unstructured.Unstructured, version fission.Version) (all violations) {
	for _, key := range fission.ReservedLabels(version) {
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
	text := func(path string) string {
		value, _, _ := unstructured.NestedString(object.Object, strings.Split(path, ".")...)
		return value
	}
	runs := func(component string) bool {
		_, enabled := o.Config.Component(component)
		return enabled
	}
	checkTopic := func(path string) {
		prefix := own(o.Guard.TopicPrefix, namespace)
		all.addIf(text(path) != "" && !strings.HasPrefix(text(path), prefix), path, "all tenants share one Kafka account; start it with "+prefix)
	}
	checkFunction := func(spec string) {
		tool := text(spec + ".tool.toolName")
		all.addIf(runs(fission.MCP) && tool != "" && !strings.HasPrefix(tool, namespace+"-"),
			spec+".tool.toolName", "could replace another tenant's tool; leave it empty, or start it with "+namespace+"-")
		if o.Guard.Version >= fission.DestinationsSince {
			checkTopic(spec + ".invocation.onSuccess.topic.topic")
			checkTopic(spec + ".invocation.onFailure.topic.topic")
		}
	}
	switch kind.Resource {
	case fission.WatchTriggers:
		watched := text("spec.namespace")
		all.addIf(watched != namespace && (watched != "" || o.Guard.Version < fission.OwnWatchNamespaceSince),
			"spec.namespace", "would watch other namespaces; set it to "+namespace)
	case fission.MessageQueueTriggers:
		if text("spec.mqtkind") != fission.KEDA || runs(fission.Kafka) {
			checkTopic("spec.topic")
			checkTopic("spec.respTopic")
			checkTopic("spec.errorTopic")
		}
	case fission.Functions:
		checkFunction("spec")
	case fission.FunctionVersions:
		checkFunction("spec.snapshot")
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
