package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/sweep"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// Two releases give the roles of the chart without and with injection.
const plain, injected = "plain", "injected"

const kedaCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

var kube *cluster.Cluster

func TestMain(m *testing.M) {
	code, err := withCluster(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func withCluster(run func() int) (code int, err error) {
	ctx := context.Background()
	objects, err := cluster.Parse([]byte(kedaCRD))
	if err != nil {
		return 1, err
	}
	for release, values := range map[string]string{plain: "", injected: "injection: {enabled: true, mode: embedded}"} {
		chart, err := cluster.Render(ctx, cluster.Chart{Release: release, Values: []string{"components: {keda: {enabled: true}}", values}})
		if err != nil {
			return 1, err
		}
		for _, object := range chart {
			if object.GetKind() == "ClusterRole" {
				objects = append(objects, object)
			}
		}
	}
	if kube, err = cluster.Start(ctx, cluster.Options{NoControllers: true, NoAudit: true}); err != nil {
		return 1, err
	}
	defer kube.Stop()
	if err := errors.Join(kube.Apply(ctx, "", objects), kube.InstallFissionKinds(ctx)); err != nil {
		return 1, err
	}
	return run(), nil
}

// component is a client that sweeps, with only the chart's role in each tenant.
type component struct {
	*scripted.Stream
	t       *testing.T
	role    string
	account cluster.Account
}

func newComponent(t *testing.T, release, name string) *component {
	t.Helper()
	c := &component{t: t, role: release + "-" + name, account: cluster.Account{Namespace: "fission", Name: release + "-" + name}}
	config, err := kube.ConfigFor(t.Context(), c.account)
	require.NoError(t, err)
	fake := scripted.New(t)
	registry, err := client.New(client.Config{
		Component: name, Address: fake.Address, Insecure: true, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	require.NoError(t, sweep.Enable(config, registry, name))

	var running sync.WaitGroup
	running.Go(func() { _ = registry.Run(t.Context()) })
	t.Cleanup(running.Wait)
	c.Stream = fake.Accept()
	c.Synced()
	return c
}

// tenant makes a namespace, and gives the component its role there and in podNamespaces.
func (c *component) tenant(name string, podNamespaces ...string) *nsregistryv1.Namespace {
	c.t.Helper()
	ctx, tenant := c.t.Context(), scripted.Namespace(name)
	tenant.AccessNamespaces = append(tenant.AccessNamespaces, podNamespaces...)
	for _, namespace := range tenant.GetAccessNamespaces() {
		require.NoError(c.t, kube.EnsureNamespace(ctx, namespace))
		_, err := kube.Client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: c.role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: c.role},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: c.account.Namespace, Name: c.account.Name}},
		}, metav1.CreateOptions{})
		require.NoError(c.t, err)
	}
	require.NoError(c.t, kube.AwaitRBAC(ctx))
	namespace, err := kube.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	require.NoError(c.t, err)
	tenant.Uid = string(namespace.UID)
	return tenant
}

// sweep removes a tenant and returns the error text of the ack.
func (c *component) sweep(tenant *nsregistryv1.Namespace) string {
	c.t.Helper()
	return c.Ack(c.Sweep("", tenant))
}

const podSpec = `{containers: [{name: c, image: none}], terminationGracePeriodSeconds: 360}`
const template = `{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: ` + podSpec + `}}`

var kinds = map[string]struct{ apiVersion, spec string }{
	"Pod":                     {"v1", podSpec},
	"Service":                 {"v1", `{clusterIP: None}`},
	"Deployment":              {"apps/v1", template},
	"ReplicaSet":              {"apps/v1", template},
	"HorizontalPodAutoscaler": {"autoscaling/v2", `{maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}`},
	"ScaledObject":            {"keda.sh/v1alpha1", "null"},
	"Function":                {"fission.io/v1", "{}"},
	"Environment":             {"fission.io/v1", "{}"},
}

// create makes objects, each given by "Kind/name" and the rest of its metadata as YAML.
func create(t *testing.T, namespace string, objects map[string]string) {
	t.Helper()
	var documents []string
	for key, rest := range objects {
		kind, name, _ := strings.Cut(key, "/")
		document := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, %s}\n", kinds[kind].apiVersion, kind, name, rest)
		if spec := kinds[kind].spec; spec != "null" {
			document += "spec: " + spec + "\n"
		}
		documents = append(documents, document)
	}
	parsed, err := cluster.Parse([]byte(strings.Join(documents, "---\n")))
	require.NoError(t, err)
	require.NoError(t, kube.Apply(t.Context(), namespace, parsed))
}

// existing returns a namespace's objects by "Kind/name".
func existing(t *testing.T, namespace string) map[string]metav1.PartialObjectMetadata {
	t.Helper()
	admin, objects := metadata.NewForConfigOrDie(kube.Config), map[string]metav1.PartialObjectMetadata{}
	for kind, k := range kinds {
		resource := schema.FromAPIVersionAndKind(k.apiVersion, kind).GroupVersion().WithResource(strings.ToLower(kind) + "s")
		list, err := admin.Resource(resource).Namespace(namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		for _, object := range list.Items {
			objects[kind+"/"+object.Name] = object
		}
	}
	return objects
}
