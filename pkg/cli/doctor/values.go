package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

func (in *inspection) checkExecutor(executor deployed.Deployment) {
	inTemplate, _ := inject.ModeOf(&executor.Spec.Template.Spec)
	sidecar := inTemplate == inject.Sidecar || inject.Mode(in.flag("inject-mode")) == inject.Sidecar
	set := func(result Result, problem string, values ...string) {
		in.findings = append(in.findings, Finding{
			Topic: TopicValues, Result: result, Problem: problem, Fix: "Set " + strings.Join(values, ", ") + " in Fission's chart.", FissionValues: values,
		})
	}
	if sidecar && !executor.Enabled(fission.EnvAdopt) {
		set(Wrong, "Each start of the executor deletes the tenants' Deployments", "executor.adoptExistingResources=true")
	}
	if executor.Enabled(fission.EnvFinalizer) {
		set(Wrong, "Fission's finalizer on Functions would keep a deleted tenant in Terminating", "finalizerEnabled=false")
	}
	if executor.Enabled(fission.EnvAccountCheck) {
		set(Warning, "The executor tries to make the accounts that the registry makes", "executor.serviceAccountCheck.enabled=false")
	}
	if mode := executor.Tenancy(); mode != fission.StaticTenancy {
		set(Wrong, fmt.Sprintf("Fission runs its own tenancy, %q, beside the registry's", mode), "tenancy.mode=static")
	}
	if rolling := executor.Spec.Strategy.RollingUpdate; executor.Enabled(fission.EnvLeaderElection) && rolling != nil && rolling.MaxSurge.String() != "0" {
		set(Warning, "A standby executor never turns Ready, so its rolling update would not end",
			"executor.strategy.rollingUpdate.maxSurge=0", "executor.strategy.rollingUpdate.maxUnavailable=1")
	}
	if listed := slices.DeleteFunc(executor.AdditionalNamespaces(), in.IsStatic); sidecar && len(listed) > 0 {
		in.add(TopicValues, Warning, "Fission's chart gives it access and the master in "+cli.Some(listed)+", and offboarding would end neither",
			"Run nsregistry migrate, unless you are ejecting.")
	}
}

func (in *inspection) checkNamespaces(executor deployed.Deployment) {
	if in.options.Deployed == nil {
		return
	}
	for _, pods := range []struct{ value, variable, ours string }{
		{"functionNamespace", fission.EnvFunctionNamespace, in.FunctionNamespace},
		{"builderNamespace", fission.EnvBuilderNamespace, in.BuilderNamespace},
	} {
		if theirs := executor.Env(pods.variable).Value; cmp.Or(theirs, config.DefaultTenant) != cmp.Or(pods.ours, config.DefaultTenant) {
			in.add(TopicValues, Wrong, fmt.Sprintf("%s is %q in Fission's chart, and %q in nsregistry's", pods.value, theirs, pods.ours),
				"Give both charts the same value.")
		}
	}
	if theirs := executor.Env(fission.EnvDefaultNamespace).Value; theirs != "" && !in.IsStatic(theirs) {
		in.add(TopicValues, Warning, fmt.Sprintf("Fission's default namespace, %q, is no static tenant", theirs),
			"Add it to staticNamespaces in nsregistry's chart.")
	}
}

func (in *inspection) checkInternalAuth(executor deployed.Deployment, running fission.Version) {
	master := executor.Env(fission.EnvMaster)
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
