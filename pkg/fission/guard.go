package fission

import (
	"regexp"
	"strings"
)

// OwnNamespace stands for the object's own namespace in a pattern or a setting of the tenant guard.
const OwnNamespace = "${namespace}"

// FieldRule is the tenant guard's rule for a field through which an object could reach out of
// its tenant. An empty value always passes.
type FieldRule struct {
	// Path is as in [Kind], but starts below the spec, pod spec or container that the rule is for.
	Path string
	// Pattern is a regular expression for the whole value, written as text.
	Pattern string
	// Forbids is true if a value that matches is refused. Otherwise only those pass.
	Forbids bool
	// Message says what the value does, and what to write instead.
	Message string
}

func only(path, message string, allowed ...string) FieldRule {
	return FieldRule{Path: path, Pattern: strings.Join(allowed, "|"), Message: message}
}

func never(path, message, forbidden string) FieldRule {
	return FieldRule{Path: path, Pattern: forbidden, Forbids: true, Message: message}
}

// Regexp returns the pattern in the form that Go and CEL both take.
func (r FieldRule) Regexp() string { return "(?s)^(" + r.Pattern + ")$" }

// Refuses judges a value of an object in the namespace.
func (r FieldRule) Refuses(value, namespace string) bool {
	return value != "" && regexp.MustCompile(strings.ReplaceAll(r.Regexp(), OwnNamespace, namespace)).MatchString(value) == r.Forbids
}

// SpecRules returns the rules for a kind's spec, apart from its pod specs and containers.
func (k Kind) SpecRules() []FieldRule {
	var rules []FieldRule
	for _, path := range k.References {
		rules = append(rules, only(path+".namespace", "names another namespace; leave it empty, or name the object's own", OwnNamespace))
	}
	// Fission calls a function at /fission-function/NAMESPACE/NAME, with these put into the path as they are.
	for _, path := range k.CalledPaths {
		rules = append(rules, never(path, "leads out of the function's own path; remove the dots", `(?i)(.*(/|%2f))?([.]|%2e){2}((/|%2f|[?#]).*)?`))
	}
	return rules
}

// AllContainers returns the paths of a kind's containers, those in its pod specs too.
func (k Kind) AllContainers() []string {
	var paths []string
	for _, pod := range k.PodSpecs {
		paths = append(paths, pod+".containers[]", pod+".initContainers[]", pod+".ephemeralContainers[]")
	}
	return append(paths, k.Containers...)
}

const (
	sharesNode      = "shares a namespace of the node; remove it"
	raisesPrivilege = "raises the container's privileges; remove it"
	replacesAccount = "replaces the account that Fission gives the pod; remove it"
	namesHost       = "has the node connect to another host; remove it"
)

// PodSpecRules and ContainerRules are the baseline Pod Security Standard, and a few more:
// the executor makes the pod, so the namespace's own Pod Security labels may be missing.
var (
	PodSpecRules = append([]FieldRule{
		only("hostNetwork", sharesNode, "false"),
		only("hostPID", sharesNode, "false"),
		only("hostIPC", sharesNode, "false"),
		only("volumes[].hostPath.path", "mounts the node's files; use another kind of volume"),
		only("securityContext.sysctls[].name", "is no safe sysctl; remove it",
			"kernel.shm_rmid_forced", "net.ipv4.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range)",
			"net.ipv4.tcp_(syncookies|fin_timeout|keepalive_time|keepalive_intvl|keepalive_probes|rmem|wmem)"),
		only("serviceAccountName", replacesAccount),
		only("serviceAccount", replacesAccount),
		only("nodeName", "bypasses the scheduler and the node's taints; use a nodeSelector"),
		never("priorityClassName", "lets the pod evict other tenants' pods; remove it, or name a class of the platform's", "system-.*"),
	}, securityContextRules...)

	ContainerRules = append([]FieldRule{
		only("securityContext.privileged", raisesPrivilege, "false"),
		only("securityContext.allowPrivilegeEscalation", raisesPrivilege, "false"),
		only("securityContext.capabilities.add[]", "raises the container's privileges; add only what the baseline Pod Security Standard allows, such as NET_BIND_SERVICE",
			"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
		only("securityContext.procMount", raisesPrivilege, "Default"),
		only("ports[].hostPort", "takes a port of the node; remove it, and call the function through a route", "0"),
		only("livenessProbe.httpGet.host", namesHost),
		only("livenessProbe.tcpSocket.host", namesHost),
		only("readinessProbe.httpGet.host", namesHost),
		only("readinessProbe.tcpSocket.host", namesHost),
		only("startupProbe.httpGet.host", namesHost),
		only("startupProbe.tcpSocket.host", namesHost),
		only("lifecycle.postStart.httpGet.host", namesHost),
		only("lifecycle.postStart.tcpSocket.host", namesHost),
		only("lifecycle.preStop.httpGet.host", namesHost),
		only("lifecycle.preStop.tcpSocket.host", namesHost),
	}, securityContextRules...)

	// securityContextRules are for the fields that a pod and a container both have.
	securityContextRules = []FieldRule{
		only("securityContext.seccompProfile.type", "turns off the filter of system calls; use RuntimeDefault", "RuntimeDefault", "Localhost"),
		only("securityContext.appArmorProfile.type", "turns off AppArmor; use RuntimeDefault", "RuntimeDefault", "Localhost"),
		only("securityContext.seLinuxOptions.type", "lifts SELinux's confinement; use container_t", "container(_init|_kvm|_engine)?_t"),
		only("securityContext.seLinuxOptions.user", raisesPrivilege),
		only("securityContext.seLinuxOptions.role", raisesPrivilege),
		only("securityContext.windowsOptions.hostProcess", raisesPrivilege, "false"),
	}
)
