package guard_test

import (
	"slices"
	"strings"
)

// guardCase is an object, and the fields for which it is refused.
type guardCase struct {
	kind, spec string
	refused    []string
}

func admitted(kind, spec string) guardCase { return guardCase{kind: kind, spec: spec} }

func trigger(spec string, refused ...string) guardCase {
	return guardCase{kind: "HTTPTrigger", spec: "{" + spec + "}", refused: refused}
}

// at returns a spec with a value at a path in which [] marks a list. A harmless item comes first.
func at(path, value string) string {
	for _, step := range slices.Backward(strings.Split(path, ".")) {
		key, isList := strings.CutSuffix(step, "[]")
		// An item whose name is the case has no harmless twin.
		if isList && strings.HasPrefix(value, "{") && !strings.HasPrefix(value, "{name:") {
			value = "[{name: first}, {name: second, " + value[1:] + "]"
		} else if isList {
			value = "[" + value + "]"
		}
		value = "{" + key + ": " + value + "}"
	}
	return value
}

// fieldCase is a value that is refused at a path, and others that are not.
type fieldCase struct {
	path, bad string
	good      []string
	// beyondBaseline is true if Pod Security alone would admit it.
	beyondBaseline bool
}

func baseline(path, bad string, good ...string) fieldCase { return fieldCase{path, bad, good, false} }

func beyond(path, bad string, good ...string) fieldCase { return fieldCase{path, bad, good, true} }

var (
	securityContextCases = []fieldCase{
		baseline("securityContext.seccompProfile.type", "Unconfined", "RuntimeDefault"),
		baseline("securityContext.appArmorProfile.type", "Unconfined", "RuntimeDefault"),
		baseline("securityContext.seLinuxOptions.type", "spc_t", "container_t", "container_kvm_t"),
		baseline("securityContext.seLinuxOptions.user", "system_u"),
		baseline("securityContext.seLinuxOptions.role", "system_r"),
		baseline("securityContext.windowsOptions.hostProcess", "true", "false"),
	}
	podCases = append([]fieldCase{
		baseline("hostNetwork", "true", "false"),
		baseline("hostPID", "true", "false"),
		baseline("hostIPC", "true", "false"),
		baseline("volumes[].hostPath.path", "/"),
		baseline("securityContext.sysctls[].name", "kernel.msgmax", "net.ipv4.tcp_keepalive_time"),
		beyond("serviceAccountName", "fission-builder", `""`),
		beyond("serviceAccount", "fission-builder", `""`),
		beyond("nodeName", "control-plane"),
		beyond("priorityClassName", "system-node-critical", "batch"),
	}, securityContextCases...)
	containerCases = append([]fieldCase{
		baseline("securityContext.privileged", "true", "false"),
		beyond("securityContext.allowPrivilegeEscalation", "true", "false"),
		baseline("securityContext.capabilities.add[]", "SYS_ADMIN", "", "NET_BIND_SERVICE, CHOWN"),
		baseline("securityContext.capabilities.add[]", "NET_RAW"),
		baseline("securityContext.procMount", "Unmasked", "Default"),
		baseline("ports[].hostPort", "80", "0"),
		baseline("livenessProbe.httpGet.host", "other"),
		baseline("readinessProbe.tcpSocket.host", "other"),
		baseline("startupProbe.httpGet.host", "other"),
		baseline("lifecycle.postStart.httpGet.host", "other"),
		baseline("lifecycle.preStop.httpGet.host", "other"),
	}, securityContextCases...)
)

