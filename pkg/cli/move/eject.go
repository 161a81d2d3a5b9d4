package move

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/cleanup"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// ejection is one run of Eject.
type ejection struct {
	*Mover
	// checked is true once no namespace was found to be left out.
	checked bool
}

// Eject takes Fission from the registry to a static list of the same namespaces.
//
// Fission gets its list, its rights and the copies of the master while it still has the
// sidecar. From then on, a pod of Fission works with the sidecar or without.
func (m *Mover) Eject(ctx context.Context) (Result, error) {
	e := &ejection{Mover: m}
	return m.run(ctx, []check{
		m.checkMovable, e.checkInjected, e.finishRetiring, e.listTenants, m.awaitComponents, e.acceptInstallWideKeys,
		e.stopInjecting, e.dropSidecars, e.makeKeysOptional, e.uninstall, e.disown,
	}, Result{
		Advice: "Fission serves its namespaces without the registry. To delete the registry's bindings, keys, quotas and policies:",
		Next:   m.cleanupCommand(),
	})
}

func (m *Mover) cleanupCommand() string {
	install, defaults := m.options.Install, config.DefaultInstall()
	unless := func(value, byDefault string) string {
		if value == byDefault {
			return ""
		}
		return value
	}
	return command("nsregistry", []string{"cleanup", "--confirm"}, [][2]string{
		{"--name", unless(install.Name, defaults.Name)}, {"-n", unless(install.Namespace, defaults.Namespace)},
		{"--fission-namespace", unless(install.FissionNamespace, defaults.FissionNamespace)},
		{"--kubeconfig", m.options.Kubeconfig.File}, {"--context", m.options.Kubeconfig.Context},
	})
}

// served returns the namespaces that Fission is to serve afterwards, apart from its default one.
func (e *ejection) served() []string {
	names := e.executor.AdditionalNamespaces()
	if e.registry != nil {
		names = append(names, slices.DeleteFunc(e.tenants(), func(name string) bool { return name == e.executor.DefaultNamespace() || e.isLeft(name) })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e *ejection) checkInjected(ctx context.Context) (*step, error) {
	following := e.components.Following(e.options.Install)
	_, inManifest := inject.ModeOf(&e.executor.Spec.Template.Spec)
	switch {
	case inManifest || slices.ContainsFunc(following, func(pod corev1.Pod) bool { return inject.SidecarImage(&pod.Spec) == "" }):
		return nil, refuse(errors.New("this Fission has the client built in, or the sidecar in its own manifests"), "see \"Other installs\" in docs/migration.md")
	case e.registry == nil && len(following) > 0:
		return nil, refuse(errors.New("the registry was uninstalled while Fission still has its sidecar"),
			"install the chart again with the same name and values, and then run this command again")
	case e.checked:
		return nil, nil
	}
	e.checked = true
	return nil, e.checkNoneLeftOut(ctx, append(e.served(), e.executor.DefaultNamespace()),
		"onboard or resume them; or, to go on without them and let Fission's pruner delete their archives")
}

// finishRetiring stops a router that an interrupted migration left, since no rollout would replace it.
func (e *ejection) finishRetiring(context.Context) (*step, error) { return e.retireRouters(nil), nil }

func (e *ejection) listTenants(context.Context) (*step, error) {
	served := e.served()
	if e.registry == nil || len(served) == len(e.executor.AdditionalNamespaces()) && e.executor.Enabled(fission.EnvAccountCheck) {
		return nil, nil
	}
	// The first gives a namespace that is listed later its accounts.
	values := []string{"executor.serviceAccountCheck.enabled=true"}
	if !e.executor.Enabled(fission.EnvAdopt) {
		values = append(values, "executor.adoptExistingResources=true")
	}
	if len(e.executor.PodNamespaces()) > 0 {
		// Injection did this. The garbage collector deletes a Deployment whose owner is in another namespace.
		values = append(values, "disableOwnerReference=true")
	}
	return &step{text: "Give Fission its list of namespaces", command: e.upgradeFission(values, served)}, nil
}

// acceptInstallWideKeys prepares the pods for a Fission without the sidecar. The registry
// adds those keys to a tenant's own once Fission's chart has copied the master there.
func (e *ejection) acceptInstallWideKeys(context.Context) (*step, error) {
	if e.registry == nil || !e.executor.Signs() || e.keys.Master == nil {
		return nil, nil
	}
	served := e.executor.Namespaces()
	lacking := slices.DeleteFunc(slices.Clone(served), func(namespace string) bool {
		keys := e.keys.Derived[namespace]
		return keys == nil || fission.AcceptsInstallWide(e.keys.Master.Data, keys.Data)
	})
	if len(lacking) > 0 {
		return &step{text: "Wait for the registry to add the install-wide keys", on: lacking}, nil
	}
	pods := slices.DeleteFunc(signedPods(e.keys.Stale(e.functions)), func(pod corev1.Pod) bool { return !slices.Contains(served, pod.Namespace) })
	return e.replace("the pools and builders with the install-wide keys", e.functions, pods), nil
}

func (e *ejection) stopInjecting(context.Context) (*step, error) {
	if !e.injecting {
		return nil, nil
	}
	return &step{text: "Delete the webhook that injects the sidecar", do: func(ctx context.Context) error {
		return e.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, e.options.Install.Name, metav1.DeleteOptions{})
	}}, nil
}

func (e *ejection) dropSidecars(context.Context) (*step, error) {
	pods := slices.DeleteFunc(slices.Clone(e.components.Pods), func(pod corev1.Pod) bool { return inject.SidecarImage(&pod.Spec) == "" })
	return e.replace("the components without the sidecar", e.components, pods), nil
}

// makeKeysOptional does what Fission does only to the builders that it creates from now on.
// Their next pods could not start once cleanup has deleted the keys.
func (e *ejection) makeKeysOptional(context.Context) (*step, error) {
	served := e.executor.Namespaces()
	due := slices.DeleteFunc(slices.Clone(e.functions.Deployments), func(d deployed.Deployment) bool {
		return !d.RequiresKeys() || !slices.Contains(served, d.Namespace)
	})
	return forEach("Let the pods start without the registry's keys", due, e.editTemplate(func(template *corev1.PodTemplateSpec) {
		delete(template.Annotations, fission.KeyScheme)
		for _, ref := range deployed.References(&template.Spec, fission.KeysSecret) {
			ref.Optional = new(true)
		}
	})), nil
}

func (e *ejection) uninstall(ctx context.Context) (*step, error) {
	if e.registry == nil {
		return nil, nil
	}
	release, err := e.registryHelmRelease(ctx)
	if errors.Is(err, errNoHelmRelease) {
		return nil, refuse(err, "Fission no longer needs it: remove it the way that you installed it, and then run this command again")
	}
	return &step{text: "Uninstall the registry", command: e.helm("uninstall", release, "-n", e.options.Install.Namespace, "--wait")}, err
}

// disown comes after the uninstall, since a running registry would take the objects back.
func (e *ejection) disown(ctx context.Context) (*step, error) {
	cleaner, err := cleanup.New(e.cluster.Config, e.options.Install)
	if err != nil {
		return nil, err
	}
	used, err := cleaner.Used(ctx, e.components)
	if err != nil {
		return nil, fmt.Errorf("cannot find what Fission still uses: %w", err)
	}
	return forEach("Leave to Fission what its pods use", used, cleaner.Disown), nil
}
