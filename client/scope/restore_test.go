package scope_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// The restore takes the whole cluster back, so no other test may run beside this one.
func TestInformerConvergesAfterARestoreOfEtcd(t *testing.T) {
	cluster.SkipIfShort(t)
	for name, overtake := range map[string]bool{"the version goes back": false, "new writes overtake it first": true} {
		t.Run(name, func(t *testing.T) {
			var beforeRestore, afterRestore, checks []func()
			for _, m := range []mode{perNamespace, clusterWide} {
				f := newFixture(t, m).synced()
				a := f.namespace("a", "changed", "deleted")
				f.add(a)
				informer := informers.NewSharedInformerFactory(f.client, 0).Core().V1().ConfigMaps().Informer()
				f.background(informer.RunWithContext)
				store := informer.GetStore()
				reconnect, allow := context.WithCancel(t.Context())

				beforeRestore = append(beforeRestore, func() {
					f.awaitWatching(informer.HasSynced)
					for range 100 {
						f.put(a, "changed", nil)
					}
					f.delete(a, "deleted")
					f.put(a, "lost", nil)
					f.awaitKeys(store, a+"/changed", a+"/lost")
					f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
						<-reconnect.Done()
						return send(req)
					})
				})
				afterRestore = append(afterRestore, func() {
					for i := 0; overtake && i < 250; i++ {
						f.put("default", "busy", nil)
					}
					f.put(a, "new", nil)
					allow()
				})
				checks = append(checks, func() {
					f.awaitKeys(store, a+"/changed", a+"/deleted", a+"/new")
					truth, err := kube.Client.CoreV1().ConfigMaps(a).Get(t.Context(), "changed", metav1.GetOptions{})
					require.NoError(t, err)
					f.await("the restored content", func() error {
						got, _, _ := store.GetByKey(a + "/changed")
						if configMap, _ := got.(*corev1.ConfigMap); configMap.Data["value"] != truth.Data["value"] {
							return errors.New("it has the lost one")
						}
						return nil
					})
				})
			}

			snapshot, err := kube.Snapshot()
			require.NoError(t, err)
			restore := []func(){func() { require.NoError(t, kube.Restore(t.Context(), snapshot)) }}
			for _, steps := range [][]func(){beforeRestore, restore, afterRestore, checks} {
				for _, step := range steps {
					step()
				}
			}
		})
	}
}
