package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// state is one look at the cluster.
type state struct {
	components, functions deployed.Workloads
	executor              deployed.Deployment
	keys                  deployed.Keys
	// namespaces leaves out those that are being deleted.
	namespaces []corev1.Namespace
	// registry is nil unless the chart is installed, and config is then what migrate would install.
	registry *remote.Install
	config   config.Config
	// injecting is true while the API server calls the registry's webhook.
	injecting bool
}

func (m *Mover) read(ctx context.Context) (err error) {
	client, install := m.cluster.Client, m.options.Install
	var s state
	if s.components, err = deployed.ReadComponents(ctx, client, install.FissionNamespace); err != nil {
		return fmt.Errorf("cannot read Fission's namespace: %w", err)
	}
	var found bool
	if s.executor, found = s.components.Executor(); !found {
		return refuse(fmt.Errorf("found no executor of Fission in the namespace %q", install.FissionNamespace), "check --fission-namespace and --context")
	}
	if s.functions, err = deployed.ReadFunctions(ctx, client); err != nil {
		return fmt.Errorf("cannot read the functions' workloads: %w", err)
	}
	if s.keys, err = deployed.ReadKeys(ctx, client, install.FissionNamespace); err != nil {
		return err
	}
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("cannot list namespaces: %w", err)
	}
	s.namespaces = slices.DeleteFunc(namespaces.Items, func(ns corev1.Namespace) bool { return ns.DeletionTimestamp != nil })

	_, err = client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, install.Name, metav1.GetOptions{})
	if s.injecting = err == nil; err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot read the webhook: %w", err)
	}
	s.registry, err = m.cluster.Find(ctx, remote.Target{Namespace: install.Namespace, Name: install.Name})
	switch {
	case errors.As(err, new(remote.NotFoundError)):
		s.config, err = configFor(s.executor, install), nil
	case err == nil:
		s.config, err = s.registry.LoadConfig(ctx, s.registry.Getenv)
	}
	m.state = s
	return err
}

// configFor makes static what Fission serves and no label may select.
func configFor(executor deployed.Deployment, install config.Install) config.Config {
	cfg := config.Default()
	static := []string{executor.DefaultNamespace()}
	for _, name := range discovery.NewRules(cfg, install).Protected() {
		if slices.Contains(executor.AdditionalNamespaces(), name) {
			static = append(static, name)
		}
	}
	slices.Sort(static)
	cfg.Static = static
	return cfg
}

// namespacesWhere returns names, sorted as the API server lists them.
func (m *Mover) namespacesWhere(matches func(lifecycle.Namespace) bool) []string {
	rules := discovery.NewRules(m.config, m.options.Install)
	var names []string
	for i := range m.namespaces {
		if ns := rules.Classify(&m.namespaces[i]); matches(ns) {
			names = append(names, ns.Name)
		}
	}
	return names
}

func isTenant(ns lifecycle.Namespace) bool { return ns.Selected && !ns.Suspended }

func (m *Mover) tenants() []string { return m.namespacesWhere(isTenant) }

func (m *Mover) isLeft(namespace string) bool { return slices.Contains(m.options.Leave, namespace) }

// checkMovable refuses what neither direction can handle.
func (m *Mover) checkMovable(context.Context) (*step, error) {
	switch version, _ := m.executor.Version(); {
	case helmReleaseOf(m.executor) == "" || m.executor.ChartVersion() == "":
		return nil, refuse(errors.New("Helm did not install this Fission from its own chart"), "see \"Other installs\" in docs/migration.md") //nolint:staticcheck // Helm is a name.
	case version < fission.SidecarSince || !version.Known():
		return nil, refuse(fmt.Errorf("this needs a Fission from %s to %s, and %s is installed", fission.SidecarSince, fission.Newest, version),
			"change Fission's version first, or see docs/install.md for a Fission that has the client built in")
	case m.keys.Rotating():
		return nil, refuse(errors.New("the master of Fission's internalAuth is being rotated"), "finish that first, as docs/rotation.md shows")
	default:
		return nil, nil
	}
}

// checkNoneLeftOut fails if a namespace has Fission's objects, will not be served, and was not named.
func (m *Mover) checkNoneLeftOut(ctx context.Context, served []string, consequence string) error {
	withObjects, err := deployed.NamespacesWithObjects(ctx, m.cluster.Client)
	if err != nil {
		return err
	}
	left := m.namespacesWhere(func(ns lifecycle.Namespace) bool {
		return slices.Contains(withObjects, ns.Name) && !slices.Contains(served, ns.Name) && !m.isLeft(ns.Name)
	})
	if len(left) == 0 {
		return nil
	}
	return refuse(fmt.Errorf("these namespaces have Fission's objects, and would not be served: %s", cli.Some(left)),
		consequence+", add: --leave "+strings.Join(left, ","))
}

// awaitComponents waits for the Deployments of Fission's chart.
func (m *Mover) awaitComponents(context.Context) (*step, error) {
	s := step{text: "Wait for Fission's components to roll out"}
	for _, d := range m.components.Deployments {
		if d.ChartVersion() != "" && !d.RolledOut() {
			s.on = append(s.on, d.Name)
		}
	}
	return s.pending(), nil
}

// signedPods returns the ready pods that Fission sends signed calls to: those of its pools
// and builders. One that is not ready gets no call, and its Deployment may never roll out.
func signedPods(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !getsSignedCalls(pod.Labels) || !remote.PodReady(pod) })
}

func getsSignedCalls(labels map[string]string) bool {
	return labels[fission.LabelExecutorType] == fission.PoolManager && labels[fission.LabelManaged] == "true" || labels[fission.LabelOwner] == fission.BuilderOwner
}
