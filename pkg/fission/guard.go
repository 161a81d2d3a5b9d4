package fission

// Refusal says which values of a field the tenant guard refuses.
type Refusal int

// The values of Refusal.
const (
	IfTrue Refusal = iota
	IfSet
	IfNotEmpty
	IfOtherNamespace
)

// GuardedField is a field through which an object could reach out of its tenant.
type GuardedField struct {
	// Path is as in [Kind].
	Path    string
	Refused Refusal
	// Message says what the value does, and what to write instead.
	Message string
}

// GuardedFields returns the rules for a kind's references, pod specs and containers.
func (k Kind) GuardedFields() []GuardedField {
	var fields []GuardedField
	for _, path := range k.References {
		fields = append(fields, GuardedField{path + ".namespace", IfOtherNamespace, "names another namespace; leave it empty, or name the object's own"})
	}
	for _, path := range k.PodSpecs {
		fields = append(fields, podFields(path)...)
	}
	for _, path := range k.Containers {
		fields = append(fields, containerFields(path)...)
	}
	return fields
}

func podFields(pod string) []GuardedField {
	const sharesNode, replacesAccount = "shares a namespace of the node; remove it", "replaces the account that Fission gives the pod; remove it"
	fields := []GuardedField{
		{pod + ".hostNetwork", IfTrue, sharesNode},
		{pod + ".hostPID", IfTrue, sharesNode},
		{pod + ".hostIPC", IfTrue, sharesNode},
		{pod + ".volumes[].hostPath", IfSet, "mounts the node's files; use another kind of volume"},
		{pod + ".serviceAccountName", IfNotEmpty, replacesAccount},
		{pod + ".serviceAccount", IfNotEmpty, replacesAccount},
	}
	for _, list := range []string{"containers", "initContainers", "ephemeralContainers"} {
		fields = append(fields, containerFields(pod+"."+list+"[]")...)
	}
	return fields
}

func containerFields(container string) []GuardedField {
	const message = "raises the container's privileges; remove it"
	return []GuardedField{
		{container + ".securityContext.privileged", IfTrue, message},
		{container + ".securityContext.allowPrivilegeEscalation", IfTrue, message},
		{container + ".securityContext.capabilities.add[]", IfSet, message},
	}
}
