// Package sidecar tests `nsregistry sidecar` between the real registry, a real API
// server and a controller-runtime program, all under the chart's roles.
package sidecar

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/features"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const moreKinds = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fissiontenants.fission.io}
spec:
  group: fission.io
  scope: Cluster
  names: {kind: FissionTenant, plural: fissiontenants}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: httproutes.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}}
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: {kind: HTTPRoute, plural: httproutes}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

var (
	shared      *rig.Rig
	startShared = sync.OnceValue(func() (err error) {
		ctx := context.Background()
		// Without controllers, nothing but the sidecar deletes a workload.
		if shared, err = rig.Start(ctx, cluster.Options{NoControllers: true}); err != nil {
			return err
		}
		kinds, err := cluster.Parse([]byte(moreKinds))
		if err != nil {
			return err
		}
		if err := shared.Apply(ctx, "", kinds); err != nil {
			return err
		}
		return cluster.Poll(ctx, "the further kinds", func(context.Context) error {
			served, err := shared.Client.Discovery().ServerResourcesForGroupVersion("fission.io/v1")
			for _, kind := range []string{"FissionTenant", "TimeTrigger"} {
				if err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind }) {
					err = fmt.Errorf("discovery lacks %s", kind)
				}
			}
			return err
		})
	})
)

// streamingLists makes informers start as those of Fission 1.27 do.
type streamingLists struct{ features.Gates }

func (g streamingLists) Enabled(feature features.Feature) bool {
	return feature == features.WatchListClient || g.Gates.Enabled(feature)
}

func TestMain(m *testing.M) {
	// These tests mostly wait. The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	features.ReplaceFeatureGates(streamingLists{features.FeatureGates()})
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code := m.Run()
	if shared != nil {
		shared.Stop()
	}
	os.Exit(code)
}

// install makes the test parallel, and installs the chart for Fission 1.27 with
// one required component.
func install(t *testing.T, component string, values ...string) *rig.Install {
	t.Helper()
	t.Parallel()
	require.NoError(t, startShared())
	// The admission policy bounds only the registry, and takes the API server a second to compile.
	all := "fission: {version: '1.27'}\nadmissionPolicy: {enabled: false}\ncomponents:\n"
	for _, other := range []string{"buildermgr", "executor", "router"} {
		if other != component {
			all += "  " + other + ": {enabled: false}\n"
		}
	}
	all += "  " + component + ": {enabled: true, required: true, stage: 1, serviceAccount: fission-" + component
	if component == ownProgram {
		all += `, extraRules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}]`
	}
	all += "}\n"
	for _, more := range values {
		all += more + "\n"
	}
	in := shared.Install(t, rig.Options{Values: all, TLS: true})
	in.CreateMasterKey()
	return in
}

// running is install with a registry, a sidecar and its component, all serving.
func running(t *testing.T, name string, values ...string) (*rig.Install, *rig.Sidecar, *component) {
	t.Helper()
	in := install(t, name, values...)
	in.Serve()
	sidecar := in.StartSidecar(name)
	c := start(t, sidecar, name)
	in.AwaitActive(in.Static)
	return in, sidecar, c
}

func kindOf(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "fission.io", Version: "v1", Kind: kind}
}

func object(kind string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	o.SetGroupVersionKind(kindOf(kind))
	return o
}

// create makes one of Fission's objects, named "one", as the administrator.
func create(t *testing.T, kind string, namespaces ...string) {
	t.Helper()
	for _, namespace := range namespaces {
		o := object(kind)
		o.SetName("one")
		_, err := dynamic.NewForConfigOrDie(shared.Config).Resource(cluster.FissionResource(kind)).Namespace(namespace).Create(t.Context(), o, metav1.CreateOptions{})
		require.NoError(t, err)
	}
}

// list returns the namespace of each object in a list through the sidecar.
func list(ctx context.Context, sidecar *rig.Sidecar, kind, namespace string) ([]string, error) {
	objects, err := dynamic.NewForConfigOrDie(sidecar.Config()).Resource(cluster.FissionResource(kind)).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	namespaces := []string{}
	for _, o := range objects.Items {
		namespaces = append(namespaces, o.GetNamespace())
	}
	return namespaces, nil
}

func subscribers(t *testing.T, in *rig.Install) []*nsregistryv1.Subscriber {
	t.Helper()
	response, err := in.Admin.ListSubscribers(t.Context(), &nsregistryv1.ListSubscribersRequest{})
	require.NoError(t, err)
	return response.GetSubscribers()
}
