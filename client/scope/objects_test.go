package scope_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// put creates or changes a ConfigMap, as the administrator.
func (f *fixture) put(namespace, name string, labels map[string]string) {
	f.t.Helper()
	configMaps := kube.Client.CoreV1().ConfigMaps(namespace)
	wanted := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Data: map[string]string{"value": rand.Text()}}
	_, err := configMaps.Create(f.t.Context(), wanted, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = configMaps.Update(f.t.Context(), wanted, metav1.UpdateOptions{})
	}
	require.NoError(f.t, err)
}

func (f *fixture) delete(namespace, name string) {
	f.t.Helper()
	if err := kube.Client.CoreV1().ConfigMaps(namespace).Delete(f.t.Context(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		require.NoError(f.t, err)
	}
}

// list returns the keys of a scoped list of ConfigMaps, and its version.
func (f *fixture) list(options metav1.ListOptions) (keys []string, version string) {
	f.t.Helper()
	list, err := f.client.CoreV1().ConfigMaps("").List(f.t.Context(), options)
	require.NoError(f.t, err)
	for _, item := range list.Items {
		keys = append(keys, item.Namespace+"/"+item.Name)
	}
	return keys, list.ResourceVersion
}

// watch opens a scoped watch of ConfigMaps, which only next reads.
func (f *fixture) watch(version string) watch.Interface {
	f.t.Helper()
	w, err := f.client.CoreV1().ConfigMaps("").Watch(f.t.Context(), metav1.ListOptions{ResourceVersion: version})
	require.NoError(f.t, err)
	f.t.Cleanup(w.Stop)
	return w
}

// next returns a watch's next events, each like "ADDED t1-a/one".
func (f *fixture) next(w watch.Interface, count int) []string {
	f.t.Helper()
	var events []string
	for len(events) < count {
		select {
		case event := <-w.ResultChan():
			object, ok := event.Object.(*corev1.ConfigMap)
			require.True(f.t, ok, "after %q came %+v", events, event)
			require.NotEmpty(f.t, object.Data, "every event carries the whole object")
			events = append(events, fmt.Sprintf("%s %s/%s", event.Type, object.Namespace, object.Name))
		case <-time.After(cluster.Patience):
			require.FailNow(f.t, "too few events", "got %q, want %d", events, count)
		}
	}
	return events
}

// observer is a scoped informer of ConfigMaps that checks what it is told.
type observer struct {
	cache.SharedIndexInformer
	mu       sync.Mutex
	problems []string
}

// observe starts an informer, and waits until its watch is open.
func (f *fixture) observe(labelSelector string) *observer {
	f.t.Helper()
	o := f.startObserver(labelSelector)
	f.awaitWatching(o.HasSynced)
	return o
}

func (f *fixture) startObserver(labelSelector string) *observer {
	f.t.Helper()
	selecting := informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = labelSelector })
	o := &observer{SharedIndexInformer: informers.NewSharedInformerFactoryWithOptions(f.client, 0, selecting).Core().V1().ConfigMaps().Informer()}
	_, err := o.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: o.checkUpdate, DeleteFunc: o.checkDelete})
	require.NoError(f.t, err)
	f.background(func(ctx context.Context) { o.RunWithContext(ctx) })
	f.t.Cleanup(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		require.Empty(f.t, o.problems)
	})
	return o
}

// awaitWatching needs a namespace to be added, unless the mode is cluster-wide.
func (f *fixture) awaitWatching(synced func() bool) {
	f.t.Helper()
	f.await("an open watch", func() error {
		if !synced() || f.faults.openWatches() == 0 {
			return errors.New("there is none")
		}
		return nil
	})
}

func (o *observer) checkUpdate(before, after any) {
	old, _ := before.(*corev1.ConfigMap)
	now, _ := after.(*corev1.ConfigMap)
	pad := func(version string) string { return fmt.Sprintf("%20s", version) }
	if old.UID != now.UID || pad(old.ResourceVersion) >= pad(now.ResourceVersion) {
		o.report("%s/%s went from %s@%s to %s@%s", now.Namespace, now.Name, old.UID, old.ResourceVersion, now.UID, now.ResourceVersion)
	}
}

func (o *observer) checkDelete(object any) {
	if configMap, ok := object.(*corev1.ConfigMap); !ok || len(configMap.Data) == 0 {
		o.report("a deletion came without the whole object: %#v", object)
	}
}

func (o *observer) report(format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.problems = append(o.problems, fmt.Sprintf(format, args...))
}

// awaitKeys waits until a store holds exactly these keys.
func (f *fixture) awaitKeys(store cache.Store, want ...string) {
	f.t.Helper()
	f.await("the informer's keys", func() error { return sameKeys(store.ListKeys(), want) })
}

func sameKeys(got, want []string) error {
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	return nil
}
