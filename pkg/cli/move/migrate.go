package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/audit"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

// migration is one run of Migrate.
type migration struct {
	*Mover
	// unlabelled are the namespaces that Fission serves, and the registry does not yet.
	unlabelled []string
	// audit and doctor run once.
	audited, examined bool
	// fissionValues are those that doctor wants in Fission's chart.
	fissionValues []string
}

// Migrate takes a static or dynamic Fission to the registry.
//
// The tenants are labelled before the webhook exists, so a pod that is injected early serves
// them all. The registry's bindings and keys exist before Helm deletes Fission's own.
func (m *Mover) Migrate(ctx context.Context) (Result, error) {
	g := &migration{Mover: m}
	return m.run(ctx, []check{
		m.checkMovable, g.findTenants, g.audit, g.label, g.install, g.takeOver, g.keepMasters, g.awaitProvisioned, g.examine,
		g.injectStorage, g.injectRouters, g.switchFission, m.awaitComponents, g.injectComponents, g.awaitActive,
		g.useNamespaceKeys, g.awaitNamespaceKeys, g.dropFinalizers, g.deleteLeftovers,
	}, Result{Advice: "Fission gets its tenants from the registry, and nothing of its own tenancy is left."})
}

func (g *migration) findTenants(ctx context.Context) (*step, error) {
	served := append(g.executor.AdditionalNamespaces(), g.executor.DefaultNamespace())
	switch mode := g.executor.Tenancy(); mode {
	case fission.StaticTenancy:
	case fission.DynamicTenancy:
		tenants, err := dynamic.NewForConfigOrDie(g.cluster.Config).Resource(fission.FissionTenants).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("cannot list FissionTenants: %w", err)
		}
		for _, tenant := range tenants.Items {
			if namespace, _, _ := unstructured.NestedString(tenant.Object, "spec", "namespace"); tenant.GetDeletionTimestamp() == nil {
				served = append(served, namespace)
			}
		}
	default:
		return nil, refuse(fmt.Errorf("cannot migrate from Fission's tenancy.mode %q", mode), "move Fission to the mode static or dynamic first")
	}
	g.unlabelled = g.namespacesWhere(func(ns lifecycle.Namespace) bool {
		return !ns.Selected && !ns.Suspended && slices.Contains(served, ns.Name) && !g.isLeft(ns.Name)
	})
	for _, name := range discovery.NewRules(g.config, g.options.Install).Protected() {
		if slices.Contains(g.unlabelled, name) {
			return nil, refuse(fmt.Errorf("Fission serves %s, which no label can make a tenant", name), //nolint:staticcheck // Fission is a name.
				"add it to staticNamespaces in nsregistry's chart; or, to go on without it, add: --leave "+name)
		}
	}
	return nil, nil
}

// audit only shows what breaks the tenant guard's rules, since those objects keep running.
func (g *migration) audit(ctx context.Context) (*step, error) {
	if g.audited {
		return nil, nil
	}
	g.audited = true
	tenants := append(g.tenants(), g.unlabelled...)
	if err := g.checkNoneLeftOut(ctx, tenants, "label or resume them; or, to go on without them"); err != nil {
		return nil, err
	}
	named, err := labels.NewRequirement(corev1.LabelMetadataName, selection.In, slices.Concat(tenants, g.config.Static))
	if err != nil {
		return nil, err
	}
	options := audit.Options{Install: g.options.Install, Config: g.config}
	options.Config.Selector = labels.NewSelector().Add(*named)
	if options.Guard, err = audit.InstalledGuard(ctx, g.cluster.Client, options.Install); err != nil {
		return nil, err
	}
	options.Guard.Version, _ = g.executor.Version()
	report, err := audit.Run(ctx, g.cluster.Config, options)
	if err != nil {
		return nil, err
	}
	report.Findings = slices.DeleteFunc(report.Findings, func(f audit.Finding) bool { return f.Check == audit.CheckNotServed })
	if len(report.Findings) == 0 {
		return nil, nil
	}
	g.notes.Paragraph("", "These objects keep running, but the tenant guard would refuse them if they were new:")
	return nil, report.Print(g.notes)
}

func (g *migration) label(context.Context) (*step, error) {
	namespaces := g.cluster.Namespaces(g.options.Install.Name)
	return step{text: "Label the tenants", on: g.unlabelled, do: func(ctx context.Context) error {
		for _, namespace := range g.namespaces {
			if !slices.Contains(g.unlabelled, namespace.Name) {
				continue
			}
			change, err := relabel.Select(g.config.Selector, namespace.Labels, relabel.Change{})
			if err == nil {
				_, err = namespaces.Relabel(ctx, &namespace, change, false)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", namespace.Name, err)
			}
		}
		return nil
	}}.pending(), nil
}

func (g *migration) install(ctx context.Context) (*step, error) {
	if g.registry == nil {
		return &step{text: "Install the registry, with your own values added, such as image.repository", command: g.installRegistry()}, nil
	}
	if g.injecting && inject.Mode(g.registry.Flag("inject-mode")) == inject.Sidecar {
		return nil, nil
	}
	const values = "injection.enabled=true,injection.mode=sidecar"
	release, err := g.registryHelmRelease(ctx)
	if errors.Is(err, errNoHelmRelease) {
		return nil, refuse(errors.New("the registry does not inject the sidecar"), "give its chart the values "+values)
	}
	return &step{text: "Turn injection on", command: g.helm("upgrade", release, chartFolder, "-n", g.options.Install.Namespace, "--reuse-values", "--set", values)}, err
}