func fieldCases() (cases []guardCase) {
	add := func(kind, path, bad string, good ...string) {
		cases = append(cases, guardCase{kind, at(path, bad), []string{"spec." + path}})
		for _, value := range good {
			cases = append(cases, admitted(kind, at(path, value)))
		}
	}
	below := func(kind, path string, fields []fieldCase) {
		for _, field := range fields {
			add(kind, path+"."+field.path, field.bad, field.good...)
		}
	}
	// Every field is tried in one place, and every place with one field.
	below("Function", "podspec", podCases)
	below("Function", "podspec.containers[]", containerCases)
	for kind, pods := range map[string][]string{"Function": {"podspec"}, "MessageQueueTrigger": {"podspec"}, "Environment": {"runtime.podspec", "builder.podspec"}} {
		for _, pod := range pods {
			below(kind, pod, podCases[:1])
			for _, list := range []string{"containers[]", "initContainers[]", "ephemeralContainers[]"} {
				below(kind, pod+"."+list, containerCases[:1])
			}
		}
	}
	below("Environment", "runtime.container", containerCases[:1])
	below("Environment", "builder.container", containerCases[:1])

	for _, reference := range []string{"environment", "package.packageref", "secrets[]", "configmaps[]"} {
		add("Function", reference+".namespace", "$NS-other", "$NS", `""`)
	}
	add("Package", "environment.namespace", "default", "$NS", `""`)
	add("KubernetesWatchTrigger", "namespace", "other", "$NS", `""`)
	for _, kind := range []string{"KubernetesWatchTrigger", "MessageQueueTrigger", "TimeTrigger"} {
		add(kind, "functionref.name", "../other/f", "f")
	}
	add("TimeTrigger", "subpath", "/../../other/f", "/", "/a..b/c")
	add("TimeTrigger", "subpath", `"/%2e%2E%2fother"`)
	for _, topic := range []string{"topic", "respTopic", "errorTopic"} {
		add("MessageQueueTrigger", topic, "$NS2.orders", "$NS.orders", `""`)
	}
	add("Function", "tool.toolName", "other-search", "$NS-search")
	for _, kind := range []string{"Function", "Environment"} {
		cases = append(cases,
			guardCase{kind, "{}" + withMetadata + "labels: {functionNamespace: other}", []string{"metadata.labels"}},
			guardCase{kind, "{}" + withMetadata + "annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}", []string{"metadata.annotations"}},
			admitted(kind, "{}"+withMetadata+"labels: {app: a}, annotations: {container.apparmor.security.beta.kubernetes.io/a: runtime/default}"),
		)
	}
	return append(cases,
		admitted("MessageQueueTrigger", "{mqtkind: keda, topic: any}"),
		admitted("Function", "{secrets: null, configmaps: null, podspec: null}"),
		admitted("Function", "{podspec: {containers: null, volumes: [{name: a, emptyDir: {}, hostPath: null}]}}"),
		admitted("Environment", "{runtime: {image: a}, builder: {}}"),
		admitted("Package", "{}"),
	)
}

// nextCases are for the fields that came after Fission 1.27.
func nextCases() (cases []guardCase) {
	add := func(kind, path, bad, good string) {
		cases = append(cases, guardCase{kind, at(path, bad), []string{"spec." + path}}, admitted(kind, at(path, good)))
	}
	for _, reference := range []string{"environment", "package.packageref", "secrets[]", "configmaps[]"} {
		add("FunctionVersion", "snapshot."+reference+".namespace", "other", "$NS")
	}
	add("FunctionVersion", "snapshot.podspec.hostPID", "true", "false")
	add("FunctionVersion", "snapshot.podspec.containers[].securityContext.privileged", "true", "false")
	for kind, spec := range map[string]string{"Function": "", "FunctionVersion": "snapshot."} {
		add(kind, spec+"tool.toolName", "other-search", "$NS-search")
		add(kind, spec+"invocation.onSuccess.topic.topic", "other.done", "$NS.done")
		add(kind, spec+"invocation.onFailure.topic.topic", "other.failed", "$NS.failed")
		cases = append(cases, admitted(kind, "{}"), admitted(kind, at(spec+"invocation.onSuccess.function.name", "f")))
	}
	return append(cases, guardCase{"Function", "{}" + withMetadata + "labels: {fission.io/function-version: f-v1}", []string{"metadata.labels"}})
}

const (
	url, prefix, host        = "spec.relativeurl", "spec.prefix", "spec.host"
	ingressPath, ingressHost = "spec.ingressconfig.path", "spec.ingressconfig.host"
	routePath, routeHosts    = "spec.routeConfig.path", "spec.routeConfig.hostnames"
)

// anyRouteCases hold while tenants own no routes.
var anyRouteCases = []guardCase{
	trigger(`relativeurl: /hello, prefix: "", host: "", createingress: false, ingressconfig: {host: "*", path: /hello, annotations: null}`),
	trigger(`relativeurl: "/a/{id:[0-9]{2}}", prefix: null`),
	trigger(`relativeurl: /fission-functions`),
	trigger(`prefix: /, host: a.example.com`),
	trigger(`relativeurl: /_version, prefix: /a`),
	trigger(`relativeurl: "/a/{x:(a|b)}"`, url),
	trigger(`prefix: "/a/{x:a{1})|(.*}"`, prefix),
	trigger(`relativeurl: /a, host: "{any}.example.com"`, host),
	trigger(`relativeurl: /fission-function/other/f`, url),
	trigger(`relativeurl: /a, prefix: /fission-function`, prefix),
	trigger(`relativeurl: /router-healthz`, url),
	trigger(`relativeurl: /readyz`, url),
	trigger(`relativeurl: /_version`, url),
	trigger(`relativeurl: /auth/login`, url),
	trigger(`prefix: /`, prefix),
	trigger(`relativeurl: "/router-{x}"`, url),
}

const ownRoute = "relativeurl: /$NS/a, "

// defaultCases hold with no value set.
var defaultCases = []guardCase{
	trigger(ownRoute + `ingressconfig: {host: "*", path: /, annotations: {a: b}, tls: any}`),
	trigger(`relativeurl: /other/a`, url),
	trigger(ownRoute+`createingress: true`, "spec.createingress"),
	trigger(ownRoute+`routeConfig: {provider: gateway, path: /$NS/}`, "spec.routeConfig"),
	{"KubernetesWatchTrigger", "{type: pod}", []string{"spec.namespace"}},
	{"MessageQueueTrigger", "{mqtkind: keda, topic: any}", []string{"spec.topic"}},
	admitted("Function", "{tool: {toolName: search}}"),
}

