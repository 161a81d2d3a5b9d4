package scope_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func TestNothingIsLostBetweenListAndWatch(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		stays, leaves, comes := f.namespace("stays", "changed", "deleted", "same"), f.namespace("leaves", "one"), f.namespace("comes", "one")
		f.add(stays, leaves)
		_, version := f.list(metav1.ListOptions{})

		f.put(stays, "changed", nil)
		f.delete(stays, "deleted")
		f.put(stays, "new", nil)
		f.remove(leaves)
		f.add(comes)

		assert.ElementsMatch(t, []string{
			"MODIFIED " + stays + "/changed", "DELETED " + stays + "/deleted", "ADDED " + stays + "/new",
			"DELETED " + leaves + "/one", "ADDED " + comes + "/one",
		}, f.next(f.watch(version), 5))
	})
}

func TestWatchWithNoVersionStartsWithAddedEvents(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		a := f.namespace("a", "one", "two")
		f.add(a)
		for _, version := range []string{"", "0"} {
			w := f.watch(version)
			f.put(a, "one", nil)
			assert.Equal(t, []string{"ADDED " + a + "/one", "ADDED " + a + "/two", "MODIFIED " + a + "/one"}, f.next(w, 3))
			w.Stop()
		}
	})
}

func TestRelistBecomesTheEventsThatWereMissed(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		a := f.namespace("a", "changed", "deleted", "remade", "same")
		f.add(a)
		_, version := f.list(metav1.ListOptions{})
		f.faults.set(unreachable)
		w := f.watch(version)

		f.put(a, "changed", nil)
		f.delete(a, "deleted")
		f.delete(a, "remade")
		f.put(a, "remade", nil)
		f.put(a, "new", nil)
		f.faults.set(compacted())
		assert.Equal(t, []string{
			"DELETED " + a + "/deleted", "DELETED " + a + "/remade",
			"MODIFIED " + a + "/changed", "ADDED " + a + "/new", "ADDED " + a + "/remade",
		}, f.next(w, 5))

		f.put(a, "last", nil)
		assert.Equal(t, []string{"ADDED " + a + "/last"}, f.next(w, 1))
	})
}

func TestWatchOutlivesGarbageAndItsOwnTimeout(t *testing.T) {
	cluster.SkipIfShort(t)
	inBothModes(t, func(t *testing.T, f *fixture) {
		a := f.namespace("a")
		f.add(a)
		w, err := f.client.CoreV1().ConfigMaps("").Watch(t.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(1))})
		require.NoError(t, err)
		defer w.Stop()

		for i, garbage := range []string{
			"<html>", `{"type":"ADDED","object":{"metadata":{"na`, `{"type":"ADDED","object":7}`,
			`{"type":"ERROR","object":{"kind":"Status","code":500,"message":"etcd is down"}}`,
			`{"type":"ERROR","object":{"kind":"Status","code":429,"details":{"retryAfterSeconds":1}}}`,
		} {
			f.awaitWatching(func() bool { return true })
			answered := make(chan struct{})
			f.faults.set(func(req *http.Request, send roundTripper) (*http.Response, error) {
				if !isWatch(req) {
					return send(req)
				}
				f.faults.set(healthy)
				close(answered)
				return answer(req, http.StatusOK, garbage), nil
			})
			f.faults.cut()
			<-answered
			f.put(a, fmt.Sprint("after-", i), nil)
			require.Equal(t, []string{fmt.Sprint("ADDED ", a, "/after-", i)}, f.next(w, 1), garbage)

			// An event on the new upstream watch resets its backoff.
			f.awaitWatching(func() bool { return true })
			f.put(a, fmt.Sprint("after-", i), nil)
			f.next(w, 1)
		}
	})
}

func TestInformerRidesOutARestartOfTheAPIServer(t *testing.T) {
	cluster.SkipIfShort(t)
	var checks []func()
	for _, m := range []mode{perNamespace, clusterWide} {
		f := newFixture(t, m).synced()
		a := f.namespace("a", "kept", "deleted")
		f.add(a)
		store := f.observe("").GetStore()
		checks = append(checks, func() {
			f.delete(a, "deleted")
			f.put(a, "new", nil)
			f.awaitKeys(store, a+"/kept", a+"/new")
		})
	}
	require.NoError(t, kube.KillAPIServer())
	require.NoError(t, kube.StartAPIServer(t.Context()))
	for _, check := range checks {
		check()
	}
}

func TestSharedNamespaceStaysWhileATenantNeedsIt(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		a, pods, moved := f.namespace("a", "one"), f.namespace("pods", "one"), f.namespace("moved", "one")
		tenant := scripted.Namespace(a)
		tenant.AccessNamespaces = []string{a, pods}
		require.Empty(t, f.do(scripted.Add, tenant))
		store := f.observe("").GetStore()

		f.add(pods)
		f.remove(pods)
		keys, _ := f.list(metav1.ListOptions{})
		assert.Equal(t, []string{a + "/one", pods + "/one"}, keys)

		tenant.AccessNamespaces = []string{a, moved}
		require.Empty(t, f.do(scripted.Resync, tenant))
		f.awaitKeys(store, a+"/one", moved+"/one")
		f.remove(a)
		f.awaitKeys(store)
	})
}
