package scope_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"
	crclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

var (
	configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
	functions  = cluster.FissionResource("Function")
)

func function(name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"runtime": "go"}}}
	u.SetGroupVersionKind(functions.GroupVersion().WithKind("Function"))
	u.SetName(name)
	return u
}

func (f *fixture) create(namespace string, function *unstructured.Unstructured) {
	f.t.Helper()
	_, err := dynamic.NewForConfigOrDie(kube.Config).Resource(functions).Namespace(namespace).Create(f.t.Context(), function, metav1.CreateOptions{})
	require.NoError(f.t, err)
}

// everyInformer starts an informer by each of the ways that there are to make one.
func everyInformer(f *fixture) map[string]cache.SharedIndexInformer {
	typed := func(contentType string) cache.SharedIndexInformer {
		config := rest.CopyConfig(f.config)
		config.ContentType, config.AcceptContentTypes = contentType, contentType
		return informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0).Core().V1().ConfigMaps().Informer()
	}
	all := map[string]cache.SharedIndexInformer{"JSON": typed(runtime.ContentTypeJSON), "protobuf": typed(runtime.ContentTypeProtobuf)}
	for _, resource := range []schema.GroupVersionResource{configMaps, functions} {
		all["dynamic "+resource.Resource] = dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(f.config), 0).ForResource(resource).Informer()
		all["metadata "+resource.Resource] = metadatainformer.NewSharedInformerFactory(metadata.NewForConfigOrDie(f.config), 0).ForResource(resource).Informer()
	}
	for _, informer := range all {
		f.background(informer.RunWithContext)
	}

	manager, err := crcache.New(f.config, crcache.Options{})
	require.NoError(f.t, err)
	partial := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}}
	for name, object := range map[string]crclient.Object{"typed": &corev1.ConfigMap{}, "unstructured": function(""), "metadata": partial} {
		informer, err := manager.GetInformer(f.t.Context(), object)
		require.NoError(f.t, err)
		all["controller-runtime "+name], _ = informer.(cache.SharedIndexInformer)
	}
	f.background(func(ctx context.Context) { assert.NoError(f.t, manager.Start(ctx)) })
	return all
}

func TestEveryKindOfInformerFollowsTheRegistry(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		put := func(namespace, name string) {
			f.put(namespace, name, nil)
			f.create(namespace, function(name))
		}
		a, b, other := f.namespace("a"), f.namespace("b"), f.namespace("not-given")
		for _, namespace := range []string{a, b, other} {
			put(namespace, "one")
		}
		f.add(a)
		all := everyInformer(f)
		expect := func(keys ...string) {
			for name, informer := range all {
				f.await(name, func() error { return sameKeys(informer.GetStore().ListKeys(), keys) })
			}
		}

		expect(a + "/one")
		f.add(b)
		put(other, "two")
		put(a, "two")
		expect(a+"/one", a+"/two", b+"/one")
		f.remove(a)
		expect(b + "/one")

		only := func(name string) any { return all[name].GetStore().List()[0] }
		truth, err := kube.Client.CoreV1().ConfigMaps(b).Get(t.Context(), "one", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, truth, only("protobuf"))
		assert.Equal(t, truth, only("JSON"))
		partial, _ := only("metadata configmaps").(*metav1.PartialObjectMetadata)
		assert.Equal(t, truth.ObjectMeta, partial.ObjectMeta)
		whole, _ := only("dynamic functions").(*unstructured.Unstructured)
		assert.Equal(t, function("").Object["spec"], whole.Object["spec"])
	})
}

func TestSelectorsApplyToListsAndWatches(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		a, b, other := f.namespace("a", "plain"), f.namespace("b", "plain"), f.namespace("not-given", "plain")
		red := map[string]string{"team": "red"}
		f.put(a, "red", red)
		f.add(a, b)
		for options, want := range map[*metav1.ListOptions][]string{
			{LabelSelector: "team in (red, green)"}:        {a + "/red"},
			{FieldSelector: "metadata.name=plain"}:         {a + "/plain", b + "/plain"},
			{FieldSelector: "metadata.namespace=" + b}:     {b + "/plain"},
			{FieldSelector: "metadata.namespace=" + other}: nil,
			{Limit: 1, ResourceVersion: "999999999"}:       {a + "/plain", a + "/red", b + "/plain"},
		} {
			keys, _ := f.list(*options)
			assert.Equal(t, want, keys, "%+v", options)
		}

		store := f.observe("team=red").GetStore()
		f.put(b, "plain", red)
		f.put(a, "red", nil)
		f.awaitKeys(store, b+"/plain")
	})
}
