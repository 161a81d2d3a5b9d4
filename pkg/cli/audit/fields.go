package audit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fieldRule refuses some values at a path below spec, in which [] marks a list.
// The chart's _guard-fields.tpl has the same rules, and a test holds the two together.
type fieldRule struct {
	path string
	// allowed lists the harmless values; nil stands for unset.
	allowed []any
	message string
}

const ownNamespace = "${namespace}"

var fieldRules = map[string][]fieldRule{
	"Function":            slices.Concat(references("environment", "package.packageref", "secrets[]", "configmaps[]"), podRules("podspec")),
	"Package":             references("environment"),
	"MessageQueueTrigger": podRules("podspec"),
	"Environment": slices.Concat(
		podRules("runtime.podspec"), containerRules("runtime.container"), podRules("builder.podspec"), containerRules("builder.container")),
	"KubernetesWatchTrigger": {{"namespace", []any{ownNamespace}, "watches another namespace, or all of them if empty; set it to " + ownNamespace}},
}

func references(paths ...string) (rules []fieldRule) {
	for _, path := range paths {
		rules = append(rules, fieldRule{path + ".namespace", []any{nil, "", ownNamespace}, "names another namespace; leave it empty, or name the object's own"})
	}
	return rules
}

func podRules(pod string) []fieldRule {
	const sharesNode, replacesAccount = "shares a namespace of the node; remove it", "replaces the account that Fission gives the pod; remove it"
	return slices.Concat([]fieldRule{
		{pod + ".hostNetwork", []any{nil, false}, sharesNode},
		{pod + ".hostPID", []any{nil, false}, sharesNode},
		{pod + ".hostIPC", []any{nil, false}, sharesNode},
		{pod + ".volumes[].hostPath", []any{nil}, "mounts the node's files; use another kind of volume"},
		{pod + ".serviceAccountName", []any{nil, ""}, replacesAccount},
		{pod + ".serviceAccount", []any{nil, ""}, replacesAccount},
	}, containerRules(pod+".containers[]"), containerRules(pod+".initContainers[]"), containerRules(pod+".ephemeralContainers[]"))
}

func containerRules(container string) []fieldRule {
	const message = "raises the container's privileges; remove it"
	return []fieldRule{
		{container + ".securityContext.privileged", []any{nil, false}, message},
		{container + ".securityContext.allowPrivilegeEscalation", []any{nil, false}, message},
		{container + ".securityContext.capabilities.add[]", []any{nil}, message},
	}
}

func fieldViolations(object *unstructured.Unstructured) (all []violation) {
	namespace := object.GetNamespace()
	for _, rule := range fieldRules[object.GetKind()] {
		refused := func(value any) bool {
			return !slices.ContainsFunc(rule.allowed, func(allowed any) bool {
				if allowed == ownNamespace {
					return value == namespace
				}
				return value == allowed
			})
		}
		if slices.ContainsFunc(valuesAt(object.Object["spec"], rule.path), refused) {
			all = append(all, violation{"spec." + rule.path, strings.ReplaceAll(rule.message, ownNamespace, namespace)})
		}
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
