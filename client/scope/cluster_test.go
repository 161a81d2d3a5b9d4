package scope_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func (f *fixture) awaitUpstreamWatches(want int) {
	f.t.Helper()
	f.await("upstream watches", func() error {
		if got := f.faults.openWatches(); got != want {
			return fmt.Errorf("%d are open, want %d", got, want)
		}
		return nil
	})
}

func TestClusterWideWatchIsOneForAllTenants(t *testing.T) {
	f := newFixture(t, clusterWide).synced()
	a, b, c := f.namespace("a"), f.namespace("b"), f.namespace("c")
	f.add(a, b)
	f.observe("")
	f.add(c)
	assert.Equal(t, 1, f.faults.openWatches())
}

func TestClusterWideWatchFallsBackWithoutTheRight(t *testing.T) {
	f := newFixture(t, clusterWide).synced()
	a, b, c := f.namespace("a", "one"), f.namespace("b", "one"), f.namespace("c", "one")
	f.add(a, b)
	early := f.observe("").GetStore()

	f.revoke("")
	f.faults.cut()
	f.delete(a, "one")
	late := f.observe("").GetStore()
	f.add(c)
	f.awaitKeys(early, b+"/one", c+"/one")
	f.awaitKeys(late, b+"/one", c+"/one")
	f.awaitUpstreamWatches(6)

	f.remove(b)
	f.awaitKeys(early, c+"/one")
	f.awaitUpstreamWatches(4)
}

func TestClusterWideWatchSurvivesAServerThatBrieflyForbidsEverything(t *testing.T) {
	// Either a watch or the check of a tenant's namespace is the first to be allowed.
	for _, refusals := range []int32{3, 4} {
		f := newFixture(t, clusterWide).synced()
		a, b := f.namespace("a"), f.namespace("b")
		f.add(a, b)
		store := f.observe("").GetStore()

		var requests atomic.Int32
		f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
			if requests.Add(1) <= refusals {
				return answer(req, http.StatusForbidden, "roles are not loaded yet"), nil
			}
			return send(req)
		})
		f.faults.cut()
		f.put(a, "one", nil)
		f.put(b, "one", nil)
		f.awaitKeys(store, a+"/one", b+"/one")
		f.awaitUpstreamWatches(1)
	}
}

func TestClusterWideWatchFallsBackWithNoTenantYet(t *testing.T) {
	f := newFixture(t, clusterWide).synced()
	a := f.namespace("a", "one")
	store := f.observe("").GetStore()
	f.revoke("")
	f.faults.cut()
	f.add(a)
	f.awaitKeys(store, a+"/one")
}

// holdList delays the answer to a namespace's next list, after the server gave it.
func (f *fixture) holdList(namespace string, otherwise interceptor) (listed <-chan struct{}, release func()) {
	answered, released := make(chan struct{}), make(chan struct{})
	var once sync.Once
	f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
		response, err := otherwise(req, send)
		if strings.Contains(req.URL.Path, namespace) {
			once.Do(func() {
				close(answered)
				<-released
			})
		}
		return response, err
	})
	return answered, func() { close(released) }
}

func TestJoiningTenantMissesNoEvent(t *testing.T) {
	for name, disturb := range map[string]func(*faults){
		"the stream overtakes its list": func(*faults) {},
		"a relist overtakes its list":   (*faults).cut,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, clusterWide).synced()
			a, b := f.namespace("a"), f.namespace("b", "deleted")
			f.add(a)
			store := f.observe("").GetStore()

			changed := make(chan struct{})
			expire := compacted()
			listed, release := f.holdList(b, func(req *http.Request, send roundTripper) (*http.Response, error) {
				if isWatch(req) {
					<-changed
				}
				return expire(req, send)
			})
			id := f.stream.Send(scripted.Add, "", scripted.Namespace(b))
			<-listed
			disturb(f.faults)
			f.delete(b, "deleted")
			f.put(b, "new", nil)
			f.put(a, "marker", nil)
			close(changed)
			f.awaitKeys(store, a+"/marker")

			release()
			require.Empty(t, f.stream.Ack(id))
			f.awaitKeys(store, a+"/marker", b+"/new")
		})
	}
}

type gatedBody struct {
	io.ReadCloser
	open <-chan struct{}
}

func (b gatedBody) Read(p []byte) (int, error) {
	<-b.open
	return b.ReadCloser.Read(p)
}

func TestLaggingStreamDoesNotReplayWhatAJoinListed(t *testing.T) {
	f := newFixture(t, clusterWide).synced()
	a := f.namespace("a")
	_, version := f.list(metav1.ListOptions{})
	open := make(chan struct{})
	f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
		response, err := send(req)
		if err == nil && isWatch(req) {
			response.Body = gatedBody{response.Body, open}
		}
		return response, err
	})
	w := f.watch(version)

	f.put(a, "kept", nil)
	f.put(a, "brief", nil)
	f.delete(a, "brief")
	f.stream.Send(scripted.Add, "", scripted.Namespace(a))
	require.Equal(t, []string{"ADDED " + a + "/kept"}, f.next(w, 1))

	close(open)
	f.put(a, "later", nil)
	assert.Equal(t, []string{"ADDED " + a + "/later"}, f.next(w, 1))
}