func (g *migration) awaitProvisioned(context.Context) (*step, error) {
	return step{text: "Wait for the registry to provision the tenants", on: g.namespacesWhere(func(ns lifecycle.Namespace) bool {
		return isTenant(ns) && !ns.Condition.Served()
	})}.pending(), nil
}

// examine fails if doctor finds another gap than those that the migration closes.
func (g *migration) examine(ctx context.Context) (*step, error) {
	if g.examined {
		return nil, nil
	}
	g.examined = true
	report, err := doctor.Examine(ctx, g.cluster.Client, doctor.Options{Install: g.options.Install, Deployed: g.registry})
	if err != nil {
		return nil, err
	}
	for _, finding := range report.Findings {
		g.fissionValues = append(g.fissionValues, finding.FissionValues...)
	}
	report.Findings = slices.DeleteFunc(report.Findings, func(f doctor.Finding) bool { return f.FissionValues != nil || f.Topic == doctor.TopicInjection })
	if report.Gaps() == 0 {
		return nil, nil
	}
	return nil, errors.Join(report.Print(g.notes), refuse(fmt.Errorf("doctor found %s", cli.Count(report.Gaps(), "gap")), "close each, and then run this command again"))
}

// injectStorage comes before the other components restart. A new executor has every function fetch its
// package again, and a fetch fails for good if it meets a storagesvc that stops without injection's delay.
func (g *migration) injectStorage(context.Context) (*step, error) {
	pods := g.uninjected(func(component string) bool { return component == fission.StorageService })
	return g.replace(fission.StorageService+" with the sidecar", g.components, pods), nil
}

// injectRouters comes before Helm replaces the routers, which loses no call once they have injection's delay.
func (g *migration) injectRouters(context.Context) (*step, error) {
	return g.retireRouters(g.uninjected(func(component string) bool { return component == fission.Router })), nil
}

func (g *migration) switchFission(context.Context) (*step, error) {
	listed := g.executor.AdditionalNamespaces()
	static := slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return !g.config.IsStatic(name) })
	if len(g.fissionValues) == 0 && len(static) == len(listed) {
		return nil, nil
	}
	return &step{text: "Switch Fission to the registry", command: g.upgradeFission(g.fissionValues, static)}, nil
}

// injectComponents restarts those that Helm had no reason to.
func (g *migration) injectComponents(context.Context) (*step, error) {
	return g.replace("the remaining components with the sidecar", g.components, g.uninjected(func(string) bool { return true })), nil
}

func (g *migration) uninjected(matches func(component string) bool) []corev1.Pod {
	var accounts []string
	for entry := range strings.SplitSeq(g.registry.Flag("inject-components"), ",") {
		if component, account, _ := strings.Cut(entry, "="); matches(component) {
			accounts = append(accounts, account)
		}
	}
	return slices.DeleteFunc(slices.Clone(g.components.Pods), func(pod corev1.Pod) bool {
		return inject.SidecarImage(&pod.Spec) != "" || !slices.Contains(accounts, pod.Spec.ServiceAccountName)
	})
}

func (g *migration) awaitActive(context.Context) (*step, error) {
	return step{text: "Wait for the tenants to be active", on: g.namespacesWhere(func(ns lifecycle.Namespace) bool {
		return isTenant(ns) && ns.Condition.Reason != lifecycle.ReasonActive
	})}.pending(), nil
}

// useNamespaceKeys does what Fission does only to the builders that it creates from now on. It would go
// on signing for the others with the install-wide key, which a tenant loses with its copy of the master.
func (g *migration) useNamespaceKeys(context.Context) (*step, error) {
	tenants := g.tenants()
	due := slices.DeleteFunc(slices.Clone(g.functions.Deployments), func(d deployed.Deployment) bool {
		return !getsSignedCalls(d.Spec.Template.Labels) || !g.usesInstallWideKeys(tenants, d.Namespace, d.Spec.Template.Annotations)
	})
	return forEach("Have Fission sign with each tenant's own keys", due, g.editTemplate(func(template *corev1.PodTemplateSpec) {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, fission.KeyScheme, fission.NamespaceKeys)
	})), nil
}

func (g *migration) awaitNamespaceKeys(context.Context) (*step, error) {
	tenants := g.tenants()
	pods := slices.DeleteFunc(signedPods(g.functions.Pods), func(pod corev1.Pod) bool {
		return !g.usesInstallWideKeys(tenants, pod.Namespace, pod.Annotations)
	})
	return step{text: "Wait for the pods that use the install-wide keys to be replaced", on: deployed.QualifiedNames(pods)}.pending(), nil
}

func (g *migration) usesInstallWideKeys(tenants []string, namespace string, annotations map[string]string) bool {
	return g.executor.Signs() && slices.Contains(tenants, namespace) && annotations[fission.KeyScheme] != fission.NamespaceKeys
}
