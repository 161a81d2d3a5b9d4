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
		if isList && strings.HasPrefix(value, "{") {
			value = "[{name: first}, {name: second, " + value[1:] + "]"
		} else if isList {
			value = "[" + value + "]"
		}
		value = "{" + key + ": " + value + "}"
	}
	return value
}

func fieldCases() (cases []guardCase) {
	add := func(kind, path, bad string, good ...string) {
		cases = append(cases, guardCase{kind, at(path, bad), []string{"spec." + path}})
		for _, value := range good {
			cases = append(cases, admitted(kind, at(path, value)))
		}
	}
	container := func(kind, path string) {
		add(kind, path+".securityContext.privileged", "true", "false")
		add(kind, path+".securityContext.allowPrivilegeEscalation", "true", "false")
		add(kind, path+".securityContext.capabilities.add[]", "SYS_ADMIN", "")
	}
	pod := func(kind, path string) {
		for _, field := range []string{"hostNetwork", "hostPID", "hostIPC"} {
			add(kind, path+"."+field, "true", "false")
		}
		add(kind, path+".volumes[].hostPath", "{path: /}", "null")
		add(kind, path+".serviceAccountName", "fission-builder", `""`)
		add(kind, path+".serviceAccount", "fission-builder", `""`)
		for _, list := range []string{"containers[]", "initContainers[]", "ephemeralContainers[]"} {
			container(kind, path+"."+list)
		}
	}
	for _, reference := range []string{"environment", "package.packageref", "secrets[]", "configmaps[]"} {
		add("Function", reference+".namespace", "$NS-other", "$NS", `""`)
	}
	add("Package", "environment.namespace", "default", "$NS", `""`)
	add("KubernetesWatchTrigger", "namespace", "other", "$NS")
	add("KubernetesWatchTrigger", "namespace", `""`)
	pod("Function", "podspec")
	pod("MessageQueueTrigger", "podspec")
	for _, role := range []string{"runtime", "builder"} {
		pod("Environment", role+".podspec")
		container("Environment", role+".container")
	}
	return append(cases,
		guardCase{"KubernetesWatchTrigger", "{type: pod}", []string{"spec.namespace"}},
		admitted("Function", "{secrets: null, configmaps: null, podspec: null}"),
		admitted("Function", "{podspec: {containers: null, volumes: [{name: a, emptyDir: {}}]}}"),
		admitted("Environment", "{runtime: {image: a}, builder: {}}"),
		admitted("Package", "{}"),
	)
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
