package scope_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
)

func TestStreamingListEndsWithABookmark(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		a := f.namespace("a", "one", "two")
		f.add(a)
		open := func(version string, sendInitialEvents bool) watch.Interface {
			w, err := f.client.CoreV1().ConfigMaps("").Watch(t.Context(), metav1.ListOptions{
				ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
				SendInitialEvents: &sendInitialEvents, AllowWatchBookmarks: true,
			})
			require.NoError(t, err)
			return w
		}

		// An informer that lost its watch names the last version that it saw.
		for _, version := range []string{"", "0", "5", "nsregistry-old"} {
			w := open(version, true)
			f.put(a, "one", nil)
			assert.Equal(t, []string{"ADDED " + a + "/one", "ADDED " + a + "/two"}, f.next(w, 2))
			event := <-w.ResultChan()
			require.Equal(t, watch.Bookmark, event.Type)
			bookmark, _ := event.Object.(*corev1.ConfigMap)
			assert.Equal(t, "true", bookmark.Annotations[metav1.InitialEventsAnnotationKey])
			assert.Equal(t, []string{"MODIFIED " + a + "/one"}, f.next(w, 1))
			w.Stop()
		}

		w := open("", false)
		defer w.Stop()
		f.put(a, "three", nil)
		assert.Equal(t, []string{"ADDED " + a + "/three"}, f.next(w, 1))
	})
}

func TestEveryKindOfInformerSyncsWithoutAList(t *testing.T) {
	featuretesting.SetFeatureDuringTest(t, features.WatchListClient, true)
	f := newFixture(t, perNamespace).synced()
	a, b := f.namespace("a", "one"), f.namespace("b", "one")
	f.create(a, function("one"))
	f.create(b, function("one"))
	f.add(a)
	var lists atomic.Int32
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if !isWatch(req) && req.URL.Query().Has("limit") {
				lists.Add(1)
			}
			return next.RoundTrip(req)
		})
	})

	all := everyInformer(f)
	for _, informer := range all {
		f.awaitKeys(informer.GetStore(), a+"/one")
	}
	f.add(b)
	f.remove(a)
	for _, informer := range all {
		f.awaitKeys(informer.GetStore(), b+"/one")
	}
	assert.Zero(t, lists.Load())
}
