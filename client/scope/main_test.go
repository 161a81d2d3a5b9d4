package scope_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/scope"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

const readerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - {apiGroups: [fission.io], resources: [functions], verbs: [list, watch]}
`

var (
	kube     *cluster.Cluster
	fixtures atomic.Int32
)

func TestMain(m *testing.M) {
	code, err := withCluster(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func withCluster(run func() int) (int, error) {
	ctx := context.Background()
	role, err := cluster.Parse([]byte(readerRole))
	if err != nil {
		return 1, err
	}
	if kube, err = cluster.Start(ctx, cluster.Options{NoControllers: true, NoAudit: true}); err != nil {
		return 1, err
	}
	defer kube.Stop()
	if err := errors.Join(kube.InstallFissionKinds(ctx), kube.Apply(ctx, "", role)); err != nil {
		return 1, err
	}
	return run(), nil
}

// mode is how a component reaches its namespaces.
type mode struct {
	name        string
	clusterWide bool
}

var (
	perNamespace = mode{name: "per namespace"}
	clusterWide  = mode{name: "cluster-wide", clusterWide: true}
)

func inBothModes(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	for _, m := range []mode{perNamespace, clusterWide} {
		t.Run(m.name, func(t *testing.T) { test(t, newFixture(t, m).synced()) })
	}
}

// fixture is a component with a ServiceAccount of its own on the real API server,
// and a registry that the test scripts.
type fixture struct {
	t       *testing.T
	prefix  string
	account cluster.Account
	faults  *faults
	config  *rest.Config // scoped
	client  kubernetes.Interface

	registry *scripted.Registry
	stream   *scripted.Stream
}

func newFixture(t *testing.T, m mode, adjust ...func(*client.Config)) *fixture {
	t.Helper()
	f := &fixture{t: t, prefix: fmt.Sprintf("t%d", fixtures.Add(1)), faults: newFaults(), registry: scripted.New(t)}
	f.account = cluster.Account{Namespace: "default", Name: f.prefix}
	config, err := kube.ConfigFor(t.Context(), f.account)
	require.NoError(t, err)
	config.Wrap(f.faults.wrap)
	if m.clusterWide {
		f.grant("")
	}

	quiet := slog.New(slog.DiscardHandler)
	options := client.Config{Component: "router", Address: f.registry.Address, Insecure: true, Timeout: time.Minute, Logger: quiet}
	for _, fn := range adjust {
		fn(&options)
	}
	registry, err := client.New(options)
	require.NoError(t, err)
	f.config, err = scope.Wrap(config, registry, scope.Options{ClusterWideWatch: m.clusterWide, Logger: quiet})
	require.NoError(t, err)
	f.client = kubernetes.NewForConfigOrDie(f.config)
	f.background(func(ctx context.Context) { _ = registry.Run(ctx) })
	f.stream = f.registry.Accept()
	return f
}

// synced completes an initial difference of nothing.
func (f *fixture) synced() *fixture {
	f.stream.Synced()
	return f
}

// background runs fn until the test ends, and waits for it then.
func (f *fixture) background(fn func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { fn(f.t.Context()) })
	f.t.Cleanup(running.Wait)
}

// namespace makes a namespace, with ConfigMaps, that the account may read.
func (f *fixture) namespace(short string, configMaps ...string) string {
	f.t.Helper()
	name := f.forbiddenNamespace(short, configMaps...)
	f.grant(name)
	return name
}

func (f *fixture) forbiddenNamespace(short string, configMaps ...string) string {
	f.t.Helper()
	name := f.prefix + "-" + short
	require.NoError(f.t, kube.EnsureNamespace(f.t.Context(), name))
	for _, configMap := range configMaps {
		f.put(name, configMap, nil)
	}
	return name
}

// grant lets the account read a namespace, or the cluster if that is empty.
func (f *fixture) grant(namespace string) {
	f.t.Helper()
	ctx, rbac := f.t.Context(), kube.Client.RbacV1()
	meta := metav1.ObjectMeta{Name: f.prefix}
	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: "reader"}
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: f.account.Namespace, Name: f.account.Name}}
	var err error
	if namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}, metav1.CreateOptions{})
	} else {
		_, err = rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}, metav1.CreateOptions{})
	}
	require.NoError(f.t, err)
	require.NoError(f.t, kube.AwaitRBAC(ctx))
}

func (f *fixture) revoke(namespace string) {
	f.t.Helper()
	ctx, rbac := f.t.Context(), kube.Client.RbacV1()
	if namespace == "" {
		require.NoError(f.t, rbac.ClusterRoleBindings().Delete(ctx, f.prefix, metav1.DeleteOptions{}))
	} else {
		require.NoError(f.t, rbac.RoleBindings(namespace).Delete(ctx, f.prefix, metav1.DeleteOptions{}))
	}
	require.NoError(f.t, kube.AwaitRBAC(ctx))
}

// do sends an event and returns its ack's text.
func (f *fixture) do(eventType nsregistryv1.EventType, tenant *nsregistryv1.Namespace) string {
	f.t.Helper()
	return f.stream.Do(eventType, tenant)
}

func (f *fixture) add(names ...string) {
	f.t.Helper()
	for _, name := range names {
		require.Empty(f.t, f.do(scripted.Add, scripted.Namespace(name)))
	}
}

func (f *fixture) remove(name string) {
	f.t.Helper()
	require.Empty(f.t, f.do(scripted.Remove, scripted.Namespace(name)))
}

func (f *fixture) await(what string, check func() error) {
	f.t.Helper()
	require.NoError(f.t, cluster.Poll(f.t.Context(), what, func(context.Context) error { return check() }))
}
