package doctor

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

func (in *inspection) checkExecutor(executor workload) {
	inTemplate, _ := inject.ModeOf(&executor.Spec.Template.Spec)
	sidecar := inTemplate == inject.Sidecar || inject.Mode(in.flag("inject-mode")) == inject.Sidecar
	set := func(result Result, problem, value string) {
		in.add(TopicValues, result, problem, "Set "+value+" in Fission's chart.")
	}
	if sidecar && !executor.enabled("ADOPT_EXISTING_RESOURCES") {
		set(Wrong, "Each start of the executor deletes the tenants' Deployments", "executor.adoptExistingResources=true")
	}
	if executor.enabled("FINALIZER_ENABLED") {
		set(Wrong, "Fission's finalizer on Functions would keep a deleted tenant in Terminating", "finalizerEnabled=false")
	}
	if executor.enabled("SERVICEACCOUNT_CHECK_ENABLED") {
		set(Warning, "The executor tries to make the accounts that the registry makes", "executor.serviceAccountCheck.enabled=false")
	}
	// Injection sets this variable too, so only Fission's own value counts.
	if mode := executor.env("FISSION_TENANCY_MODE").Value; inTemplate != inject.Sidecar && mode != "" && mode != "static" {
		set(Wrong, fmt.Sprintf("Fission runs its own tenancy, %q, beside the registry's", mode), "tenancy.mode=static")
	}
	if executor.enabled("LEADER_ELECTION_ENABLED") && executor.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		set(Warning, "A standby executor never turns Ready, so its rolling update would not end", "executor.strategy.type=Recreate")
	}
}

func (in *inspection) checkNamespaces(executor workload) {
	if in.options.Deployed == nil {
		return
	}
	for _, pods := range []struct{ value, variable, ours string }{
		{"functionNamespace", "FISSION_FUNCTION_NAMESPACE", in.FunctionNamespace},
		{"builderNamespace", "FISSION_BUILDER_NAMESPACE", in.BuilderNamespace},
	} {
		if theirs := executor.env(pods.variable).Value; cmp.Or(theirs, config.DefaultTenant) != cmp.Or(pods.ours, config.DefaultTenant) {
			in.add(TopicValues, Wrong, fmt.Sprintf("%s is %q in Fission's chart, and %q in nsregistry's", pods.value, theirs, pods.ours),
				"Give both charts the same value.")
		}
	}
	if theirs := executor.env("FISSION_DEFAULT_NAMESPACE").Value; theirs != "" && !in.IsStatic(theirs) {
		in.add(TopicValues, Warning, fmt.Sprintf("Fission's default namespace, %q, is no static tenant", theirs),
			"Add it to staticNamespaces in nsregistry's chart.")
	}
}

// envMaster is set in Fission's components if they sign their internal calls.
const envMaster = "FISSION_INTERNAL_AUTH_SECRET"

func (in *inspection) checkInternalAuth(executor workload, running fission.Version) {
	master := executor.env(envMaster)
	signed, provisioned := master.Name != "", in.InternalAuth.TenantSecret != config.TenantSecretNone
	set := func(problem, value string) {
		in.add(TopicInternalAuth, Wrong, problem, "Set "+value+" in nsregistry's chart.")
	}
	const unprovisioned = "Fission's internalAuth is on, but tenants get no Secret for it, so their pods cannot fetch packages"
	switch {
	case signed && !provisioned && running >= fission.TenantKeysSince:
		set(unprovisioned, fmt.Sprintf("fission.version=%s and fission.internalAuth.enabled=true", running))
	case signed && !provisioned:
		set(unprovisioned, "fission.internalAuth.enabled=true and fission.internalAuth.copyMaster=true")
	case !signed && provisioned:
		set("Fission's internalAuth is off, but tenants wait for its Secret", "fission.internalAuth.enabled=false")
	case master.ValueFrom != nil && master.ValueFrom.SecretKeyRef != nil && master.ValueFrom.SecretKeyRef.Name != in.InternalAuth.SecretName:
		theirs := master.ValueFrom.SecretKeyRef.Name
		set(fmt.Sprintf("Fission's master is in the Secret %s, but the registry reads %s", theirs, in.InternalAuth.SecretName),
			"fission.internalAuth.secretName="+theirs)
	}
}
