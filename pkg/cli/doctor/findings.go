package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// Topic says what a Finding is about. Scripts may branch on it.
type Topic string

// The values of Topic.
const (
	TopicFission         Topic = "fission"
	TopicVersion         Topic = "version"
	TopicValues          Topic = "values"
	TopicRights          Topic = "rights"
	TopicGuardedFields   Topic = "guardedFields"
	TopicInternalAuth    Topic = "internalAuth"
	TopicTemplates       Topic = "templates"
	TopicInjection       Topic = "injection"
	TopicCopyMaster      Topic = "copyMaster"
	TopicFunctionRoute   Topic = "functionRoute"
	TopicAdmissionPolicy Topic = "admissionPolicy"
	TopicIsolation       Topic = "isolation"
	TopicOldSidecars     Topic = "oldSidecars"
	TopicOldKeys         Topic = "oldKeys"
	TopicRotation        Topic = "rotation"
	TopicNotServed       Topic = "notServed"
)

// Finding is a mismatch between the install and Fission, or a risk in either.
type Finding struct {
	Topic Topic `json:"topic"`
	// Result is Wrong or Warning.
	Result  Result `json:"result"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
	// FissionValues are what to pass to helm --set, if the fix is in Fission's chart alone.
	FissionValues []string `json:"fissionValues,omitempty"`
	// Commands carry out the fix. They are for a POSIX shell.
	Commands []string `json:"commands,omitempty"`
}

// inspection collects the findings on an install of the chart.
type inspection struct {
	settings
	options  Options
	fission  deployed.Workloads
	findings []Finding
}

func (in *inspection) add(topic Topic, result Result, problem, fix string) {
	in.findings = append(in.findings, Finding{Topic: topic, Result: result, Problem: problem, Fix: fix})
}

// inspect returns the findings, and the version of the installed Fission if it is known.
func inspect(ctx context.Context, client kubernetes.Interface, s settings, options Options) (_ []Finding, installed fission.Version, err error) {
	in := &inspection{settings: s, options: options}
	if s.chart == nil {
		in.add(TopicFission, Warning, "Fission was not checked: that takes the chart's ConfigMap", "If the chart is installed, run doctor as an administrator.")
		return in.findings, 0, nil
	}
	namespace := options.Install.FissionNamespace
	switch in.fission, err = deployed.ReadComponents(ctx, client, namespace); {
	case apierrors.IsForbidden(err):
		in.add(TopicFission, Warning, "Fission was not checked: this kubeconfig may not list Deployments and Pods in "+namespace,
			"Run doctor as an administrator.")
	case err != nil:
		return nil, 0, fmt.Errorf("cannot read Fission's namespace: %w", err)
	default:
		installed = in.checkVersion()
		in.checkPods()
		in.checkStorageService()
		in.checkSidecarVersions()
	}

	running, signed := cmp.Or(installed, s.chart.fissionVersion), s.InternalAuth.TenantSecret != config.TenantSecretNone
	executor, found := in.component(fission.Executor)
	if found {
		signed = executor.Signs()
	}
	in.checkOptionalComponents(signed)
	if found {
		in.checkExecutor(executor)
		in.checkNamespaces(executor)
		in.checkInternalAuth(executor, running)
		err := errors.Join(
			in.checkRights(ctx, client, executor),
			in.checkGuardedFields(ctx, client),
			in.checkKeys(ctx, client),
			in.checkServed(ctx, client),
		)
		if err != nil {
			return nil, 0, err
		}
	}
	in.warnOfRisks(running, signed)
	err = errors.Join(in.checkAdmissionPolicy(ctx, client), in.checkIsolation(ctx, client, running))
	return in.findings, installed, err
}

func (in *inspection) component(name string) (deployed.Deployment, bool) {
	component, configured := in.Component(name)
	if !configured {
		return deployed.Deployment{}, false
	}
	return in.fission.RunningAs(component.ServiceAccount)
}

func (in *inspection) checkVersion() (installed fission.Version) {
	declared, found := in.chart.fissionVersion, false
	for _, component := range in.Components {
		deployment, running := in.component(component.Name)
		// A component of the user's own has a version of its own.
		if _, isFissions := fission.FindComponent(component.Name); !running || !isFissions {
			continue
		}
		found = true
		if v, known := deployment.Version(); known && (installed == 0 || installed == declared) {
			installed = v
		}
	}
	// The other components of Fission's main branch look like those of the last release.
	if executor, running := in.component(fission.Executor); running {
		if v, _ := executor.Version(); v == fission.Next {
			installed = v
		}
	}
	switch {
	case !found:
		in.add(TopicFission, Warning, "No Deployment in "+in.options.Install.FissionNamespace+" runs as one of Fission's components",
			"Install Fission, or correct fissionNamespace.")
	case installed == 0:
		in.add(TopicVersion, Warning, "Neither the images' tags nor the chart's label give Fission's version",
			fmt.Sprintf("Make sure that it is %s, or correct fission.version.", declared))
	case !installed.Known():
		in.add(TopicVersion, Wrong, fmt.Sprintf("Fission %s is installed, and its rights are not known", installed),
			fmt.Sprintf("Run a Fission from %s to %s.", fission.Oldest, fission.Newest))
	case installed != declared:
		in.add(TopicVersion, Wrong, fmt.Sprintf("Fission %s is installed, but it has the rights of %s", installed, declared),
			fmt.Sprintf("Set fission.version=%s in nsregistry's chart.", installed))
	}
	return installed
}

func (in *inspection) checkOptionalComponents(signed bool) {
	for _, known := range fission.Components {
		if known.Required {
			continue
		}
		name := known.Name
		component, configured := in.Component(name)
		switch _, running := in.fission.RunningAs(cmp.Or(component.ServiceAccount, fission.Account(name))); {
		case !running:
		case name == fission.KEDA && signed:
			in.reportUnsignedConnectors(configured)
		case !configured:
			in.add(TopicValues, Warning, name+" runs, but is no component of the registry, so it serves no labelled tenant",
				fmt.Sprintf("Set components.%s.enabled=true in nsregistry's chart.", name))
		}
	}
}

// reportUnsignedConnectors only warns unless tenants are offered KEDA, since Fission's chart runs it by default.
func (in *inspection) reportUnsignedConnectors(offered bool) {
	result := Warning
	if offered {
		result = Wrong
	}
	in.add(TopicInternalAuth, result, "KEDA's connectors do not sign their calls, so under internalAuth the router answers every message with 401",
		"Set mqt_keda.enabled=false in Fission's chart, and components.keda.enabled=false in nsregistry's. Kafka triggers work with kafka.enabled instead.")
}

func (in *inspection) flag(name string) string {
	if in.options.Deployed == nil {
		return ""
	}
	return in.options.Deployed.Flag(name)
}

func (in *inspection) warnOfRisks(running fission.Version, signed bool) {
	if in.InternalAuth.TenantSecret == config.TenantSecretMaster {
		in.add(TopicCopyMaster, Warning, "copyMaster puts Fission's master Secret in every tenant, so any of them can sign as any part of Fission",
			fmt.Sprintf("Move to Fission %s, where each tenant has keys of its own.", fission.TenantKeysSince))
	}
	const route = "can call any tenant's function at /fission-function/NAMESPACE/NAME, with no trigger"
	if running < fission.InternalAuthSince {
		in.add(TopicFunctionRoute, Warning, fmt.Sprintf("On Fission %s, whoever reaches the router %s", running, route),
			fmt.Sprintf("Move to Fission %s. Until then, block that path in front of the router; pods can still reach it.", fission.Newest))
	} else if !signed {
		in.add(TopicFunctionRoute, Warning, "Without internalAuth, any pod that reaches the router's internal port "+route,
			"Turn internalAuth on in both charts, or set networkPolicy.enabled=true in Fission's.")
	}
}

func (in *inspection) checkAdmissionPolicy(ctx context.Context, client kubernetes.Interface) error {
	name := in.options.Install.Name + "-bindings"
	_, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		in.add(TopicAdmissionPolicy, Warning, "No admission policy confines the registry's account, so its token leads to every Secret in the cluster",
			"Set admissionPolicy.enabled=true in nsregistry's chart.")
	} else if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("cannot read the admission policy %s: %w", name, err)
	}
	return nil
}
