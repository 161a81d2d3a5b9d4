package scope_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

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

func TestInformerStartsWithoutANewTenantThatCannotBeRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, perNamespace).synced()
	fails, hangs, z := f.namespace("fails", "one"), f.namespace("hangs", "one"), f.namespace("z", "one")
	f.add(z)
	early := f.observe("").GetStore()
	f.faults.set(breakTenants)
	f.stream.Send(scripted.Add, "", scripted.Namespace(hangs))
	assert.Contains(t, f.do(scripted.Add, scripted.Namespace(fails)), "cannot decode an object")

	late := f.startObserver("").GetStore()
	f.awaitKeys(late, z+"/one")

	f.faults.set(healthy)
	require.Empty(t, f.do(scripted.Resync, scripted.Namespace(fails)))
	f.awaitKeys(early, fails+"/one", z+"/one")
	f.awaitKeys(late, fails+"/one", z+"/one")
}

func TestInformerDoesNotStartWithoutATenantThatWasGiven(t *testing.T) {
	t.Parallel()
	f := newFixture(t, perNamespace).synced()
	fails, z := f.namespace("fails", "one"), f.namespace("z", "one")
	f.add(fails, z)
	f.faults.set(breakTenants)

	informer := f.startObserver("")
	assert.Equal(t, fails, f.stream.Retraction().GetName())
	assert.Contains(t, f.do(scripted.Resync, scripted.Namespace(fails)), "cannot decode an object")
	assert.Empty(t, f.do(scripted.Resync, scripted.Namespace(z)))
	assert.False(t, informer.HasSynced())

	f.faults.set(healthy)
	f.awaitKeys(informer.GetStore(), fails+"/one", z+"/one")
	assert.Empty(t, f.do(scripted.Resync, scripted.Namespace(fails)))
}

func TestListWaitsForATenantThatHangsUntilItIsRemoved(t *testing.T) {
	cluster.SkipIfShort(t)
	t.Parallel()
	f := newFixture(t, perNamespace).synced()
	hangs, z := f.namespace("hangs", "one"), f.namespace("z", "one")
	f.add(hangs, z)
	f.faults.set(breakTenants)

	informer := f.startObserver("")
	assert.Never(t, informer.HasSynced, 8*time.Second, 100*time.Millisecond)
	f.remove(hangs)
	f.awaitKeys(informer.GetStore(), z+"/one")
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
