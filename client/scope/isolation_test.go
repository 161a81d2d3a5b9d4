package scope_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// breakTenants makes requests hang in namespaces named "hangs…", and fail in "fails…".
func breakTenants(req *http.Request, send roundTripper) (*http.Response, error) {
	switch {
	case strings.Contains(req.URL.Path, "hangs"):
		<-req.Context().Done()
		return nil, req.Context().Err()
	case strings.Contains(req.URL.Path, "fails"):
		return answer(req, http.StatusInternalServerError, "cannot decode an object"), nil
	}
	return send(req)
}

func TestHangingListsDoNotHoldUpANewTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	inBothModes(t, func(t *testing.T, f *fixture) {
		a, b := f.namespace("a", "one"), f.namespace("b", "one")
		f.add(a)
		store := f.observe("").GetStore()
		f.faults.set(breakTenants)
		first := f.stream.Send(scripted.Add, "", scripted.Namespace("hangs"))
		for i := range 300 {
			f.stream.Send(scripted.Add, "", scripted.Namespace(fmt.Sprint("hangs-", i)))
		}
		f.add(b)
		f.awaitKeys(store, a+"/one", b+"/one")
		assert.False(t, f.stream.Acked(first), "it did not wait for the others to time out")
	})
}

func TestInformerStartsWithoutTenantsThatHangOrKeepFailing(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	f := newFixture(t, perNamespace).synced()
	fails, hangs, z := f.namespace("fails", "one"), f.namespace("hangs", "one"), f.namespace("z", "one")
	f.add(fails, hangs, z)
	f.faults.set(breakTenants)

	informer := f.startObserver("")
	response := f.get("/api/v1/configmaps", "")
	defer response.Body.Close()
	assert.Contains(t, response.Header.Get("Warning"), "hangs or keeps failing: "+fails+", "+hangs)
	f.awaitKeys(informer.GetStore(), z+"/one")
	assert.ElementsMatch(t, []string{fails, hangs}, []string{f.stream.Retraction().GetName(), f.stream.Retraction().GetName()})
	assert.Contains(t, f.do(scripted.Resync, scripted.Namespace(fails)), "cannot decode an object")

	f.faults.set(healthy)
	require.Empty(t, f.do(scripted.Resync, scripted.Namespace(fails)))
	f.awaitKeys(informer.GetStore(), fails+"/one", z+"/one")
}

func TestServerThatStallsMidwayLeavesNoTenantOut(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	f := newFixture(t, perNamespace).synced()
	a, b := f.namespace("a", "one"), f.namespace("b", "one")
	f.add(a, b)
	f.list(metav1.ListOptions{})

	// The server answers one request, and then none until the list has checked it twice.
	var requests atomic.Int32
	recovered, resume := context.WithCancel(t.Context())
	defer resume()
	f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
		n := requests.Add(1)
		if n == 4 {
			resume()
		}
		if n > 1 {
			select {
			case <-recovered.Done():
			case <-req.Context().Done():
			}
		}
		return send(req)
	})
	keys, _ := f.list(metav1.ListOptions{})
	assert.Equal(t, []string{a + "/one", b + "/one"}, keys)
}

func TestDroppedListsPinLittleMemory(t *testing.T) {
	cluster.SkipIfShort(t)
	f := newFixture(t, perNamespace).synced()
	a := f.namespace("a")
	for i := range 8 {
		large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", i)}, Data: map[string]string{"k": strings.Repeat("x", 512<<10)}}
		_, err := kube.Client.CoreV1().ConfigMaps(a).Create(t.Context(), large, metav1.CreateOptions{})
		require.NoError(t, err)
		defer f.delete(a, large.Name)
	}
	f.add(a)

	before := liveMemory()
	for i := range 60 {
		require.NoError(t, f.get(fmt.Sprint("/api/v1/configmaps?labelSelector=!k", i), "").Body.Close())
	}
	grown := liveMemory() - before
	t.Logf("%d MiB stay live", grown>>20)
	assert.Less(t, grown, 32<<20)
}
