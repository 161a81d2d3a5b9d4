package provision_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// The cluster holds two installs. The second runs default's pods elsewhere.
const (
	firstInstall  = "nsregistry"
	secondInstall = "second"
	functionsIn   = "functions"
	buildersIn    = "builders"
)

var (
	admin      *cluster.Cluster
	anyKind    dynamic.Interface
	namespaces atomic.Int32
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctx := context.Background()
	if admin, err = cluster.Start(ctx, cluster.Options{NoControllers: true, NoAudit: true}); err != nil {
		return err
	}
	defer admin.Stop()
	for _, chart := range []cluster.Chart{
		{Release: firstInstall},
		{Release: secondInstall, Values: []string{"functionNamespace: " + functionsIn, "builderNamespace: " + buildersIn}},
	} {
		if _, err := admin.Install(ctx, chart); err != nil {
			return err
		}
	}
	if anyKind, err = dynamic.NewForConfig(admin.Config); err != nil {
		return err
	}
	m.Run()
	return nil
}

// setup describes a provisioner. The zero value is the first install with no config.
type setup struct {
	install string
	file    string
	env     map[string]string
}

// running is a synced provisioner that has only the chart's rights.
type running struct {
	*provision.Provisioner
	t    *testing.T
	wire *wire
	logs *observer.ObservedLogs

	mu      sync.Mutex
	drifted []string
}

func start(t *testing.T, s setup) *running {
	t.Helper()
	install := config.DefaultInstall()
	if s.install != "" {
		install.Name = s.install
	}
	cfg, err := config.Parse("config.yaml", []byte(s.file), func(name string) string { return s.env[name] })
	require.NoError(t, err)
	kubeconfig, err := admin.KubeconfigFor(t.Context(), cluster.Account{Namespace: install.Namespace, Name: install.Name})
	require.NoError(t, err)
	restConfig, err := kube.LoadConfig(kubeconfig)
	require.NoError(t, err)
	r := &running{t: t, wire: newWire()}
	restConfig.Wrap(r.wire.wrap)
	client, err := kubernetes.NewForConfig(restConfig)
	require.NoError(t, err)

	core, logs := observer.New(zap.DebugLevel)
	require.NoError(t, provision.Check(cfg, install))
	r.Provisioner, r.logs = provision.New(client, cfg, install, zap.New(core)), logs
	var stopped sync.WaitGroup
	stopped.Go(func() {
		r.Run(t.Context(), func(tenant string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.drifted = append(r.drifted, tenant)
		})
	})
	t.Cleanup(stopped.Wait)
	await(t, "the first sync", r.HasSynced)
	return r
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.NoError(t, cluster.Poll(t.Context(), what, func(context.Context) error {
		if !done() {
			return fmt.Errorf("not yet: %s", what)
		}
		return nil
	}))
}

// attempt provisions both parts of a labelled tenant, in a tier if one is given.
func (r *running) attempt(tenant string, tier ...string) lifecycle.Provisioned {
	return r.attemptWith(tenant, labelled(tier...))
}

// attemptWith also prunes what is surplus, as when the brake allows it.
func (r *running) attemptWith(tenant string, labels map[string]string) lifecycle.Provisioned {
	request := lifecycle.Provisioning{Name: tenant, UID: "first", Labels: labels, Access: true, Profile: true}
	result := r.Provision(r.t.Context(), request)
	for _, surplus := range result.Surplus {
		request.Prune = append(request.Prune, surplus.Object)
	}
	if len(request.Prune) > 0 {
		return r.Provision(r.t.Context(), request)
	}
	return result
}

func labelled(tier ...string) map[string]string {
	labels := map[string]string{config.ManagedLabel: config.ManagedValue}
	if len(tier) > 0 {
		labels["tier"] = tier[0]
	}
	return labels
}

// provision is attempt that must succeed. It returns the write requests it made.
func (r *running) provision(tenant string, tier ...string) []string {
	r.t.Helper()
	r.wire.takeWrites()
	result := r.attempt(tenant, tier...)
	require.NoError(r.t, result.AccessErr)
	require.NoError(r.t, result.ProfileErr)
	return r.wire.takeWrites()
}