// ingressCases hold for ingressValues.
var ingressCases = []guardCase{
	trigger(ownRoute + `createingress: true, ingressconfig: {host: fn.example.com, path: /$NS/a, tls: $NS-tls, annotations: {example.com/timeout: "9"}}`),
	trigger(ownRoute + `routeConfig: {provider: gateway, path: /$NS/, gateway: {parentRefs: [{namespace: edge, name: public}]}}`),
	trigger(ownRoute+`createingress: true, ingressconfig: {host: www.example.com, path: /$NS/a}`, ingressHost),
	trigger(ownRoute+`host: www.example.com, createingress: true`, ingressHost),
	trigger(ownRoute+`createingress: true, ingressconfig: {tls: other-tls}`, "spec.ingressconfig.tls"),
	trigger(ownRoute+`createingress: true, ingressconfig: {annotations: {server-alias: a}}`, "spec.ingressconfig.annotations"),
	trigger(ownRoute+`routeConfig: {provider: ingress, annotations: {rewrite-target: /other}}`, "spec.routeConfig.annotations"),
	trigger(ownRoute+`routeConfig: {provider: ingress, tls: other-tls}`, "spec.routeConfig.tls"),
	trigger(ownRoute+`routeConfig: {provider: gateway, path: /$NS/, gateway: {parentRefs: [{name: public}]}}`, "spec.routeConfig.gateway.parentRefs"),
}

const ingressValues = `{
  enabled: true, hosts: [fn.example.com], annotations: [example.com/timeout], tlsSecrets: ["${namespace}-tls"], parentRefs: [{namespace: edge, name: public}]}`

// pathCases hold for the pathPrefix /${namespace}.
var pathCases = []guardCase{
	trigger(`relativeurl: /$NS/hello, ingressconfig: {host: "*", path: /other}`),
	trigger(`relativeurl: /$NS`),
	trigger(`prefix: /$NS, relativeurl: /other`),
	trigger(`relativeurl: "/$NS/{rest:.*}"`),
	trigger(`relativeurl: /$NS/a, createingress: true, ingressconfig: {host: "*", path: /$NS/a}`),
	trigger(`relativeurl: /$NS/a, createingress: true, ingressconfig: {path: /ignored-without-a-host}`),
	trigger(`relativeurl: /$NS/a, routeConfig: {provider: gateway, path: /$NS/}`),
	trigger(`relativeurl: /hello`, url),
	trigger(`relativeurl: /$NS2/hello`, url),
	trigger(`prefix: /$NS-, relativeurl: /$NS/a`, prefix),
	trigger(`relativeurl: "/$NS{x}/a", host: a.example.com`, url),
	trigger(`relativeurl: "/$NS/{x:a)|(.*}"`, url),
	trigger(`relativeurl: /$NS/../other`, url),
	trigger(`relativeurl: /$NS/a, createingress: true, ingressconfig: {host: "*", path: /}`, ingressPath),
	trigger(`relativeurl: /$NS/a, createingress: true, ingressconfig: {host: "*", path: "/$NS/|/other"}`, ingressPath),
	trigger(`prefix: /$NS, createingress: true`, ingressPath),
	trigger(`relativeurl: /$NS/a, routeConfig: {provider: gateway}`, routePath),
	trigger(`relativeurl: /$NS/a, routeConfig: {provider: ingress, path: /other}`, routePath),
	trigger(`relativeurl: /$NS/a, routeConfig: {provider: ingress}, ingressconfig: {host: "*", path: /other}`, routePath),
}

// hostCases hold for the host ${namespace}.example.com.
var hostCases = []guardCase{
	trigger(`prefix: /, host: $NS.example.com, ingressconfig: {host: "*", path: /}`),
	trigger(`relativeurl: /a, host: $NS.example.com, createingress: true`),
	trigger(`relativeurl: /a, host: $NS.example.com, routeConfig: {provider: gateway, hostnames: [$NS.example.com]}`),
	trigger(`relativeurl: /a`, host),
	trigger(`relativeurl: /a, host: x$NS.example.com`, host),
	trigger(`relativeurl: /a, host: "{x:$NS|other}.example.com"`, host, host),
	trigger(`relativeurl: /a, host: $NS.example.com, createingress: true, ingressconfig: {host: "*", path: /a}`, ingressHost),
	trigger(`relativeurl: /a, host: $NS.example.com, routeConfig: {provider: gateway}`, routeHosts),
	trigger(`relativeurl: /a, host: $NS.example.com, routeConfig: {provider: gateway, hostnames: [$NS.example.com, other.example.com]}`, routeHosts),
}