func (r *running) revoke(tenant string) []string {
	r.t.Helper()
	r.wire.takeWrites()
	_, err := r.Revoke(r.t.Context(), tenant)
	require.NoError(r.t, err)
	return r.wire.takeWrites()
}

// takeDrift reports whether the tenant has drifted since the last call.
func (r *running) takeDrift(tenant string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.drifted)
	r.drifted = slices.DeleteFunc(r.drifted, func(name string) bool { return name == tenant })
	return len(r.drifted) < before
}

func (r *running) awaitDrift(tenant string) {
	r.t.Helper()
	await(r.t, "drift of "+tenant, func() bool { return r.takeDrift(tenant) })
}

// catchUp returns once the provisioner has handled every earlier event about
// accounts and bindings: it sends a marker down each of those watches.
func (r *running) catchUp() {
	r.t.Helper()
	marker := newNamespace(r.t)
	r.provision(marker)
	for _, ref := range []provision.Ref{
		account(marker, fission.FetcherAccount), account(marker, fission.BuilderAccount), binding(marker, "nsregistry-router"),
	} {
		remove(r.t, ref)
		r.awaitDrift(marker)
	}
}

func newNamespace(t *testing.T) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("team-%d", namespaces.Add(1))}}
	_, err := admin.Client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	// Admission has a cache of its own. Until that has the namespace, a create may need two requests.
	probe := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	require.NoError(t, cluster.Poll(t.Context(), "admission to see the namespace", func(ctx context.Context) error {
		_, err := admin.Client.CoreV1().ServiceAccounts(namespace.Name).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}))
	return namespace.Name
}

func account(namespace, name string) provision.Ref {
	return provision.Ref{Kind: provision.ServiceAccount, Namespace: namespace, Name: name}
}

func binding(namespace, name string) provision.Ref {
	return provision.Ref{Kind: provision.RoleBinding, Namespace: namespace, Name: name}
}

func resourceOf(ref provision.Ref) dynamic.ResourceInterface {
	return anyKind.Resource(ref.Kind.Resource()).Namespace(ref.Namespace)
}

func read[T any](t *testing.T, ref provision.Ref) T {
	t.Helper()
	found, err := resourceOf(ref).Get(t.Context(), ref.Name, metav1.GetOptions{})
	require.NoError(t, err)
	var typed T
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &typed))
	return typed
}

func create(t *testing.T, namespace, manifest string) {
	t.Helper()
	objects, err := cluster.Parse([]byte(manifest))
	require.NoError(t, err)
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := anyKind.Resource(resource).Namespace(namespace).Create(t.Context(), object, metav1.CreateOptions{})
		require.NoError(t, err)
	}
}

func edit(t *testing.T, ref provision.Ref, mergePatch string) {
	t.Helper()
	_, err := resourceOf(ref).Patch(t.Context(), ref.Name, types.MergePatchType, []byte(mergePatch), metav1.PatchOptions{})
	require.NoError(t, err)
}

func remove(t *testing.T, ref provision.Ref) {
	t.Helper()
	require.NoError(t, resourceOf(ref).Delete(t.Context(), ref.Name, metav1.DeleteOptions{}))
}

// contents returns every object of a managed kind in the namespaces, whoever made it.
func contents(t *testing.T, namespaces ...string) map[string]unstructured.Unstructured {
	t.Helper()
	all := map[string]unstructured.Unstructured{}
	for _, namespace := range namespaces {
		for _, kind := range provision.Kinds() {
			list, err := anyKind.Resource(kind.Resource()).Namespace(namespace).List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			for _, item := range list.Items {
				all[provision.Ref{Kind: kind, Namespace: namespace, Name: item.GetName()}.String()] = item
			}
		}
	}
	return all
}

// empty deletes every install's objects in a namespace.
func empty(ctx context.Context, namespace string) error {
	for _, kind := range provision.Kinds() {
		err := anyKind.Resource(kind.Resource()).Namespace(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: config.LabelTenant})
		if err != nil {
			return err
		}
	}
	return nil
}

// afterTest returns a context for cleaning up, when the test's own has ended.
func afterTest(t *testing.T) context.Context {
	t.Helper()
	return context.WithoutCancel(t.Context())
}
